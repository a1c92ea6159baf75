/* One copy or fill, from the checks on its stream to its last wait. */
#ifndef CAIRN_COPY_ERRAND_H
#define CAIRN_COPY_ERRAND_H

#include "copy/pipeline.h"
#include "driver/call.h"

typedef enum errand_state {
    ERRAND_FRESH,  /* nothing is known of the stream's work */
    ERRAND_QUEUED, /* some of ours is behind all the rest */
    ERRAND_DRAINED /* all of it has been waited for */
} errand_state;

typedef struct errand {
    const char *function;
    stream_call call;
    drv_stream stream; /* the call's, or what stands in for CAIRN_ANY_STREAM */
    bool must_finish;
    errand_state state;
} errand;

/* errand_end is due only if it succeeds. Until then the stream's context is current. */
cairn_status errand_begin(errand *e, const char *function, cairn_stream stream, bool must_finish);

/* Once the sides are placed, and before a byte moves. Refuses what a capture cannot hold, and does
 * the waiting that CAIRN_ANY_STREAM asks for. */
cairn_status errand_admit(errand *e, const transfer *t);

/* Waits for the stream's earlier work, as must be done before the host touches either side. */
cairn_status errand_drain(errand *e);

/* The driver reads a small pinned source at once if the stream has no work of its own, even when
 * it should follow another's through the legacy stream. This makes that work the stream's own. */
cairn_status errand_spell_out_order(errand *e);

/* Runs `action` on a stream of `device`, in order with the errand's own. On another device than
 * the errand's, it is complete on return. */
cairn_status errand_on_device(errand *e, int device,
                              cairn_status (*action)(channel way, const void *user),
                              const void *user);

/* Waits if it must, and returns the outcome of the whole. */
cairn_status errand_end(errand *e, cairn_status status);

#endif
