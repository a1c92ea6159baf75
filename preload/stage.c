#include "preload/stage.h"

#include "base/patience.h"
#include "copy/route.h"
#include "driver/marker.h"
#include "preload/budget.h"
#include "preload/gate.h"
#include "preload/report.h"

/* Pinning a ring and starting the team cost about what the driver takes for this much. So a program
 * that copies less in all never pays for them. */
#define WORTH_STARTING (32 * MIB)

/* An async upload may wait for its stream. From this size on, ours does rather than be slow. */
#define WORTH_WAITING (64 * MIB)

enum { MICROSECONDS_TO_PROVE_IDLE = 100 };

/* One side, as the program gave it. */
typedef struct given {
    int type;
    uintptr_t address;
    size_t x;
    size_t y;
    size_t z;
    size_t pitch;
    size_t rows;
    bool is_plain;
} given;

#define GIVEN(copy, s)                                                                             \
    ((given){(copy)->s##_type,                                                                     \
             (copy)->s##_type == DRV_MEMORY_TYPE_HOST ? (uintptr_t)(copy)->s##_host                \
                                                      : (uintptr_t)(copy)->s##_device,             \
             (copy)->s##_x, (copy)->s##_y, (copy)->s##_z, (copy)->s##_pitch, (copy)->s##_rows,     \
             (copy)->s##_level == 0 && !(copy)->s##_reserved})

static bool is_linear(const given *g) {
    return g->type == DRV_MEMORY_TYPE_HOST || g->type == DRV_MEMORY_TYPE_DEVICE ||
           g->type == DRV_MEMORY_TYPE_UNIFIED;
}

/* False for all that the driver might refuse. */
static bool describe(side *s, const given *g, const transfer *t, size_t max_pitch) {
    size_t offset = 0;
    uintptr_t base = 0;
    if (!g->is_plain || (g->pitch > max_pitch && !transfer_is_flat(t)) ||
        t->row_bytes > size_excess(g->pitch, g->x) || t->rows > size_excess(g->rows, g->y) ||
        __builtin_mul_overflow(g->pitch, g->rows, &s->slice_pitch) ||
        __builtin_mul_overflow(s->slice_pitch, g->z, &offset) ||
        __builtin_add_overflow(offset, (g->y * g->pitch) + g->x, &offset) ||
        __builtin_add_overflow(g->address, offset, &base)) {
        return false;
    }
    s->base = (char *)base;
    s->pitch = g->pitch;
    return true;
}

static bool place_side(side *s, const transfer *t) {
    return place_find(__func__, "a side", s->base, side_extent(s, t), &s->place) == CAIRN_OK;
}

/* The driver refuses a range that is partly registered. We can tell only of its ends. */
static bool is_pageable(const side *s, const given *g, const transfer *t) {
    pointer_facts last;
    return g->type != DRV_MEMORY_TYPE_DEVICE && s->place.kind == MEMORY_PAGEABLE &&
           s->place.end == 0 &&
           pointer_examine((uintptr_t)s->base + side_extent(s, t) - 1, &last) == CAIRN_OK &&
           last.kind == MEMORY_PAGEABLE;
}

static bool is_on_device(const side *s, const given *g, const context *ctx) {
    return g->type != DRV_MEMORY_TYPE_HOST && s->place.kind == MEMORY_DEVICE &&
           s->place.device == ctx->device;
}

static bool is_idle(context *ctx, drv_stream stream) {
    marker mark = {.context = ctx};
    drv_result result = driver.stream_query(stream);
    if (result == DRV_SUCCESS) {
        result = stream_is_legacy(stream) ? marker_record(&mark, stream)
                                          : marker_record_if_blocking(&mark, stream);
    }
    if (result == DRV_SUCCESS) {
        patience wait = {0};
        do {
            result = marker_query(&mark);
        } while (result == DRV_NOT_READY && patience_wait(&wait) < MICROSECONDS_TO_PROVE_IDLE);
    }
    marker_clear(&mark);
    return result == DRV_SUCCESS;
}

static bool has_earned_the_start(size_t size) {
    static atomic_size_t seen;
    return seen >= WORTH_STARTING || (seen += size) >= WORTH_STARTING;
}

static bool run(const transfer *t, context *ctx, drv_stream stream, bool may_wait) {
    drv_id id = 0;
    errand e;
    if (gate_is_closed(CLOSED_FOR_CAPTURE) || !stream_identify(stream, &id) ||
        errand_begin(&e, __func__, stream, true) != CAIRN_OK) {
        return false;
    }
    const bool is_ours = e.call.context == ctx && (may_wait || is_idle(ctx, stream));
    return errand_end(&e, is_ours ? route(&e, t) : ROUTE_DECLINED) == CAIRN_OK;
}

static bool stage(transfer *t, const given *dst, const given *src, drv_stream stream,
                  bool is_async) {
    const home *h = home_current();
    if (!h) {
        return false;
    }
    context *ctx = h->context;
    const size_t max_pitch = driver.facts[ctx->device].max_pitch;
    if (!describe(&t->dst, dst, t, max_pitch) || !describe(&t->src, src, t, max_pitch) ||
        transfer_check(__func__, t) != CAIRN_OK) {
        return false;
    }
    transfer_simplify(t);
    if (!place_side(&t->dst, t) || !place_side(&t->src, t)) {
        return false;
    }
    const bool is_upload = is_on_device(&t->dst, dst, ctx) && is_pageable(&t->src, src, t);
    const bool is_download = is_on_device(&t->src, src, ctx) && is_pageable(&t->dst, dst, t);
    const size_t size = transfer_size(t);

    /* The program may count on a smaller async upload to return ahead of the stream's work. */
    return (is_upload || is_download) && route_is_worth_staging(t) && has_earned_the_start(size) &&
           run(t, ctx, stream, !is_async || is_download || size >= WORTH_WAITING);
}

bool stage_copy(const drv_copy_3d *copy, drv_stream stream, bool is_async) {
    const given dst = GIVEN(copy, dst);
    const given src = GIVEN(copy, src);
    if (!is_linear(&dst) || !is_linear(&src)) {
        return false;
    }
    budget_complete_free(dst.address);
    budget_complete_free(src.address);
    transfer t = {.row_bytes = copy->row_bytes, .rows = copy->rows, .slices = copy->slices};
    const size_t size = transfer_size(&t);
    if (size < (transfer_is_flat(&t) ? LEAST_STAGED_UP : LEAST_STAGED_ROWS) ||
        !stage(&t, &dst, &src, stream, is_async)) {
        return false;
    }
    report_add(TALLY_STAGED, 1);
    report_add(TALLY_STAGED_BYTES, size);
    return true;
}
