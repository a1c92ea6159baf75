/* Counts a heap's blocks, and checks its invariants on the way. */
#ifndef CAIRN_HEAP_CENSUS_H
#define CAIRN_HEAP_CENSUS_H

#include "heap/image.h"

typedef struct census {
    size_t live_bytes;
    uint64_t live_blocks;
    cairn_u32 used_groups; /* up to the last live block */
} census;

/* Closes the image's lines. NULL, or the invariant that is broken. */
const char *census_take(const image *im, census *out);

#endif
