#include "range/index.h"

block *index_carve(range_index *index, block *b, uintptr_t start, size_t size, spares *s) {
    if (start > block_start(b)) {
        block *head = b;
        index_unlink(index, head);
        b = block_split(head, start - block_start(head), s);
        index_link(index, head);
        index_link(index, b);
    }
    index_take(index, b, size, s);
    block_set_holder(b, NULL);
    return b;
}

void index_set_top(range_index *index, block *b) {
    block *old = index->top;
    if (old == b) {
        return;
    }
    index_unlink(index, b);
    index->frontier = block_end(b);
    index->top = b;
    if (old) {
        index_link(index, old);
    }
}

block *index_first(const range_index *index, size_t size) {
    const unsigned bin = index_bin(size);
    return index->bins[bin] ? index->bins[bin] : index_first_above(index, bin);
}

block *index_next(const range_index *index, const block *b) {
    if (b == index->top) {
        return NULL;
    }
    return b->link ? b->link : index_first_above(index, b->bin);
}

block *index_take_all(range_index *index, size_t least) {
    block *list = NULL;
    for (block *b = index_first(index, least), *next = NULL; b; b = next) {
        next = index_next(index, b);
        if (b->size >= least) {
            index_unlink(index, b);
            index->bytes -= b->size;
            block_set_holder(b, NULL);
            b->link = list;
            list = b;
        }
    }
    return list;
}

static const char *check_bin(const range_index *index, unsigned bin) {
    const unsigned columns = index->columns[bin / INDEX_COLUMNS];
    if ((columns >> (bin % INDEX_COLUMNS) & 1) != (index->bins[bin] != NULL) ||
        (index->rows >> (bin / INDEX_COLUMNS) & 1) != (columns != 0)) {
        return "an index's bitmap disagrees with its bins";
    }
    block *const *back = &index->bins[bin];
    for (const block *b = *back; b; back = &b->link, b = b->link) {
        if (b->back != back) {
            return "a bin's list is broken";
        }
        if (b->bin != bin || index_bin(b->size) != bin) {
            return "a free block is in the wrong bin";
        }
    }
    return NULL;
}

const char *index_check(const range_index *index) {
    for (unsigned bin = 0; bin < INDEX_BINS; bin++) {
        const char *broken = check_bin(index, bin);
        if (broken) {
            return broken;
        }
    }
    size_t bytes = 0;
    for (const block *b = index_first(index, 0); b; b = index_next(index, b)) {
        if (!block_held_by(b, index)) {
            return "an index lists a block that it does not hold";
        }
        if (block_held_by(b->next, index)) {
            return "two free neighbours were not joined";
        }
        if ((block_end(b) == index->frontier) != (b == index->top)) {
            return "the top block is not the one at the frontier";
        }
        bytes += b->size;
    }
    return bytes == index->bytes ? NULL : "an index's byte count is wrong";
}
