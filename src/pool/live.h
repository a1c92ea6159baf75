/* Blocks in the user's hands. The holder of one names its origin, the lane that it came from,
 * whose lock guards it: of two racing frees, exactly one finds it live. Its `count` is the padding
 * after the bytes asked for, and its `attachment` the list of its further uses. */
#ifndef CAIRN_POOL_LIVE_H
#define CAIRN_POOL_LIVE_H

#include "pool/lane.h"

/* With `origin` locked. The caller charges its account. */
ALWAYS_INLINE void live_begin(lane *origin, block *b, size_t asked, table_entry *entry) {
    b->count = (uint32_t)(b->size - asked);
    b->attachment = NULL;
    b->small_moves = 0;
    STORE_RELEASE(b->holder, (uintptr_t)origin | HOLDER_LIVE);
    STORE_RELEASE(*entry, b);
}

/* Charges the locked lane for an allocation, and unlocks it. */
ALWAYS_INLINE void live_charge_and_unlock(lane *origin, size_t asked) {
    const bool owes = account_allocate(&origin->account, asked);
    lane_unlock(origin);
    if (UNLIKELY(owes)) {
        ledger_settle(&origin->pool->ledger, &origin->account);
    }
}

ALWAYS_INLINE size_t live_size(const block *b) {
    return b->size - b->count;
}

/* Finds the live block at `address` and locks its origin; NULL, with no lock, if there is none. */
ALWAYS_INLINE block *live_lock(uintptr_t address, lane **origin) {
    block *b = table_find(address);
    const uintptr_t holder = b ? LOAD_ACQUIRE(b->holder) : 0;
    if (UNLIKELY(!(holder & HOLDER_LIVE))) {
        return NULL;
    }
    lane *l = (lane *)(holder - HOLDER_LIVE);
    lane_lock(l);
    if (UNLIKELY(LOAD_RELAXED(b->holder) != holder || block_start(b) != address) ||
        (UNLIKELY(l->shelf) && !shelf_forget(l->shelf, b))) {
        lane_unlock(l);
        return NULL;
    }
    *origin = l;
    return b;
}

/* With `origin` locked. Leaves the block with no holder. */
ALWAYS_INLINE void live_end(lane *origin, block *b) {
    block_set_holder(b, NULL);
    account_free(&origin->pool->ledger, &origin->account, live_size(b));
}

#endif
