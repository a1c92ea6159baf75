/* What the stream that a call was given stands for, at this moment. */
#ifndef CAIRN_DRIVER_CALL_H
#define CAIRN_DRIVER_CALL_H

#include "driver/capture.h"

#define NO_STREAM_ID (~(drv_id)0)

typedef enum call_order {
    CALL_ORDERED,   /* work runs in the stream's order */
    CALL_CAPTURING, /* work goes into a graph */
    CALL_UNORDERED  /* CAIRN_ANY_STREAM, or a stream that a capture has put out of use */
} call_order;

typedef struct stream_call {
    call_order order;
    drv_stream stream;
    drv_id id; /* NO_STREAM_ID unless ordered */
    context *context;
    capture *capture; /* NULL unless capturing */
    bool is_current;  /* the context is */
    bool entered;     /* and that is our doing */
    int capture_mode;
} stream_call;

/* The common case: true if the stream is ordered, as things stand. Handles are reused, so only the
 * id tells streams apart; and asking a capturing stream for it would ruin the capture. */
ALWAYS_INLINE bool stream_identify(drv_stream stream, drv_id *id) {
    int capturing;
    return LOAD_ACQUIRE(driver.ready) && stream != CAIRN_ANY_STREAM &&
           driver.stream_is_capturing(stream, &capturing) == DRV_SUCCESS &&
           capturing == DRV_CAPTURE_NONE && driver.stream_id(stream, id) == DRV_SUCCESS;
}

/* Every case. A default stream is one of `device`, in the context that context_on_device picks.
 * Until call_end, which is due only on success, the handle means that stream, and other threads'
 * captures do not restrict this one. */
cairn_status call_begin(stream_call *call, drv_stream stream, int device, context *hint);

/* Makes the stream's context current until call_end, as calls that queue work need. */
cairn_status call_enter(stream_call *call);

void call_end(stream_call *call);

/* Waits for all work on a set of devices. Gives CAIRN_BUSY where that would ruin a capture. Needs
 * the capture mode relaxed. */
cairn_status call_wait_for_devices(const char *function, uint64_t devices);

#endif
