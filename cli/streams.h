/* A set of CUDA streams on one device. Failures are reported on standard error. */
#ifndef CAIRN_CLI_STREAMS_H
#define CAIRN_CLI_STREAMS_H

#include "command.h"

/* All zeros is an empty set. */
typedef struct streams {
    cairn_stream *handles;
    uint32_t count;
    struct CUevent_st *event;
} streams;

/* Makes the device's primary context current. Call streams_destroy after a failure too. */
exit_status streams_create(streams *set, int device, uint32_t count);

/* Holds back what is queued on `later` from now on, until what `earlier` has now is done. */
exit_status streams_order(const streams *set, uint32_t earlier, uint32_t later);

void streams_destroy(streams *set);

#endif
