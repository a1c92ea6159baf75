/* Stream capture, and the calls that it forbids. All but capture_is_implied needs the lock. */
#ifndef CAIRN_SIM_CAPTURE_H
#define CAIRN_SIM_CAPTURE_H

#include "stream.h"

typedef struct sim_capture {
    drv_id id;
    int mode;
    pthread_t thread;
    bool ruined;
    struct sim_graph *graph;
    sim_stream *origin;
    list streams; /* the origin, and all that have joined */
} sim_capture;

/* NULL once the capture has ended. */
sim_capture *capture_find(drv_id id);

/* Adds a node after the stream's last ones. Each launch of it first waits for `event`, if any. */
void capture_add(sim_stream *stream, const sim_action *action, drv_event event);

/* Makes the stream part of the capture, and its next node follow `nodes` too. */
drv_result capture_join(sim_capture *capture, sim_stream *stream, const list *nodes);

/* For a stream that is going away. A capture that began on it is thrown away. */
void capture_leave(sim_stream *stream);

void captures_drop_context(const sim_context *context);

/* Whether this is a legacy stream whose use would involve a capturing blocking stream. */
static inline bool capture_is_implied(const sim_stream *stream) {
    return stream_is_legacy(stream) && RELAXED_LOAD(stream->context->blocking_captures) > 0;
}

/* Returns `result`. */
drv_result capture_ruin(sim_capture *capture, drv_result result);

/* Each of these succeeds if no capture stands in the way, and otherwise ruins those that do. */
drv_result capture_check_stream(const sim_stream *stream);     /* before queueing work */
drv_result capture_forbid_on_stream(const sim_stream *stream); /* what cannot be captured */
drv_result capture_forbid_in_context(const sim_context *context);
drv_result capture_forbid_unsafe_call(void); /* by the modes of the thread and the captures */

#endif
