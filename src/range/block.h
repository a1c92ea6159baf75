/* Records of address ranges, kept on the side because the host cannot touch the memory.
 *
 * The blocks of a segment tile it, linked in address order. Each has one holder, and only the
 * holder's lock guards it, so neighbours can be changed by different threads at once. That is safe
 * because of three rules:
 *   - Only blocks of the same holder are joined.
 *   - Splitting and joining keep the lower record, so `next` changes only under the block's own
 *     holder, and `prev` only under the holder of the block before.
 *   - Records are never given back to the system, and a spare one has no holder, so `holder` can
 *     be read through any stale pointer. */
#ifndef CAIRN_RANGE_BLOCK_H
#define CAIRN_RANGE_BLOCK_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { BLOCK_UNIT_BITS = 8, BLOCK_UNIT = 1 << BLOCK_UNIT_BITS };

/* A holder is an address, or 0 for none. That of a block in the user's hands has this bit set. */
#define HOLDER_LIVE ((uintptr_t)1)

typedef struct block {
    _Alignas(CACHE_LINE) _Atomic uintptr_t address;
    size_t size;
    _Atomic uintptr_t holder;
    _Atomic(struct block *) prev;
    struct block *next;
    struct block *link; /* in the holder's list */
    union {
        struct block **back; /* in an index: the pointer that leads here */
        void *attachment;    /* anywhere else: the holder's own */
    };
    uint32_t count; /* the holder's own */
    union {
        uint16_t bin; /* in an index */
        struct {
            bool has_advice;     /* while live, in managed memory */
            uint8_t small_moves; /* while live: how often in a row it has moved to grow a little */
        };
    };
    uint8_t zone; /* the same throughout a segment */
    bool is_ipc;  /* other processes may have its memory. Such a block is a whole segment */
} block;

_Static_assert(sizeof(block) == CACHE_LINE, "a record is one cache line");

ALWAYS_INLINE uintptr_t block_start(const block *b) {
    return LOAD_RELAXED(b->address);
}

ALWAYS_INLINE uintptr_t block_end(const block *b) {
    return block_start(b) + b->size;
}

ALWAYS_INLINE bool block_held_by(const block *b, const void *holder) {
    return b && LOAD_RELAXED(b->holder) == (uintptr_t)holder;
}

ALWAYS_INLINE void block_set_holder(block *b, const void *holder) {
    STORE_RELAXED(b->holder, (uintptr_t)holder);
}

/* Spare records, under their owner's lock. Reserving first lets a change run to its end. */
typedef struct spares {
    block *first;
    size_t count;
} spares;

/* Makes `count` records ready; false if the host has no memory. */
bool spares_reserve(spares *s, size_t count);

/* Passes all but `keep` on to other owners. */
void spares_trim(spares *s, size_t keep);

ALWAYS_INLINE block *spares_take(spares *s) {
    block *b = s->first;
    s->first = b->link;
    s->count--;
    return b;
}

ALWAYS_INLINE void spares_put(spares *s, block *b) {
    block_set_holder(b, NULL);
    b->link = s->first;
    s->first = b;
    s->count++;
}

/* The one block of a new segment, with no holder yet. Takes a spare. */
block *block_make_segment(uintptr_t address, size_t size, unsigned zone, spares *s);

/* Shortens `b` to `size` and returns the rest, with no holder yet. Takes a spare. */
ALWAYS_INLINE block *block_split(block *b, size_t size, spares *s) {
    block *rest = spares_take(s);
    STORE_RELAXED(rest->address, block_start(b) + size);
    rest->size = b->size - size;
    rest->zone = b->zone;
    STORE_RELEASE(rest->prev, b);
    rest->next = b->next;
    if (rest->next) {
        STORE_RELEASE(rest->next->prev, rest);
    }
    b->size = size;
    b->next = rest;
    return rest;
}

/* Makes the next block part of `b`. */
ALWAYS_INLINE void block_join_next(block *b, spares *s) {
    block *next = b->next;
    b->size += next->size;
    b->next = next->next;
    if (b->next) {
        STORE_RELEASE(b->next->prev, b);
    }
    spares_put(s, next);
}

#endif
