/* Small free blocks kept whole, by exact size, in front of an index. Reusing one touches neither
 * its neighbours nor the table, which among many blocks are all cache misses. */
#ifndef CAIRN_RANGE_SHELF_H
#define CAIRN_RANGE_SHELF_H

#include "range/index.h"

enum { SHELF_SIZES = 256, SHELF_LARGEST = SHELF_SIZES * BLOCK_UNIT };

/* All zeros is empty, and takes nothing. */
typedef struct shelf {
    size_t bytes;
    size_t capacity;
    unsigned next_to_air;
    block *stacks[SHELF_SIZES];
} shelf;

/* False if the block is too large, or the shelf too full. */
ALWAYS_INLINE bool shelf_put(shelf *sh, block *b) {
    if (b->size > SHELF_LARGEST || sh->bytes + b->size > sh->capacity) {
        return false;
    }
    block **stack = &sh->stacks[(b->size / BLOCK_UNIT) - 1];
    block_set_holder(b, sh);
    b->link = *stack;
    *stack = b;
    sh->bytes += b->size;
    return true;
}

/* A block of exactly `size`, whose holder the caller sets; or NULL. */
ALWAYS_INLINE block *shelf_take(shelf *sh, size_t size) {
    if (size > SHELF_LARGEST) {
        return NULL;
    }
    block **stack = &sh->stacks[(size / BLOCK_UNIT) - 1];
    block *b = *stack;
    if (b) {
        *stack = b->link;
        sh->bytes -= size;
    }
    return b;
}

/* Moves every block to the index of its zone. */
void shelf_clear(shelf *sh, range_index *zones, spares *s);

/* The same for one size in turn, if the shelf is full: sizes that went out of use must not stay. */
void shelf_air(shelf *sh, range_index *zones, spares *s);

/* NULL, or the invariant that is broken. */
const char *shelf_check(const shelf *sh);

#endif
