/* An allocation of a plain pool goes back only whole, so one small block would strand a large one.
 * A large idle one is therefore spared: such a block goes in any other hole, or gets an allocation
 * of its own, until those add up to a share of it. */
#ifndef CAIRN_POOL_SPARING_H
#define CAIRN_POOL_SPARING_H

#include "pool/site.h"

enum { SPARED_RATIO = 16 };
#define SMALLEST_SPARED (32 * MIB)

ALWAYS_INLINE bool is_worth_sparing(size_t whole_size, const request *r) {
    return whole_size >= SMALLEST_SPARED && whole_size / SPARED_RATIO > r->size + r->alignment;
}

/* For the common calls, which see one free block and not its neighbours. */
ALWAYS_INLINE bool looks_worth_sparing(const block *b, const request *r) {
    return UNLIKELY(!b->next) && !LOAD_ACQUIRE(b->prev) && is_worth_sparing(b->size, r);
}

/* With the pool and the lane locked. If `place` is worth sparing, moves it to another hole; true if
 * there is none, and the pool should grow. */
bool sparing_calls_for_growth(const search *s, site *place);

#endif
