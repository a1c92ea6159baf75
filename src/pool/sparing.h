/* An allocation of a plain pool goes back only whole, so one small block would strand a large one.
 * A large idle one is therefore spared: such a block goes in any other hole, or gets an allocation
 * of its own, until those add up to a share of it. */
#ifndef CAIRN_POOL_SPARING_H
#define CAIRN_POOL_SPARING_H

#include "pool/site.h"

enum { SPARED_RATIO = 16 };
#define SMALLEST_SPARED (32 * MIB)

/* Whether a free block is a whole segment, and far larger than the request. */
ALWAYS_INLINE bool is_worth_sparing(const block *b, const request *r) {
    return UNLIKELY(!b->next) && !LOAD_ACQUIRE(b->prev) && b->size >= SMALLEST_SPARED &&
           b->size / SPARED_RATIO > r->size + r->alignment;
}

/* These two need the pool and the lane locked. */

/* Looks briefly for a block that fits and is not worth sparing. Leaves `out` alone if it fails. */
bool sparing_find_other(const search *s, unsigned zone, site *out);

/* Whether the pool should grow rather than cut `whole`. */
bool sparing_is_affordable(const pool *p, const block *whole);

#endif
