#include "capture.h"

#include "graph.h"
#include "thread.h"

#include <stdlib.h>

static list open_captures;

sim_capture *capture_find(drv_id id) {
    for (size_t i = 0; i < open_captures.count; i++) {
        sim_capture *capture = open_captures.items[i];
        if (capture->id == id) {
            return capture;
        }
    }
    return NULL;
}

/* ---- Membership ---- */

static void enrol(sim_capture *capture, sim_stream *stream) {
    list_add(&capture->streams, stream);
    stream->capture = capture;
    RELAXED_STORE(stream->capture_status, DRV_CAPTURE_ACTIVE);
    RELAXED_ADD(stream->context->blocking_captures, stream->blocking);
}

static void dismiss(sim_capture *capture, sim_stream *stream) {
    list_remove(&capture->streams, stream);
    list_clear(&stream->captured_last);
    stream->capture = NULL;
    RELAXED_STORE(stream->capture_status, DRV_CAPTURE_NONE);
    RELAXED_SUB(stream->context->blocking_captures, stream->blocking);
}

/* The graph becomes the caller's. */
static sim_graph *close_capture(sim_capture *capture) {
    sim_graph *graph = capture->graph;
    graph->being_captured = false;
    while (capture->streams.count > 0) {
        dismiss(capture, list_last(&capture->streams));
    }
    list_clear(&capture->streams);
    list_remove(&open_captures, capture);
    free(capture);
    return graph;
}

drv_result capture_join(sim_capture *capture, sim_stream *stream, const list *nodes) {
    if (capture->ruined) {
        return DRV_CAPTURE_INVALIDATED;
    }
    if (stream_is_legacy(stream)) {
        return capture_ruin(capture, DRV_CAPTURE_IMPLICIT);
    }
    if (!stream->capture) {
        enrol(capture, stream);
    } else if (stream->capture != capture) {
        capture_ruin(stream->capture, DRV_CAPTURE_MERGE);
        return capture_ruin(capture, DRV_CAPTURE_MERGE);
    }
    list_merge(&stream->captured_last, nodes);
    return DRV_SUCCESS;
}

void capture_leave(sim_stream *stream) {
    sim_capture *capture = stream->capture;
    if (capture && capture->origin == stream) {
        graph_destroy(close_capture(capture));
    } else if (capture) {
        dismiss(capture, stream);
    }
}

void capture_add(sim_stream *stream, const sim_action *action, drv_event event) {
    sim_node *node = graph_add_node(stream->capture->graph, action, event, &stream->captured_last);
    stream->captured_last.count = 0;
    list_add(&stream->captured_last, node);
}

static sim_stream *member_in(const sim_capture *capture, const sim_context *context,
                             bool blocking_only) {
    for (size_t i = 0; i < capture->streams.count; i++) {
        sim_stream *stream = capture->streams.items[i];
        if (stream->context == context && (stream->blocking || !blocking_only)) {
            return stream;
        }
    }
    return NULL;
}

void captures_drop_context(const sim_context *context) {
    size_t i = 0;
    while (i < open_captures.count) {
        sim_stream *member = member_in(open_captures.items[i], context, false);
        if (member) {
            capture_leave(member);
        } else {
            i++;
        }
    }
}

/* ---- What a capture forbids ---- */

drv_result capture_ruin(sim_capture *capture, drv_result result) {
    capture->ruined = true;
    for (size_t i = 0; i < capture->streams.count; i++) {
        sim_stream *stream = capture->streams.items[i];
        RELAXED_STORE(stream->capture_status, DRV_CAPTURE_RUINED);
    }
    return result;
}

static drv_result ruin_in_context(const sim_context *context, bool blocking_only,
                                  drv_result refusal) {
    drv_result result = DRV_SUCCESS;
    for (size_t i = 0; i < open_captures.count; i++) {
        if (member_in(open_captures.items[i], context, blocking_only)) {
            result = capture_ruin(open_captures.items[i], refusal);
        }
    }
    return result;
}

drv_result capture_check_stream(const sim_stream *stream) {
    if (capture_is_implied(stream)) {
        return ruin_in_context(stream->context, true, DRV_CAPTURE_IMPLICIT);
    }
    return stream->capture && stream->capture->ruined ? DRV_CAPTURE_INVALIDATED : DRV_SUCCESS;
}

drv_result capture_forbid_on_stream(const sim_stream *stream) {
    TRY(capture_check_stream(stream));
    return stream->capture ? capture_ruin(stream->capture, DRV_CAPTURE_UNSUPPORTED) : DRV_SUCCESS;
}

drv_result capture_forbid_in_context(const sim_context *context) {
    return ruin_in_context(context, false, DRV_CAPTURE_UNSUPPORTED);
}

static bool bans_this_thread(const sim_capture *capture) {
    const int own_mode = this_thread.capture_mode;
    if (own_mode == DRV_CAPTURE_MODE_RELAXED || capture->mode == DRV_CAPTURE_MODE_RELAXED) {
        return false;
    }
    return pthread_equal(capture->thread, pthread_self()) ||
           (own_mode == DRV_CAPTURE_MODE_GLOBAL && capture->mode == DRV_CAPTURE_MODE_GLOBAL);
}

drv_result capture_forbid_unsafe_call(void) {
    drv_result result = DRV_SUCCESS;
    for (size_t i = 0; i < open_captures.count; i++) {
        if (bans_this_thread(open_captures.items[i])) {
            result = capture_ruin(open_captures.items[i], DRV_CAPTURE_UNSUPPORTED);
        }
    }
    return result;
}

/* ---- Beginning and ending ---- */

static bool is_mode(int mode) {
    return mode >= DRV_CAPTURE_MODE_GLOBAL && mode <= DRV_CAPTURE_MODE_RELAXED;
}

drv_result cuThreadExchangeStreamCaptureMode(int *mode) {
    ENTER_UNLOCKED(cuThreadExchangeStreamCaptureMode);
    REQUIRE(mode && is_mode(*mode));
    const int previous = this_thread.capture_mode;
    this_thread.capture_mode = *mode;
    *mode = previous;
    return DRV_SUCCESS;
}

drv_result cuStreamBeginCapture_v2(drv_stream stream, int mode) {
    ENTER(cuStreamBeginCapture_v2);
    REQUIRE(is_mode(mode));
    sim_stream *origin = NULL;
    TRY(stream_find(stream, &origin));
    TRY(origin->context->error);
    if (stream_is_legacy(origin)) {
        return DRV_CAPTURE_UNSUPPORTED;
    }
    if (origin->capture) {
        return DRV_ILLEGAL_STATE;
    }
    sim_graph *graph = graph_create();
    if (!graph) {
        return DRV_OUT_OF_MEMORY;
    }
    graph->being_captured = true;
    sim_capture *capture = record_alloc(sizeof *capture);
    *capture = (sim_capture){
        .id = new_id(), .mode = mode, .thread = pthread_self(), .graph = graph, .origin = origin};
    list_add(&open_captures, capture);
    enrol(capture, origin);
    return DRV_SUCCESS;
}

static drv_result judge(const sim_capture *capture) {
    if (capture->mode != DRV_CAPTURE_MODE_RELAXED &&
        !pthread_equal(capture->thread, pthread_self())) {
        return DRV_CAPTURE_WRONG_THREAD;
    }
    if (capture->ruined) {
        return DRV_CAPTURE_INVALIDATED;
    }
    return graph_ends_in(capture->graph, &capture->origin->captured_last) ? DRV_SUCCESS
                                                                          : DRV_CAPTURE_UNJOINED;
}

drv_result cuStreamEndCapture(drv_stream stream, drv_graph *graph) {
    ENTER(cuStreamEndCapture);
    sim_stream *found = NULL;
    TRY(stream_find(stream, &found));
    if (graph) {
        *graph = NULL;
    }
    sim_capture *capture = found->capture;
    if (!capture) {
        return DRV_ILLEGAL_STATE;
    }
    if (capture->origin != found) {
        return capture_ruin(capture, DRV_CAPTURE_UNMATCHED);
    }
    const drv_result result = judge(capture);
    sim_graph *captured = close_capture(capture);
    if (result == DRV_SUCCESS && graph) {
        *graph = handle_of(captured);
    } else {
        graph_destroy(captured);
    }
    return result;
}

/* ---- Queries ---- */

static drv_result get_status(drv_stream stream, int *status, sim_stream **found) {
    REQUIRE(status);
    TRY(stream_find(stream, found));
    if (capture_is_implied(*found)) {
        return DRV_CAPTURE_IMPLICIT;
    }
    *status = RELAXED_LOAD((*found)->capture_status);
    return DRV_SUCCESS;
}

drv_result cuStreamIsCapturing(drv_stream stream, int *status) {
    ENTER_UNLOCKED(cuStreamIsCapturing);
    sim_stream *found = NULL;
    return get_status(stream, status, &found);
}

static drv_result get_info(drv_stream stream, int *status, unsigned long *id, drv_graph *graph,
                           const drv_graph_node **dependencies, size_t *count) {
    sim_stream *found = NULL;
    TRY(get_status(stream, status, &found));
    if (*status != DRV_CAPTURE_ACTIVE) {
        return DRV_SUCCESS;
    }
    if (id) {
        *id = found->capture->id;
    }
    if (graph) {
        *graph = handle_of(found->capture->graph);
    }
    if (dependencies) {
        *dependencies = (const drv_graph_node *)found->captured_last.items;
    }
    if (count) {
        *count = found->captured_last.count;
    }
    return DRV_SUCCESS;
}

drv_result cuStreamGetCaptureInfo_v2(drv_stream stream, int *status, unsigned long *id,
                                     drv_graph *graph, const drv_graph_node **dependencies,
                                     size_t *count) {
    ENTER(cuStreamGetCaptureInfo_v2);
    return get_info(stream, status, id, graph, dependencies, count);
}

drv_result cuStreamGetCaptureInfo_v3(drv_stream stream, int *status, unsigned long *id,
                                     drv_graph *graph, const drv_graph_node **dependencies,
                                     const void **edges, size_t *count) {
    ENTER(cuStreamGetCaptureInfo_v3);
    if (edges) {
        *edges = NULL;
    }
    return get_info(stream, status, id, graph, dependencies, count);
}
