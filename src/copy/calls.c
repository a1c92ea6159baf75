/* The public copies and fills: each describes a transfer, which is checked whole and then made. */
#include "copy/calls.h"

#include "base/error.h"
#include "copy/route.h"
#include "trace/record.h"

static cairn_status check_apart(const char *function, const transfer *t) {
    const uintptr_t dst = (uintptr_t)t->dst.base;
    const uintptr_t src = (uintptr_t)t->src.base;
    if (transfer_is_flat(t) && dst != src &&
        size_max(dst, src) - size_min(dst, src) < t->row_bytes) {
        return FAIL(CAIRN_BAD_ARGUMENT, "%s: `dst` and `src` overlap. Copy through a third buffer",
                    function);
    }
    return CAIRN_OK;
}

static cairn_status place_side(const errand *e, const char *name, side *s, const transfer *t) {
    return place_find(e->function, name, s->base, side_extent(s, t), &s->place);
}

/* Some rows are device memory, so each goes its own way. */
static cairn_status make_row_by_row(errand *e, const transfer *t) {
    for (size_t row = 0; row < t->rows; row++) {
        transfer part = transfer_part(t, row * t->row_bytes, t->row_bytes);
        TRY(place_side(e, "a row", t->dst.row_starts ? &part.dst : &part.src, &part));
        TRY(route(e, &part));
    }
    return CAIRN_OK;
}

static cairn_status make_with_row_starts(errand *e, transfer *t) {
    const bool is_dst = t->dst.row_starts != NULL;
    const char *name = is_dst ? "dst_rows" : "src_rows";
    char *const *rows = is_dst ? t->dst.row_starts : t->src.row_starts;
    place table;
    TRY(place_find(e->function, name, (const void *)rows, t->rows * sizeof *rows, &table));
    if (table.kind == MEMORY_DEVICE) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "%s: `%s` is device memory, and the array of pointers must be the host's",
                    e->function, name);
    }
    TRY(place_side(e, is_dst ? "src" : "dst", is_dst ? &t->src : &t->dst, t));
    TRY(errand_admit(e, t));
    TRY(errand_drain(e)); /* the pointers, too, may be the result of earlier work */
    bool are_all_host = true;
    TRY(place_check_rows(e->function, name, rows, t->rows, t->row_bytes, &are_all_host));
    return are_all_host ? route(e, t) : make_row_by_row(e, t);
}

static cairn_status make_pitched(errand *e, transfer *t) {
    if (!t->is_fill) {
        TRY(check_apart(e->function, t));
    }
    if (route_is_short(e, t)) {
        const cairn_status status = route_short(e, t);
        if (status != ROUTE_DECLINED) {
            return status;
        }
    }
    TRY(place_side(e, "dst", &t->dst, t));
    if (!t->is_fill) {
        TRY(place_side(e, "src", &t->src, t));
    }
    TRY(errand_admit(e, t));
    const bool is_onto_itself = t->dst.base == t->src.base && transfer_is_flat(t);
    return is_onto_itself ? CAIRN_OK : route(e, t);
}

static cairn_status run_errand(const char *function, transfer *t, cairn_stream stream,
                               bool must_finish) {
    errand e;
    TRY(errand_begin(&e, function, stream, must_finish));
    return errand_end(&e, transfer_has_row_starts(t) ? make_with_row_starts(&e, t)
                                                     : make_pitched(&e, t));
}

/* A short copy never placed its sides. Rows that lie anywhere count as the first one does. */
static residence residence_of(const char *function, const side *s, const transfer *t) {
    place found = s->place;
    if (found.end == 0) {
        place_find(function, "a side", side_row(s, 0, 0), t->row_bytes, &found);
    }
    return (residence){found.kind, found.device};
}

static NEVER_INLINE cairn_status run_recorded(const char *function, transfer *t,
                                              cairn_stream stream, bool must_finish) {
    copy_record copy = record_copy_start(stream);
    const cairn_status status = run_errand(function, t, stream, must_finish);
    if (status == CAIRN_OK) {
        copy.size = transfer_size(t);
        copy.to = residence_of(function, &t->dst, t);
        copy.from = residence_of(function, &t->src, t);
    }
    record_copy_end(&copy, __builtin_return_address(0));
    return status;
}

static cairn_status make(const char *function, transfer t, cairn_stream stream, bool must_finish) {
    TRY(transfer_check(function, &t));
    if (transfer_is_empty(&t)) {
        return CAIRN_OK;
    }
    transfer_simplify(&t);
    return watch_is_tracing() && !t.is_fill ? run_recorded(function, &t, stream, must_finish)
                                            : run_errand(function, &t, stream, must_finish);
}

static side pitched(const void *base, size_t pitch, size_t slice_pitch) {
    return (side){.base = (char *)base, .pitch = pitch, .slice_pitch = slice_pitch};
}

static transfer copy_of(side dst, side src, size_t row_bytes, size_t rows, size_t slices) {
    return (transfer){
        .dst = dst, .src = src, .row_bytes = row_bytes, .rows = rows, .slices = slices};
}

static transfer flat_copy(void *dst, const void *src, size_t size) {
    return copy_of(pitched(dst, size, 0), pitched(src, size, 0), size, 1, 1);
}

static transfer fill_of(void *dst, size_t pitch, int byte, size_t row_bytes, size_t rows) {
    transfer t = copy_of(pitched(dst, pitch, 0), (side){0}, row_bytes, rows, 1);
    t.is_fill = true;
    t.byte = (unsigned char)byte;
    return t;
}

cairn_status copy_for(const char *function, void *dst, const void *src, size_t size,
                      cairn_stream stream) {
    return make(function, flat_copy(dst, src, size), stream, true);
}

cairn_status copy_async_for(const char *function, void *dst, const void *src, size_t size,
                            cairn_stream stream) {
    return make(function, flat_copy(dst, src, size), stream, false);
}

cairn_status cairn_copy(void *dst, const void *src, size_t size, cairn_stream stream) {
    return copy_for(__func__, dst, src, size, stream);
}

cairn_status cairn_copy_async(void *dst, const void *src, size_t size, cairn_stream stream) {
    return copy_async_for(__func__, dst, src, size, stream);
}

cairn_status cairn_copy_2d(void *dst, size_t dst_pitch, const void *src, size_t src_pitch,
                           size_t row_bytes, size_t rows, cairn_stream stream) {
    const transfer t =
        copy_of(pitched(dst, dst_pitch, 0), pitched(src, src_pitch, 0), row_bytes, rows, 1);
    return make(__func__, t, stream, true);
}

cairn_status cairn_copy_2d_async(void *dst, size_t dst_pitch, const void *src, size_t src_pitch,
                                 size_t row_bytes, size_t rows, cairn_stream stream) {
    const transfer t =
        copy_of(pitched(dst, dst_pitch, 0), pitched(src, src_pitch, 0), row_bytes, rows, 1);
    return make(__func__, t, stream, false);
}

cairn_status cairn_copy_3d(void *dst, size_t dst_pitch, size_t dst_slice_pitch, const void *src,
                           size_t src_pitch, size_t src_slice_pitch, size_t row_bytes, size_t rows,
                           size_t slices, cairn_stream stream) {
    const transfer t = copy_of(pitched(dst, dst_pitch, dst_slice_pitch),
                               pitched(src, src_pitch, src_slice_pitch), row_bytes, rows, slices);
    return make(__func__, t, stream, true);
}

cairn_status cairn_copy_3d_async(void *dst, size_t dst_pitch, size_t dst_slice_pitch,
                                 const void *src, size_t src_pitch, size_t src_slice_pitch,
                                 size_t row_bytes, size_t rows, size_t slices,
                                 cairn_stream stream) {
    const transfer t = copy_of(pitched(dst, dst_pitch, dst_slice_pitch),
                               pitched(src, src_pitch, src_slice_pitch), row_bytes, rows, slices);
    return make(__func__, t, stream, false);
}

cairn_status cairn_copy_from_rows(void *dst, size_t dst_pitch, const void *const *src_rows,
                                  size_t row_bytes, size_t rows, cairn_stream stream) {
    const transfer t = copy_of(pitched(dst, dst_pitch, 0),
                               (side){.row_starts = (char *const *)src_rows}, row_bytes, rows, 1);
    return make(__func__, t, stream, true);
}

cairn_status cairn_copy_to_rows(void *const *dst_rows, const void *src, size_t src_pitch,
                                size_t row_bytes, size_t rows, cairn_stream stream) {
    const transfer t = copy_of((side){.row_starts = (char *const *)dst_rows},
                               pitched(src, src_pitch, 0), row_bytes, rows, 1);
    return make(__func__, t, stream, true);
}

cairn_status cairn_fill(void *dst, int byte, size_t size, cairn_stream stream) {
    return make(__func__, fill_of(dst, size, byte, size, 1), stream, true);
}

cairn_status cairn_fill_async(void *dst, int byte, size_t size, cairn_stream stream) {
    return make(__func__, fill_of(dst, size, byte, size, 1), stream, false);
}

cairn_status cairn_fill_2d(void *dst, size_t pitch, int byte, size_t row_bytes, size_t rows,
                           cairn_stream stream) {
    return make(__func__, fill_of(dst, pitch, byte, row_bytes, rows), stream, true);
}

cairn_status cairn_fill_2d_async(void *dst, size_t pitch, int byte, size_t row_bytes, size_t rows,
                                 cairn_stream stream) {
    return make(__func__, fill_of(dst, pitch, byte, row_bytes, rows), stream, false);
}
