#include "preload/captures.h"

#include "driver/context.h"
#include "preload/gate.h"
#include "preload/lookup.h"
#include "preload/session.h"

#include <stdlib.h>

/* One that could not be noted is followed only to the call that ends it. */
typedef struct origin {
    drv_stream stream;
    context *context;
    struct origin *next;
} origin;

static spinlock lock;
static origin *origins;

static void add(origin *o) {
    spin_lock(&lock);
    o->next = origins;
    origins = o;
    spin_unlock(&lock);
}

/* Each context has its own default streams. Which thread's it is does not matter. */
static origin *take(drv_stream stream) {
    context *current = NULL;
    if (stream_is_default(stream) && context_find_current(&current) != CAIRN_OK) {
        return NULL;
    }
    spin_lock(&lock);
    origin **link = &origins;
    while (*link && ((*link)->stream != stream || (current && (*link)->context != current))) {
        link = &(*link)->next;
    }
    origin *found = *link;
    if (found) {
        *link = found->next;
    }
    spin_unlock(&lock);
    return found;
}

static void finish(origin *o) {
    free(o);
    gate_open(CLOSED_FOR_CAPTURE);
}

void captures_drop_the_dead(void) {
    if (!session_is_on()) {
        return;
    }
    spin_lock(&lock);
    for (origin **link = &origins; *link;) {
        origin *o = *link;
        if (o->context->dead) {
            *link = o->next;
            finish(o);
        } else {
            link = &o->next;
        }
    }
    spin_unlock(&lock);
}

/* ---- Beginning ---- */

static origin *before_beginning(drv_stream stream) {
    context *ctx = NULL;
    const bool is_known = session_start() && context_of_stream(stream, &ctx) == CAIRN_OK && ctx;
    origin *o = is_known ? malloc(sizeof *o) : NULL;
    if (o) {
        *o = (origin){.stream = stream, .context = ctx};
    }
    gate_close(CLOSED_FOR_CAPTURE);
    return o;
}

static drv_result after_beginning(origin *o, drv_result result) {
    if (result != DRV_SUCCESS) {
        finish(o);
    } else if (o) {
        add(o);
    }
    return result;
}

#define BEGIN_CAPTURE(meant, ...)                                                                  \
    origin *o = before_beginning(meant);                                                           \
    return after_beginning(o, FORWARD(__VA_ARGS__))

/* ---- Ending ---- */

typedef drv_result capture_ender(drv_stream stream, drv_graph *graph);

/* The call's result does not tell: it ends a ruined capture with an error. */
static drv_result end_capture(capture_ender *end, drv_stream stream, drv_stream meant,
                              drv_graph *graph) {
    if (!end) {
        return DRV_NOT_INITIALIZED;
    }
    int status = DRV_CAPTURE_NONE;
    const bool was_open = session_start() &&
                          driver.stream_is_capturing(meant, &status) == DRV_SUCCESS &&
                          status != DRV_CAPTURE_NONE;
    const drv_result result = end(stream, graph);
    if (was_open && driver.stream_is_capturing(meant, &status) == DRV_SUCCESS &&
        status == DRV_CAPTURE_NONE) {
        finish(take(meant));
    }
    return result;
}

/* The driver may give the handle to another thread at once, so the note goes first. */
drv_result cuStreamDestroy_v2(drv_stream stream) {
    const bool may_capture =
        gate_is_closed(CLOSED_FOR_CAPTURE) && session_is_on() && !stream_is_default(stream);
    origin *o = may_capture ? take(stream) : NULL;
    const drv_result result = FORWARD(cuStreamDestroy_v2, stream);
    if (o && result == DRV_SUCCESS) {
        finish(o);
    } else if (o) {
        add(o);
    }
    return result;
}

#define CAPTURE_HOOKS(suffix, meant)                                                               \
    drv_result cuStreamBeginCapture##suffix(drv_stream stream) {                                   \
        BEGIN_CAPTURE(meant, cuStreamBeginCapture##suffix, stream);                                \
    }                                                                                              \
    drv_result cuStreamBeginCapture_v2##suffix(drv_stream stream, int mode) {                      \
        BEGIN_CAPTURE(meant, cuStreamBeginCapture_v2##suffix, stream, mode);                       \
    }                                                                                              \
    drv_result cuStreamBeginCaptureToGraph##suffix(drv_stream stream, drv_graph graph,             \
                                                   const drv_graph_node *dependencies,             \
                                                   const void *edges, size_t count, int mode) {    \
        BEGIN_CAPTURE(meant, cuStreamBeginCaptureToGraph##suffix, stream, graph, dependencies,     \
                      edges, count, mode);                                                         \
    }                                                                                              \
    drv_result cuStreamEndCapture##suffix(drv_stream stream, drv_graph *graph) {                   \
        return end_capture(lookup_real(HOOK_cuStreamEndCapture##suffix), stream, meant, graph);    \
    }

CAPTURE_HOOKS(, stream)
CAPTURE_HOOKS(_ptsz, per_thread(stream))
