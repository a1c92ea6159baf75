/* Chooses free chunks to be mapped at a site, and retires their old addresses.
 *
 * An idle chunk can simply move. One from the requesting lane may still be in use by its stream's
 * queued work, so it is mapped at both addresses until that work has run: the stream's order keeps
 * the old uses ahead of the new, and nobody has to wait. Needs the pool and the lane locked. */
#ifndef CAIRN_POOL_MOVE_H
#define CAIRN_POOL_MOVE_H

#include "pool/site.h"

/* Consecutive chunks in one free block. */
typedef struct source {
    range_index *index;
    block *block;
    extent chunks;
} source;

/* All zeros moves nothing. */
typedef struct move {
    size_t bytes;
    chunk_ref *chunks;
    size_t chunk_count;
    source *sources;
    size_t source_count;
    bool from_lane;
    barrier *old_work; /* set by move_prepare if from_lane */
} move;

/* Finds up to about `wanted` bytes that fit in the site's gap, in chunks of at least `least_chunk`.
 * Changes nothing. */
cairn_status move_plan(const search *s, const site *place, size_t wanted, size_t least_chunk,
                       move *m);

/* Does all that could fail, so that move_commit and then site_claim cannot. */
cairn_status move_prepare(const search *s, move *m);

/* Once the chunks are mapped at the site. */
void move_commit(const search *s, move *m);

void move_end(move *m);

#endif
