#include "containers/life.h"

#include "base/error.h"
#include "base/options.h"
#include "containers/addresses.h"
#include "containers/aside.h"
#include "containers/records.h"
#include "containers/room.h"
#include "pool/registry.h"
#include "pool/shortage.h"

/* Far above any device, and low enough that all the claims under way cannot overflow a counter. */
#define LARGEST_CONTAINER (4096 * GIB)

static cairn_status check_options(const char *function, shape form, size_t capacity,
                                  const cairn_container_options *options) {
    TRY(CHECK_RESERVED(function, cairn_container_options, options));
    if (form.unit > capacity) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "%s: one element or row takes %s, which is more than the %s that the device "
                    "and CAIRN_LIMIT allow",
                    function, SIZE_TEXT(form.unit), SIZE_TEXT(capacity));
    }
    if (options->limit > 0 && options->limit < size_max(form.unit, options->small_size)) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "%s: a limit of %s is less than one element or row, or than small_size",
                    function, SIZE_TEXT(options->limit));
    }
    if (options->small_size > 0 && form.kind != KIND_VECTOR) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "%s: small_size is for vectors, since nothing else may move", function);
    }
    if (options->small_size > 0 &&
        (options->small_size < form.unit || options->small_size > capacity)) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "%s: small_size is %zu bytes, which holds no element or fits no device",
                    function, options->small_size);
    }
    return CAIRN_OK;
}

/* Even no rows have one offset. */
static cairn_status start_offsets(const char *function, container *c) {
    int mode = 0;
    TRY(driver_status(driver_relax_capture(&mode), RELAXING));
    cairn_status status = room_map(function, c, (tally){0}, true);
    if (status == CAIRN_OK) {
        status = aside_copy(c->context, container_offsets(c), &(size_t){0}, sizeof(size_t));
    }
    driver_restore_capture(mode);
    return status;
}

cairn_status container_create(const char *function, shape form, int device,
                              const cairn_container_options *options, container **out) {
    const cairn_container_options chosen = options ? *options : (cairn_container_options){0};
    *out = NULL;
    if (form.element_size == 0) {
        return FAIL(CAIRN_BAD_ARGUMENT, "%s: the element size is 0", function);
    }
    TRY(context_resolve_device(&device));
    const store empty = {
        .device = device, .granule = driver.facts[device].granule, .limit = LARGEST_CONTAINER};
    const size_t capacity = store_capacity(&empty);
    TRY(check_options(function, form, capacity, &chosen));
    context *ctx = NULL;
    TRY(context_on_device(device, NULL, &ctx));
    registry_bury_lost_memory();
    container *c = records_take();
    if (!c) {
        return FAIL_HOST_MEMORY();
    }
    pthread_mutex_lock(&c->calls);
    c->shape = form;
    c->context = ctx;
    c->last_use.context = ctx;
    c->lead.end.context = ctx;
    c->store = empty;
    c->has_limit = chosen.limit > 0;
    c->small_size = chosen.small_size;
    c->parts[VALUES].most = c->has_limit ? size_min(chosen.limit, capacity) : capacity;
    cairn_status status = c->small_size > 0 ? CAIRN_OK : addresses_reserve(function, c);
    if (status == CAIRN_OK && form.is_jagged) {
        status = start_offsets(function, c);
    }
    c->is_open = status == CAIRN_OK;
    pthread_mutex_unlock(&c->calls);
    if (status == CAIRN_OK) {
        *out = c;
    } else {
        records_close(c);
    }
    return status;
}

/* On success `calls` is locked. */
static cairn_status find(const char *function, container *c, container_kind kind) {
    if (!c) {
        return FAIL(CAIRN_BAD_ARGUMENT, "%s: the %s is NULL", function, container_noun(kind));
    }
    TRY(driver_load());
    if (records_have(c)) {
        pthread_mutex_lock(&c->calls);
        if (c->is_open && c->shape.kind == kind) {
            return CAIRN_OK;
        }
        pthread_mutex_unlock(&c->calls);
    }
    return FAIL(CAIRN_BAD_ARGUMENT, "%s: %p is no %s, or it was destroyed", function, (void *)c,
                container_noun(kind));
}

static cairn_status admit_stream(const visit *v) {
    const container *c = v->container;
    if (v->call.context != c->context) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "%s: the stream is of another context, on device %d, than the one in which the "
                    "%s was made, on device %d",
                    v->function, v->call.context->device, container_noun(c->shape.kind),
                    c->store.device);
    }
    if (v->call.order == CALL_UNORDERED && v->stream != CAIRN_ANY_STREAM) {
        return FAIL(CAIRN_UNSUPPORTED,
                    "%s: a capture has put the stream out of use. End the capture first",
                    v->function);
    }
    return CAIRN_OK;
}

static cairn_status enter(visit *v) {
    container *c = v->container;
    const drv_result state = context_probe(c->context);
    if (state == DRV_CONTEXT_DESTROYED) {
        return FAIL(
            CAIRN_BAD_ARGUMENT,
            "%s: the context of the %s was reset or destroyed. Destroy it, and create another",
            v->function, container_noun(c->shape.kind));
    }
    TRY(driver_status(state, "examining a context"));
    TRY(call_begin(&v->call, v->stream, c->store.device, c->context));
    if (v->stream == CAIRN_ANY_STREAM && v->call.context != c->context) {
        /* Another of the device's is current, and that stream is of no context. */
        v->call.context = c->context;
        v->call.is_current = false;
    }
    cairn_status status = admit_stream(v);
    if (status == CAIRN_OK) {
        status = call_enter(&v->call);
    }
    if (status != CAIRN_OK) {
        call_end(&v->call);
    }
    return status;
}

cairn_status visit_begin(visit *v, const char *function, void *handle, container_kind kind,
                         cairn_stream stream) {
    container *c = handle;
    TRY(find(function, c, kind));
    *v = (visit){
        .function = function, .container = c, .stream = stream, .small_size_before = c->small_size};
    const cairn_status status = enter(v);
    if (status == CAIRN_OK) {
        shortage_mute_handler();
    } else {
        pthread_mutex_unlock(&c->calls);
    }
    return status;
}

cairn_status visit_end(visit *v, cairn_status status) {
    container *c = v->container;
    /* The old block is kept up to here: the call may read from it, or fail. */
    if (c->small_size != v->small_size_before && status != CAIRN_OK && !c->is_shared) {
        c->small_size = v->small_size_before;
    } else if (c->small_size != v->small_size_before) {
        aside_free(&c->small, c->context, v->stream);
    }
    shortage_unmute_handler();
    call_end(&v->call);
    pthread_mutex_unlock(&c->calls);
    return status;
}

cairn_status visit_forbid_capture(const visit *v) {
    if (v->call.order != CALL_CAPTURING) {
        return CAIRN_OK;
    }
    return FAIL(
        CAIRN_UNSUPPORTED,
        "%s cannot be part of a capture: what it does depends on the size, which may differ "
        "each time the graph runs. Call it outside, or let a kernel do it through a view",
        v->function);
}

cairn_status visit_wait(const visit *v) {
    if (v->stream == CAIRN_ANY_STREAM) {
        return call_wait_for_devices(v->function, (uint64_t)1 << v->container->store.device);
    }
    return driver_status(marker_await_stream(v->call.context, v->stream), "waiting for the stream");
}

/* The one block that the container cannot do without goes last, so a failure leaves it whole. */
static cairn_status free_blocks(container *c, cairn_stream stream) {
    void *range = c->range;
    if (c->small_size == 0) {
        TRY(aside_free(&c->small, c->context, CAIRN_ANY_STREAM));
    }
    TRY(aside_free(&range, c->context, stream));
    c->range = NULL;
    return aside_free(&c->small, c->context, stream);
}

static cairn_status mark_last_use(visit *v) {
    container *c = v->container;
    if (v->call.order == CALL_CAPTURING) {
        return FAIL(CAIRN_UNSUPPORTED,
                    "%s cannot be part of a capture, since the graph may run again. Call it once "
                    "the graph is no longer needed",
                    v->function);
    }
    if (v->stream == CAIRN_ANY_STREAM) {
        return visit_wait(v);
    }
    const bool may_be_used = c->is_shared || c->store.held > 0;
    return driver_status(may_be_used ? marker_record(&c->last_use, v->stream) : DRV_SUCCESS,
                         "recording an event");
}

static cairn_status let_go(visit *v) {
    container *c = v->container;
    if (context_probe(c->context) == DRV_CONTEXT_DESTROYED) {
        return free_blocks(c, CAIRN_ANY_STREAM);
    }
    TRY(enter(v));
    cairn_status status = mark_last_use(v);
    if (status == CAIRN_OK) {
        status = free_blocks(c, v->stream);
    }
    call_end(&v->call);
    return status;
}

cairn_status container_destroy(const char *function, void *handle, container_kind kind,
                               cairn_stream stream) {
    container *c = handle;
    if (!c || driver_is_forked()) {
        return CAIRN_OK;
    }
    TRY(find(function, c, kind));
    const cairn_status status =
        let_go(&(visit){.function = function, .container = c, .stream = stream});
    /* After shutdown the memory has gone with the driver. */
    const bool is_gone = status == CAIRN_OK || status == CAIRN_NO_DRIVER;
    c->is_open = !is_gone;
    for (int i = 0; i < PARTS && is_gone; i++) {
        growable_note_freed(&c->parts[i].memory, stream);
    }
    pthread_mutex_unlock(&c->calls);
    if (status == CAIRN_OK) {
        records_close(c);
    }
    return is_gone ? CAIRN_OK : status;
}
