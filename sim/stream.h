/* Streams, and the order that they give to work. */
#ifndef CAIRN_SIM_STREAM_H
#define CAIRN_SIM_STREAM_H

#include "context.h"

typedef struct sim_stream {
    slot slot; /* unused in legacy and per-thread streams */
    sim_context *context;
    bool blocking;
    drv_id context_id; /* per-thread streams: the life of the context that `id` belongs to */
    _Atomic drv_id id;
    _Atomic int capture_status;

    sim_work *last;
    struct sim_capture *capture;
    list captured_last; /* the nodes that the next captured one follows */
} sim_stream;

static inline bool stream_is_legacy(const sim_stream *stream) {
    return stream == stream->context->legacy;
}

/* Takes the special handles too. Needs no lock. */
drv_result stream_find(drv_stream handle, sim_stream **found);

/* Also fails where no work can be queued: after an illegal address, in a ruined capture, and on
 * the legacy stream while a blocking one captures, which ruins that capture. */
drv_result stream_find_usable(drv_stream handle, sim_stream **found);

/* Orders `work` as the stream's last and starts it. The stream takes the caller's reference. */
void stream_append(sim_stream *stream, sim_work *work);

/* Appends the action, or captures it. Outside a capture, NULL appends a marker. */
void stream_submit(sim_stream *stream, const sim_action *action);

/* A legacy or per-thread stream, which has no handle; stream_renew gives it an id. */
sim_stream *stream_create_default(sim_context *context);
void stream_renew(sim_stream *stream);

/* Lets go of all that the stream holds. Its work goes on. */
void stream_abandon(sim_stream *stream);

void streams_drop_context(const sim_context *context);

#endif
