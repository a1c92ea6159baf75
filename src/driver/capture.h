/* Follows a stream capture, and then its graph, to their ends. The driver tells of neither, and
 * the capturing stream may not be remembered. So a stream of ours joins the capture, adding no
 * node, and can be asked at any time; and the graph is given an object whose destructor tells us
 * when the graph, its executables and their launches are all gone. */
#ifndef CAIRN_DRIVER_CAPTURE_H
#define CAIRN_DRIVER_CAPTURE_H

#include "driver/context.h"

typedef struct capture capture;

/* Gives a reference to the capture that `stream` is in. */
cairn_status capture_follow(context *ctx, drv_stream stream, capture **out);

capture *capture_retain(capture *cap);
void capture_release(capture *cap);

/* False once the capture is known to have ended. */
bool capture_is_open(capture *cap);

/* True once nothing that it captured can run again. */
bool capture_is_gone(const capture *cap);

/* Rises after each capture_is_gone turns true. */
uint64_t capture_count_gone(void);

/* Whether waiting for the context could ruin a capture. Sees every capture that was followed, and
 * any on a blocking stream. */
bool capture_forbids_fence(context *ctx);

/* Calls `visit` for each followed capture that is still open, until it fails. */
cairn_status capture_each_open(cairn_status (*visit)(capture *cap, void *user), void *user);

#endif
