#include "copy/by_cpu.h"

#include "base/size.h"
#include "copy/cache.h"
#include "host/team.h"

#include <string.h>

#define PIECE (256 * KIB)
#define BEYOND_CACHE (8 * MIB)

enum { ROWS_AHEAD = 2, LINES_AHEAD = 4 };

/* The hardware cannot guess where the next row is. */
static void prefetch_row(const side *s, size_t row) {
    for (size_t line = 0; s->row_starts && line < LINES_AHEAD; line++) {
        __builtin_prefetch((const void *)((uintptr_t)s->row_starts[row] + (line * CACHE_LINE)));
    }
}

/* Inlined so that a constant width becomes a plain move. */
ALWAYS_INLINE void copy_rows(const transfer *whole, size_t slice, size_t width, bool bypass_cache) {
    const transfer t = *whole; /* or each store could be changing it */
    for (size_t row = 0; row < t.rows; row++) {
        if (transfer_has_row_starts(&t) && row + ROWS_AHEAD < t.rows) {
            prefetch_row(&t.src, row + ROWS_AHEAD);
            prefetch_row(&t.dst, row + ROWS_AHEAD);
        }
        if (bypass_cache) {
            cache_bypass(side_row(&t.dst, slice, row), side_row(&t.src, slice, row), width);
        } else {
            memcpy(side_row(&t.dst, slice, row), side_row(&t.src, slice, row), width);
        }
    }
}

static void move_slice(const transfer *t, size_t slice, bool bypass_cache) {
    if (t->is_fill) {
        for (size_t row = 0; row < t->rows; row++) {
            memset(side_row(&t->dst, slice, row), t->byte, t->row_bytes);
        }
    } else if (t->row_bytes == sizeof(float)) {
        copy_rows(t, slice, sizeof(float), false);
    } else if (t->row_bytes == sizeof(double)) {
        copy_rows(t, slice, sizeof(double), false);
    } else {
        copy_rows(t, slice, t->row_bytes, bypass_cache);
    }
}

void cpu_move(const transfer *t, bool bypass_cache) {
    bypass_cache &= cpu_can_bypass_cache(t);
    for (size_t slice = 0; slice < t->slices; slice++) {
        move_slice(t, slice, bypass_cache);
    }
    if (bypass_cache) {
        cache_finish_bypass();
    }
}

static void move_piece(void *user, size_t piece) {
    const transfer *t = user;
    const size_t end = size_min((piece + 1) * PIECE, transfer_size(t));
    for (size_t offset = piece * PIECE; offset < end;) {
        const transfer part = transfer_part(t, offset, end - offset);
        cpu_move(&part, transfer_size(t) >= BEYOND_CACHE);
        offset += transfer_size(&part);
    }
}

void cpu_move_together(const transfer *t) {
    team_run(round_up(transfer_size(t), PIECE) / PIECE, ANY_NODE, move_piece, (void *)t);
}
