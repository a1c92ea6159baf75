/* Blocks in the user's hands. The holder of one names its origin, the lane that it came from,
 * whose lock guards it: of two racing frees, exactly one finds it live. Its `count` is the padding
 * after the bytes asked for, and its `attachment` the list of its further uses. */
#ifndef CAIRN_POOL_LIVE_H
#define CAIRN_POOL_LIVE_H

#include "pool/lane.h"

/* With `origin` locked, and `b` entered in the table. If it returns true, call ledger_settle once
 * no lane is locked. */
ALWAYS_INLINE bool live_begin(lane *origin, block *b, size_t asked) {
    b->count = (uint32_t)(b->size - asked);
    b->attachment = NULL;
    STORE_RELEASE(b->holder, (uintptr_t)origin | HOLDER_LIVE);

    return account_allocate(&origin->account, asked);
}

ALWAYS_INLINE size_t live_size(const block *b) {
    return b->size - b->count;
}

/* Locks the origin of `b`, which table_find gave; NULL, with no lock, if it is not live now. */
ALWAYS_INLINE block *live_confirm(block *b, uintptr_t address, lane **origin) {
    const uintptr_t holder = b ? LOAD_ACQUIRE(b->holder) : 0;
    if (UNLIKELY(!(holder & HOLDER_LIVE))) {
        return NULL;
    }
    *origin = (lane *)(holder - HOLDER_LIVE);
    lane_lock(*origin);
    if (UNLIKELY(LOAD_RELAXED(b->holder) != holder || block_start(b) != address)) {
        lane_unlock(*origin);
        return NULL;
    }
    return b;
}

ALWAYS_INLINE block *live_lock(uintptr_t address, lane **origin) {
    return live_confirm(table_find(address), address, origin);
}

/* With `origin` locked. Leaves the block with no holder. */
ALWAYS_INLINE void live_end(lane *origin, block *b) {
    block_set_holder(b, NULL);
    account_free(&origin->pool->ledger, &origin->account, live_size(b));
}

/* Notes an upper bound for the size of live blocks, which bounds the search for one. */
void live_note_segment(size_t size);

/* The error for a pointer at which no live block starts. Call it with no lock held. */
cairn_status live_refuse(const char *function, const void *ptr);

#endif
