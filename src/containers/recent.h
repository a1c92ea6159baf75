/* The host's copy of the latest offsets of jagged rows, which spares it a wait to read one back.
 * It is true only until kernels may add rows. */
#ifndef CAIRN_CONTAINERS_RECENT_H
#define CAIRN_CONTAINERS_RECENT_H

#include <stdbool.h>
#include <stddef.h>

/* Where `count` rows start, from `first_row` on; those past the last row are stale. All zeros is
 * empty. */
typedef struct recent_offsets {
    size_t *offsets;
    size_t first_row;
    size_t count;
    size_t room;
} recent_offsets;

/* Notes `count` rows from `row` on, the first of which starts at `start`. With no host memory to
 * be had, it keeps fewer. */
void recent_note(recent_offsets *r, size_t row, size_t start, const size_t *lengths, size_t count);

static inline bool recent_has(const recent_offsets *r, size_t row) {
    return row - r->first_row < r->count;
}

static inline size_t recent_start_of(const recent_offsets *r, size_t row) {
    return r->offsets[row - r->first_row];
}

void recent_forget(recent_offsets *r);

#endif
