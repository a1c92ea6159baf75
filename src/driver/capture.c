#include "driver/capture.h"

#include "base/error.h"
#include "driver/marker.h"

#include <pthread.h>
#include <stdlib.h>

struct capture {
    atomic_uint references; /* the graph, the open list and each user have one */
    atomic_bool gone;
    unsigned long id;
    context *context;
    drv_stream watcher; /* NULL once it has left the open list */
    capture *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static capture *open_captures;
static _Atomic uint64_t gone_count;

capture *capture_retain(capture *cap) {
    atomic_fetch_add(&cap->references, 1);
    return cap;
}

void capture_release(capture *cap) {
    if (atomic_fetch_sub(&cap->references, 1) == 1) {
        free(cap);
    }
}

bool capture_is_gone(const capture *cap) {
    return LOAD_ACQUIRE(cap->gone);
}

uint64_t capture_count_gone(void) {
    return gone_count;
}

/* Runs on a driver thread, where it may neither call the driver nor take our locks. */
static void on_graph_destroyed(void *user) {
    capture *cap = user;
    STORE_RELEASE(cap->gone, true);
    gone_count++;
    capture_release(cap);
}

/* Destroys the watcher if so. When in doubt, a capture is open. */
static bool has_ended(const capture *cap) {
    const drv_result state = context_probe(cap->context);
    int status = DRV_CAPTURE_ACTIVE;
    if (state == DRV_SUCCESS && driver.stream_is_capturing(cap->watcher, &status) == DRV_SUCCESS &&
        status == DRV_CAPTURE_NONE) {
        return driver.stream_destroy(cap->watcher) == DRV_SUCCESS;
    }
    return state == DRV_CONTEXT_DESTROYED;
}

static void drop_ended(void) {
    for (capture **link = &open_captures; *link;) {
        capture *cap = *link;
        if (has_ended(cap)) {
            *link = cap->next;
            cap->watcher = NULL;
            capture_release(cap);
        } else {
            link = &cap->next;
        }
    }
}

static drv_result order_after(context *ctx, drv_stream first, drv_stream then) {
    marker mark = {.context = ctx};
    drv_result result = marker_record(&mark, first);
    if (result == DRV_SUCCESS) {
        result = marker_hold_back(&mark, then);
    }
    marker_discard(&mark);
    return result;
}

static drv_result watch(capture *cap, drv_stream stream) {
    drv_result result = context_enter(cap->context);
    if (result != DRV_SUCCESS) {
        return result;
    }
    result = driver.stream_create(&cap->watcher, DRV_STREAM_NON_BLOCKING);
    context_leave();
    if (result != DRV_SUCCESS) {
        return result;
    }
    result = order_after(cap->context, stream, cap->watcher);
    if (result == DRV_SUCCESS) {
        result = order_after(cap->context, cap->watcher, stream);
    }
    if (result != DRV_SUCCESS) {
        driver.stream_destroy(cap->watcher);
    }
    return result;
}

static drv_result tie_to_graph(capture *cap, drv_graph graph) {
    drv_user_object object = NULL;
    drv_result result = driver.user_object_create(&object, capture_retain(cap), on_graph_destroyed,
                                                  1, DRV_USER_OBJECT_NO_SYNC);
    if (result != DRV_SUCCESS) {
        atomic_fetch_sub(&cap->references, 1);
        return result;
    }
    result = driver.graph_retain_object(graph, object, 1, DRV_USER_OBJECT_MOVE);
    if (result != DRV_SUCCESS) {
        driver.user_object_release(object, 1);
    }
    return result;
}

static cairn_status find_or_add(context *ctx, drv_stream stream, capture **out) {
    int status = DRV_CAPTURE_NONE;
    unsigned long id = 0;
    drv_graph graph = NULL;
    TRY(driver_status(driver.stream_capture_info(stream, &status, &id, &graph, NULL, NULL),
                      "examining a capture"));
    if (status != DRV_CAPTURE_ACTIVE) {
        return FAIL(CAIRN_DRIVER_ERROR, "an earlier error has invalidated the stream's capture. "
                                        "End the capture and begin it again");
    }
    for (capture *cap = open_captures; cap; cap = cap->next) {
        if (cap->id == id) {
            *out = capture_retain(cap);
            return CAIRN_OK;
        }
    }
    drop_ended();
    capture *cap = calloc(1, sizeof *cap);
    if (!cap) {
        return FAIL_HOST_MEMORY();
    }
    cap->references = 1;
    cap->id = id;
    cap->context = ctx;
    drv_result result = tie_to_graph(cap, graph);
    if (result == DRV_SUCCESS) {
        result = watch(cap, stream);
    }
    if (result != DRV_SUCCESS) {
        capture_release(cap);
        return driver_status(result, "joining a capture");
    }
    cap->next = open_captures;
    open_captures = cap;
    *out = capture_retain(cap);
    return CAIRN_OK;
}

cairn_status capture_follow(context *ctx, drv_stream stream, capture **out) {
    pthread_mutex_lock(&lock);
    const cairn_status status = find_or_add(ctx, stream, out);
    pthread_mutex_unlock(&lock);
    return status;
}

bool capture_is_open(capture *cap) {
    pthread_mutex_lock(&lock);
    drop_ended();
    const bool is_open = cap->watcher != NULL;
    pthread_mutex_unlock(&lock);
    return is_open;
}

bool capture_forbids_fence(context *ctx) {
    pthread_mutex_lock(&lock);
    drop_ended();
    const capture *cap = open_captures;
    while (cap && cap->context != ctx) {
        cap = cap->next;
    }
    pthread_mutex_unlock(&lock);
    if (cap) {
        return true;
    }
    if (context_enter_if_alive(ctx) != DRV_SUCCESS) {
        return false; /* the fence will meet the same error, and report it */
    }
    int status = DRV_CAPTURE_NONE;
    const drv_result result = driver.stream_is_capturing(CAIRN_LEGACY_STREAM, &status);
    context_leave();
    return result == DRV_CAPTURE_IMPLICIT;
}

cairn_status capture_each_open(cairn_status (*visit)(capture *cap, void *user), void *user) {
    cairn_status status = CAIRN_OK;
    pthread_mutex_lock(&lock);
    drop_ended();
    for (capture *cap = open_captures; cap && status == CAIRN_OK; cap = cap->next) {
        status = visit(cap, user);
    }
    pthread_mutex_unlock(&lock);
    return status;
}
