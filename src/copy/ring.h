/* The pinned buffers that pageable memory is staged through. Each serves one copy at a time, is
 * made when first needed, and is kept until cairn_trim. All of this needs the capture mode relaxed.
 */
#ifndef CAIRN_COPY_RING_H
#define CAIRN_COPY_RING_H

#include "base/size.h"
#include "driver/context.h"

enum { RINGS_PER_DEVICE = 8 };

#define RING_BYTES (16 * MIB)

typedef struct ring {
    atomic_bool is_taken; /* guards the rest */
    char *memory;
    context *pinned_in;
    context *used_by; /* after a failure: where work may still be using it */
} ring;

/* NULL if all are in use, or none can be made. It never waits for another copy, whose stream may
 * be waiting for this one. */
ring *ring_take(context *ctx);

void ring_give_back(ring *r);

#endif
