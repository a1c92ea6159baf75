/* Moves bytes between the host and a device through a ring, piece by piece, with the CPUs and the
 * bus at work at once. The team fills or empties pieces. The caller does too, and alone talks to
 * the driver: it puts runs of pieces on its own stream, so no other stream has to be joined. */
#ifndef CAIRN_COPY_PIPELINE_H
#define CAIRN_COPY_PIPELINE_H

#include "copy/produce.h"
#include "copy/ring.h"
#include "copy/transfer.h"

/* A stream whose context is current. */
typedef struct channel {
    context *context;
    drv_stream stream;
} channel;

typedef struct staging {
    transfer bus; /* between the device and a packed side with no base, which is the ring */
    bool is_upload;
    staged_visit visit;
    void *user;
    bool bypasses_cache; /* `visit` does, as it writes */
    size_t unit;         /* pieces are multiples of this, unless it is large */
} staging;

/* Complete on return. It gives `r` back; with NULL it uses ordinary memory, more slowly. */
cairn_status pipeline_run(const staging *work, ring *r, channel way);

#endif
