/* Where a request can go, when no single block of its lane fits: in a run of the lane's blocks and
 * idle ones, perhaps across one gap that has yet to be filled. Needs the pool and the lane locked.
 */
#ifndef CAIRN_POOL_SITE_H
#define CAIRN_POOL_SITE_H

#include "pool/lane.h"

typedef struct search {
    pool *pool;
    lane *lane;
    const stream_call *call;
    const request *request;
} search;

typedef struct site {
    block *seed; /* a block of the run, or its gap */
    uintptr_t start;
    extent unmapped; /* the part of the gap that is needed; may be empty */
} site;

/* The records that site_claim may take from the pool's spares. */
enum { SITE_SPARES = 6 };

/* A block of the index that fits the request, and in *start where. */
ALWAYS_INLINE block *site_in_index(const range_index *index, const request *r, uintptr_t *start) {
    block *b = index_find(index, r->size);
    if (b && request_start_from(r, block_start(b)) + r->size > block_end(b)) {
        b = index_find(index, r->size + r->alignment - BLOCK_UNIT);
    }
    *start = b ? request_start_from(r, block_start(b)) : 0;
    return b;
}

/* The size of the segment of `seed` if the request could use all of it; else 0. */
size_t site_whole_size(const search *s, const block *seed);

/* Looks in the memory that is mapped: briefly, or with `thorough` at every free block. */
bool site_find_mapped(const search *s, unsigned zone, bool thorough, site *out);

/* Looks for the gap that needs the least memory. */
bool site_find_gap(const search *s, unsigned zone, site *out);

/* Looks right after a live block, across a gap if need be. */
bool site_find_after(const search *s, const block *live, site *out);

/* Takes the request out of a run that is all mapped, and returns it with no holder. An ordered
 * lane also gets some idle memory after it, more as it proves busy. */
block *site_claim(const search *s, block *seed, uintptr_t start);

#endif
