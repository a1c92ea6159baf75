/* Free blocks by size: two-level segregated fit, with constant time for every operation.
 *
 * Invariants, which index_check verifies:
 *   - The index is the holder of each of its blocks, and no two of them are neighbours.
 *   - The block that ends at `frontier`, if any, is `top`; every other is in the bin of its size.
 *   - A bit is set exactly where a bin, or a row of bins, is not empty.
 *   - `bytes` is the sum of their sizes.
 *
 * The top block is used last, whatever its size. Placement then does not depend on how far the
 * range has grown, so a program that repeats itself finds room where it did before. */
#ifndef CAIRN_RANGE_INDEX_H
#define CAIRN_RANGE_INDEX_H

#include "range/block.h"

enum {
    INDEX_COLUMN_BITS = 4,
    INDEX_COLUMNS = 1 << INDEX_COLUMN_BITS,
    INDEX_ROWS = 32,
    INDEX_BINS = INDEX_ROWS * INDEX_COLUMNS,
    INDEX_TRIES = 4 /* how far into a bin to look for a closer fit */
};

/* No block is this large. */
#define INDEX_SIZE_LIMIT ((size_t)BLOCK_UNIT << (INDEX_COLUMN_BITS + INDEX_ROWS - 1))

/* All zeros is empty. */
typedef struct range_index {
    block *top;
    uintptr_t frontier;
    size_t bytes;
    block **unused_back;
    uint32_t rows;
    uint16_t columns[INDEX_ROWS];
    block *bins[INDEX_BINS];
} range_index;

ALWAYS_INLINE unsigned index_bin(size_t size) {
    const size_t units = size >> BLOCK_UNIT_BITS;
    const unsigned shift =
        63U - INDEX_COLUMN_BITS - (unsigned)__builtin_clzl(units | INDEX_COLUMNS);
    return (shift << INDEX_COLUMN_BITS) + (unsigned)(units >> shift);
}

/* Lists change without branching: which way they would go is all but random. */
ALWAYS_INLINE void index_set_back(range_index *index, block *b, block **back) {
    *(b ? &b->back : &index->unused_back) = back;
}

ALWAYS_INLINE void index_link(range_index *index, block *b) {
    block_set_holder(b, index);
    if (block_end(b) == index->frontier) {
        index->top = b;
        return;
    }
    const unsigned bin = index_bin(b->size);
    /* Preferring low addresses packs blocks closer. Keeping the head low does most of that. */
    block *head = index->bins[bin];
    block *rival = head ? head : b;
    block **back = block_start(rival) < block_start(b) ? &rival->link : &index->bins[bin];
    b->bin = (uint16_t)bin;
    b->back = back;
    b->link = *back;
    index_set_back(index, b->link, &b->link);
    *back = b;
    index->columns[bin / INDEX_COLUMNS] |= (uint16_t)(1U << (bin % INDEX_COLUMNS));
    index->rows |= 1U << (bin / INDEX_COLUMNS);
}

ALWAYS_INLINE void index_unlink(range_index *index, const block *b) {
    if (b == index->top) {
        index->top = NULL;
        return;
    }
    *b->back = b->link;
    index_set_back(index, b->link, b->back);
    const unsigned row = b->bin / INDEX_COLUMNS;
    const unsigned is_empty = index->bins[b->bin] == NULL;
    index->columns[row] &= (uint16_t)~(is_empty << (b->bin % INDEX_COLUMNS));
    index->rows &= ~((uint32_t)(index->columns[row] == 0) << row);
}

/* The first block of the first bin after `bin` that has one; else the top block, or NULL. */
ALWAYS_INLINE block *index_first_above(const range_index *index, unsigned bin) {
    unsigned row = bin / INDEX_COLUMNS;
    uint32_t columns = index->columns[row] & (~1U << (bin % INDEX_COLUMNS));
    if (columns == 0) {
        const uint32_t rows = index->rows & (~1U << row);
        if (rows == 0) {
            return index->top;
        }
        row = (unsigned)__builtin_ctz(rows);
        columns = index->columns[row];
    }
    return index->bins[(row * INDEX_COLUMNS) + (unsigned)__builtin_ctz(columns)];
}

/* A block that fits `size` well, or NULL. May overlook one that is under 1/16 larger. */
ALWAYS_INLINE block *index_find(const range_index *index, size_t size) {
    const unsigned bin = index_bin(size);
    block *b = index->bins[bin];
    for (int tries = 0; b && tries < INDEX_TRIES; b = b->link, tries++) {
        if (b->size >= size) {
            return b;
        }
    }
    b = index_first_above(index, bin);
    return b && b->size >= size ? b : NULL;
}

/* Takes the first `size` bytes of `b` out; the caller sets their holder. May take a spare. */
ALWAYS_INLINE void index_take(range_index *index, block *b, size_t size, spares *s) {
    index_unlink(index, b);
    index->bytes -= size;
    if (b->size > size) {
        index_link(index, block_split(b, size, s));
    }
}

/* Adds `b`, and returns the block that it has become part of. */
ALWAYS_INLINE block *index_put(range_index *index, block *b, spares *s) {
    index->bytes += b->size;
    block *prev = LOAD_ACQUIRE(b->prev);
    if (block_held_by(b->next, index)) {
        index_unlink(index, b->next);
        block_join_next(b, s);
    }
    if (block_held_by(prev, index)) {
        index_unlink(index, prev);
        block_join_next(prev, s);
        b = prev;
    }
    index_link(index, b);
    return b;
}

/* Takes any part of `b` out, and returns it with no holder. May take two spares. */
block *index_carve(range_index *index, block *b, uintptr_t start, size_t size, spares *s);

/* Makes `b`, a block of the index, the top one. */
void index_set_top(range_index *index, block *b);

/* Walks bins upward, then the top block. Meets every block of at least `size`, and some smaller. */
block *index_first(const range_index *index, size_t size);
block *index_next(const range_index *index, const block *b);

/* Takes out every block of at least `least` bytes, as a list through `link`, with no holder. */
block *index_take_all(range_index *index, size_t least);

/* NULL, or the invariant that is broken. */
const char *index_check(const range_index *index);

#endif
