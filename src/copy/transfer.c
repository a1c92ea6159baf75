#include "copy/transfer.h"

#include "base/error.h"
#include "base/size.h"

/* No process has this many addresses, so more is the result of arithmetic gone wrong. */
#define LARGEST_EXTENT ((size_t)1 << 56)

/* first + steps * step, or LARGEST_EXTENT if that is less. */
static size_t reach_of(size_t first, size_t steps, size_t step) {
    size_t reach = 0;
    const bool overflows =
        __builtin_mul_overflow(steps, step, &reach) || __builtin_add_overflow(reach, first, &reach);
    return overflows ? LARGEST_EXTENT : size_min(reach, LARGEST_EXTENT);
}

static cairn_status check_side(const char *function, const char *name, const side *s,
                               const transfer *t) {
    const size_t pitch = s->row_starts ? t->row_bytes : s->pitch;
    if (!s->base && !s->row_starts) {
        return transfer_is_empty(t) ? CAIRN_OK
                                    : FAIL(CAIRN_BAD_ARGUMENT, "%s: `%s` is NULL", function, name);
    }
    if (pitch < t->row_bytes) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "%s: the pitch of `%s`, %zu, is smaller than the row of %zu bytes. Both are in "
                    "bytes, not elements",
                    function, name, pitch, t->row_bytes);
    }
    if (transfer_is_empty(t)) {
        return CAIRN_OK;
    }
    const size_t slice = reach_of(t->row_bytes, t->rows - 1, pitch);
    if (reach_of(slice, t->slices - 1, s->slice_pitch) == LARGEST_EXTENT) {
        return FAIL(
            CAIRN_BAD_ARGUMENT,
            "%s: the size of `%s` overflows: %zu x %zu x %zu bytes, with pitches of %zu and "
            "%zu. Is one of them negative?",
            function, name, t->row_bytes, t->rows, t->slices, pitch, s->slice_pitch);
    }
    if (t->slices > 1 && s->slice_pitch < slice) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "%s: the slice pitch of `%s`, %zu, is smaller than the %zu bytes that %zu rows "
                    "span. It is in bytes, not rows",
                    function, name, s->slice_pitch, slice, t->rows);
    }
    return CAIRN_OK;
}

cairn_status transfer_check(const char *function, const transfer *t) {
    TRY(check_side(function, "dst", &t->dst, t));
    return t->is_fill ? CAIRN_OK : check_side(function, "src", &t->src, t);
}

static bool has_packed_rows(const transfer *t) {
    return t->rows == 1 ||
           (t->dst.pitch == t->row_bytes && (t->is_fill || t->src.pitch == t->row_bytes));
}

static bool has_even_rows(const side *s, size_t rows) {
    return s->slice_pitch == s->pitch * rows;
}

void transfer_simplify(transfer *t) {
    if (transfer_has_row_starts(t)) {
        return;
    }
    while (!transfer_is_flat(t) && has_packed_rows(t)) {
        t->row_bytes *= t->rows;
        t->rows = t->slices;
        t->slices = 1;
        t->dst.pitch = t->dst.slice_pitch;
        t->src.pitch = t->src.slice_pitch;
    }
    if (t->slices > 1 && has_even_rows(&t->dst, t->rows) && has_even_rows(&t->src, t->rows)) {
        t->rows *= t->slices;
        t->slices = 1;
    }
}

static void move_side(side *s, size_t slice, size_t row, size_t column, bool is_one_row) {
    if (s->row_starts && !is_one_row) {
        s->row_starts += row;
    } else {
        s->base = (char *)((uintptr_t)side_row(s, slice, row) + column);
        s->row_starts = NULL;
    }
}

transfer transfer_part(const transfer *t, size_t offset, size_t most) {
    const size_t column = offset % t->row_bytes;
    const size_t row = offset / t->row_bytes % t->rows;
    const size_t slice = offset / t->row_bytes / t->rows;
    transfer part = *t;
    part.row_bytes = size_min(t->row_bytes - column, most);
    part.rows = part.row_bytes < t->row_bytes ? 1 : size_min(t->rows - row, most / t->row_bytes);
    part.slices = part.row_bytes < t->row_bytes || part.rows < t->rows
                      ? 1
                      : size_min(t->slices - slice, most / t->row_bytes / t->rows);
    move_side(&part.dst, slice, row, column, part.rows == 1);
    move_side(&part.src, slice, row, column, part.rows == 1);
    return part;
}
