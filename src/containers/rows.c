/* The calls on rows. The unit of equal rows is a whole row, and that of jagged ones an element. */
#include "base/error.h"
#include "containers/lead.h"
#include "containers/life.h"
#include "containers/send.h"
#include "containers/size.h"
#include "containers/upkeep.h"
#include "copy/calls.h"

#include <limits.h>

cairn_status cairn_rows_create(cairn_rows *rows, size_t element_size, size_t row_length, int device,
                               const cairn_container_options *options) {
    if (!rows) {
        return FAIL_NULL(rows);
    }
    *rows = NULL;
    shape form = {.kind = KIND_ROWS,
                  .element_size = element_size,
                  .row_length = row_length,
                  .is_jagged = row_length == CAIRN_JAGGED};
    if (element_size > UINT_MAX ||
        __builtin_mul_overflow(element_size, size_max(row_length, 1), &form.unit)) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "%s: %zu elements of %zu bytes overflow, or an element has 4 GiB or more",
                    __func__, row_length, element_size);
    }
    container *c = NULL;
    const cairn_status status = container_create(__func__, form, device, options, &c);
    *rows = (cairn_rows)c;
    return status;
}

cairn_status cairn_rows_destroy(cairn_rows rows, cairn_stream stream) {
    return container_destroy(__func__, rows, KIND_ROWS, stream);
}

static size_t row_count(const container *c) {
    return c->shape.is_jagged ? c->size.rows : c->size.units;
}

static cairn_status get_view(const visit *v, cairn_rows_view *view) {
    const container *c = v->container;
    TRY(size_share(v));
    *view = (cairn_rows_view){.data = container_data(c),
                              .offsets = container_offsets(c),
                              .row_length = c->shape.row_length,
                              .element_size = (unsigned)c->shape.element_size,
                              .row_bits = c->row_bits,
                              .range = c->range};
    return CAIRN_OK;
}

cairn_status cairn_rows_get_view(cairn_rows rows, cairn_rows_view *view, cairn_stream stream) {
    if (!view) {
        return FAIL_NULL(view);
    }
    RETURN_VISIT(rows, KIND_ROWS, stream, get_view(&v, view));
}

static cairn_status get_span(const visit *v, cairn_rows_span *span_out) {
    const container *c = v->container;
    cairn_range image;
    TRY(size_inspect(v, &image));
    *span_out = (cairn_rows_span){.data = container_data(c),
                                  .offsets = container_offsets(c),
                                  .count = row_count(c),
                                  .row_length = c->shape.row_length,
                                  .element_size = c->shape.element_size};
    return size_report(v, &image);
}

cairn_status cairn_rows_get_span(cairn_rows rows, cairn_rows_span *span_out, cairn_stream stream) {
    if (!span_out) {
        return FAIL_NULL(span);
    }
    RETURN_VISIT(rows, KIND_ROWS, stream, get_span(&v, span_out));
}

static tally with_more_rows(const container *c, const size_t *lengths, size_t count) {
    if (!c->shape.is_jagged) {
        return (tally){.units = size_sum(c->size.units, count)};
    }
    tally grown = {c->size.units, size_sum(c->size.rows, count)};
    for (size_t i = 0; i < count && grown.rows <= container_most(c).rows; i++) {
        grown.units = size_sum(grown.units, lengths[i]);
    }
    return grown;
}

static cairn_status append(const visit *v, const void *src, bool is_blank, const size_t *lengths,
                           size_t count) {
    container *c = v->container;
    if (count > 0 && (lengths != NULL) != c->shape.is_jagged) {
        return FAIL(CAIRN_BAD_ARGUMENT, "%s: jagged rows need `lengths`, and equal ones take NULL",
                    v->function);
    }
    TRY(size_learn_to_change(v));
    if (count == 0) {
        return CAIRN_OK;
    }
    const tally grown = with_more_rows(c, lengths, count);
    if (!src && !is_blank && grown.units > c->size.units) {
        return FAIL(CAIRN_BAD_ARGUMENT, "%s: `src` is NULL", v->function);
    }
    TRY(size_make_room(v, grown, false));
    TRY(lead_follow(v));
    if (src) {
        TRY(send_bytes(v, container_data(c) + (c->size.units * c->shape.unit), src,
                       (grown.units - c->size.units) * c->shape.unit));
    }
    if (lengths) {
        TRY(send_offsets(v, container_offsets(c) + c->size.rows + 1, c->size.units, lengths,
                         count));
    }
    if (lengths && !c->is_shared) {
        recent_note(&c->recent, c->size.rows, c->size.units, lengths, count);
    }
    return size_set(v, grown);
}

cairn_status cairn_rows_append(cairn_rows rows, const void *src, const size_t *lengths,
                               size_t count, cairn_stream stream) {
    RETURN_VISIT(rows, KIND_ROWS, stream, append(&v, src, false, lengths, count));
}

cairn_status cairn_rows_append_blank(cairn_rows rows, const size_t *lengths, size_t count,
                                     cairn_stream stream) {
    RETURN_VISIT(rows, KIND_ROWS, stream, append(&v, NULL, true, lengths, count));
}

/* The units that lie before a row, which may be the one past the last. */
static cairn_status units_before(const visit *v, size_t row, size_t *units) {
    const container *c = v->container;
    *units = row == row_count(c) ? c->size.units : row;
    if (!c->shape.is_jagged || row == 0 || row == row_count(c)) {
        return CAIRN_OK;
    }
    if (recent_has(&c->recent, row)) {
        *units = recent_start_of(&c->recent, row);
        return CAIRN_OK;
    }
    TRY(cairn_copy(units, container_offsets(c) + row, sizeof *units, v->stream));
    if (*units > c->size.units) {
        return FAIL(CAIRN_BAD_ARGUMENT, "%s: the offset of row %zu was overwritten", v->function,
                    row);
    }
    return CAIRN_OK;
}

static cairn_status truncate_rows(const visit *v, size_t count) {
    const container *c = v->container;
    TRY(size_learn_to_change(v));
    TRY(container_check_range(v, 0, count, row_count(c)));
    tally kept = {.rows = c->shape.is_jagged ? count : 0};
    TRY(units_before(v, count, &kept.units));
    return size_cut(v, kept);
}

cairn_status cairn_rows_truncate(cairn_rows rows, size_t count, cairn_stream stream) {
    RETURN_VISIT(rows, KIND_ROWS, stream, truncate_rows(&v, count));
}

cairn_status cairn_rows_clear(cairn_rows rows, cairn_stream stream) {
    RETURN_VISIT(rows, KIND_ROWS, stream, size_clear(&v));
}

static cairn_status reserve(const visit *v, size_t count, size_t elements) {
    const tally amount =
        v->container->shape.is_jagged ? (tally){elements, count} : (tally){.units = count};
    return size_make_room(v, amount, true);
}

cairn_status cairn_rows_reserve(cairn_rows rows, size_t count, size_t elements,
                                cairn_stream stream) {
    RETURN_VISIT(rows, KIND_ROWS, stream, reserve(&v, count, elements));
}

cairn_status cairn_rows_trim(cairn_rows rows, cairn_stream stream) {
    RETURN_VISIT(rows, KIND_ROWS, stream, size_trim(&v));
}

static cairn_status read_rows(const visit *v, void *dst, size_t first, size_t count) {
    const container *c = v->container;
    TRY(size_learn_to_change(v));
    TRY(container_check_range(v, first, count, row_count(c)));
    size_t start = 0;
    size_t end = 0;
    TRY(units_before(v, first, &start));
    TRY(units_before(v, first + count, &end));
    return copy_for(v->function, dst, container_data(c) + (start * c->shape.unit),
                    size_excess(end, start) * c->shape.unit, v->stream);
}

cairn_status cairn_rows_read(cairn_rows rows, void *dst, size_t first, size_t count,
                             cairn_stream stream) {
    RETURN_VISIT(rows, KIND_ROWS, stream, read_rows(&v, dst, first, count));
}

static cairn_status read_offsets(const visit *v, size_t *offsets, size_t first, size_t count) {
    const container *c = v->container;
    TRY(size_learn_to_change(v));
    TRY(container_check_range(v, first, count, row_count(c)));
    if (c->shape.is_jagged) {
        return copy_for(v->function, offsets, container_offsets(c) + first,
                        (count + 1) * sizeof *offsets, v->stream);
    }
    for (size_t i = 0; i <= count; i++) {
        offsets[i] = (first + i) * c->shape.row_length;
    }
    return CAIRN_OK;
}

cairn_status cairn_rows_read_offsets(cairn_rows rows, size_t *offsets, size_t first, size_t count,
                                     cairn_stream stream) {
    if (!offsets) {
        return FAIL_NULL(offsets);
    }
    RETURN_VISIT(rows, KIND_ROWS, stream, read_offsets(&v, offsets, first, count));
}

cairn_status cairn_rows_get_stats(cairn_rows rows, cairn_container_stats *stats,
                                  cairn_stream stream) {
    RETURN_VISIT(rows, KIND_ROWS, stream, container_get_stats(&v, stats));
}

cairn_status cairn_rows_check(cairn_rows rows, cairn_stream stream) {
    RETURN_VISIT(rows, KIND_ROWS, stream, container_check(&v));
}
