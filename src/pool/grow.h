/* Finds a request new memory: from the driver, or by moving chunks that lie unused elsewhere. */
#ifndef CAIRN_POOL_GROW_H
#define CAIRN_POOL_GROW_H

#include "pool/site.h"

typedef enum grow_mode {
    GROW_FREELY,
    GROW_TIGHTLY,  /* move all that can move, and take nothing ahead of need */
    GROW_DOUBTING, /* and ask the driver even if it reports too little: some understate it */
} grow_mode;

/* How much the pool may hold before it prefers moving memory to taking more. `crest` is the peak
 * of live bytes, with the request. Needs the pool's lock. */
size_t grow_allowance(pool *p, size_t crest);

/* Needs the pool and the lane locked. Gives the block with no holder. CAIRN_OUT_OF_MEMORY comes
 * with no message. */
cairn_status grow(const search *s, size_t crest, grow_mode mode, block **out);

/* Needs the pool locked. A new segment of a shareable pool, as one block with no holder. Only a
 * pool of imports looks at `descriptor`. */
cairn_status grow_whole(pool *p, size_t size, int descriptor, block **out);

/* As grow, right after a live block, where what is free there may also do. */
cairn_status grow_after(const search *s, size_t crest, const block *live, block **out);

/* Adds a gap that the request fits in. Needs the pool locked, and takes a spare. */
cairn_status grow_addresses(pool *p, const request *r, unsigned zone);

#endif
