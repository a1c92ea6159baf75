/* The calls that copy and fill rows and slices. */
#include "copy.h"
#include "device.h"
#include "region.h"

/* One side of a copy, as the call gives it. */
typedef struct volume {
    int type;
    const void *host;
    drv_address device;
    size_t x;
    size_t y;
    size_t z;
    size_t pitch;
    size_t rows; /* of a whole slice; may be 0 if only the first is copied from or to */
} volume;

#define PLANE_OF(copy, side)                                                                       \
    .type = (copy)->side##_type, .host = (copy)->side##_host, .device = (copy)->side##_device,     \
    .x = (copy)->side##_x, .y = (copy)->side##_y, .pitch = (copy)->side##_pitch

static bool fits(size_t offset, size_t size, size_t whole) {
    return offset <= whole && size <= whole - offset;
}

static drv_result locate(const volume *given, const sim_transfer *shape, sim_place *place,
                         side *said) {
    REQUIRE(given->type == DRV_MEMORY_TYPE_HOST || given->type == DRV_MEMORY_TYPE_DEVICE ||
            given->type == DRV_MEMORY_TYPE_UNIFIED);
    REQUIRE(given->pitch <= MAX_PITCH && fits(given->x, shape->row_bytes, given->pitch));
    REQUIRE(fits(given->y, shape->rows, given->rows) ||
            (given->rows == 0 && given->z == 0 && shape->slices <= 1));
    const bool on_host = given->type == DRV_MEMORY_TYPE_HOST;
    const drv_address base = on_host ? (uintptr_t)given->host : given->device;
    size_t offset = 0;
    place->pitch = given->pitch;
    REQUIRE(!__builtin_mul_overflow(given->rows, given->pitch, &place->slice_pitch) &&
            !__builtin_mul_overflow(given->z, given->rows, &offset) &&
            !__builtin_add_overflow(offset, given->y, &offset) &&
            !__builtin_mul_overflow(offset, given->pitch, &offset) &&
            !__builtin_add_overflow(offset, given->x, &offset) &&
            !__builtin_add_overflow(base, offset, &place->address));
    if (given->type != DRV_MEMORY_TYPE_UNIFIED) {
        *said = on_host ? SIDE_HOST : SIDE_DEVICE;
    }
    return DRV_SUCCESS;
}

static bool is_on_a_device(const sim_place *place) {
    const sim_region *region = region_overlapping(place->address, 1);
    return region && !region_is_pinned(region);
}

/* Which pitches a copy takes when neither side is host memory. */
typedef enum pitches { ANY_PITCHES, DRIVER_PITCHES } pitches;

static drv_result copy_box(const volume *dst, const volume *src, sim_transfer transfer,
                           pitches taken, drv_stream stream, call_form form) {
    side to = SIDE_ANY;
    side from = SIDE_ANY;
    TRY(locate(dst, &transfer, &transfer.dst, &to));
    TRY(locate(src, &transfer, &transfer.src, &from));
    if (taken == DRIVER_PITCHES && is_on_a_device(&transfer.dst) && is_on_a_device(&transfer.src)) {
        REQUIRE(dst->pitch % PITCH_MULTIPLE == 0 && src->pitch % PITCH_MULTIPLE == 0);
    }
    return copy_submit(transfer, to, from, stream, form);
}

static drv_result copy_2d(const drv_copy_2d *copy, pitches taken, drv_stream stream,
                          call_form form) {
    REQUIRE(copy);
    const volume dst = {PLANE_OF(copy, dst)};
    const volume src = {PLANE_OF(copy, src)};
    const sim_transfer shape = {.row_bytes = copy->row_bytes, .rows = copy->rows, .slices = 1};
    return copy_box(&dst, &src, shape, taken, stream, form);
}

static drv_result copy_3d(const drv_copy_3d *copy, drv_stream stream, call_form form) {
    REQUIRE(copy && !copy->src_level && !copy->dst_level);
    REQUIRE(!copy->src_reserved && !copy->dst_reserved);
    const volume dst = {PLANE_OF(copy, dst), .z = copy->dst_z, .rows = copy->dst_rows};
    const volume src = {PLANE_OF(copy, src), .z = copy->src_z, .rows = copy->src_rows};
    const sim_transfer shape = {
        .row_bytes = copy->row_bytes, .rows = copy->rows, .slices = copy->slices};
    return copy_box(&dst, &src, shape, ANY_PITCHES, stream, form);
}

static drv_result fill_2d(drv_address dst, size_t pitch, unsigned char value, size_t row_bytes,
                          size_t rows, drv_stream stream, call_form form) {
    REQUIRE(rows <= 1 || (pitch >= row_bytes && pitch <= MAX_PITCH));
    const sim_transfer transfer = {.dst = {.address = dst, .pitch = pitch},
                                   .row_bytes = row_bytes,
                                   .rows = rows,
                                   .slices = 1,
                                   .pattern = {value},
                                   .pattern_size = 1};
    return fill_submit(transfer, stream, form);
}

drv_result cuMemcpy2D_v2(const drv_copy_2d *copy) {
    ENTER(cuMemcpy2D_v2);
    return copy_2d(copy, DRIVER_PITCHES, NULL, BLOCKING);
}

drv_result cuMemcpy2DUnaligned_v2(const drv_copy_2d *copy) {
    ENTER(cuMemcpy2DUnaligned_v2);
    return copy_2d(copy, ANY_PITCHES, NULL, BLOCKING);
}

drv_result cuMemcpy2DAsync_v2(const drv_copy_2d *copy, drv_stream stream) {
    ENTER(cuMemcpy2DAsync_v2);
    return copy_2d(copy, DRIVER_PITCHES, stream, ASYNC);
}

drv_result cuMemcpy3D_v2(const drv_copy_3d *copy) {
    ENTER(cuMemcpy3D_v2);
    return copy_3d(copy, NULL, BLOCKING);
}

drv_result cuMemcpy3DAsync_v2(const drv_copy_3d *copy, drv_stream stream) {
    ENTER(cuMemcpy3DAsync_v2);
    return copy_3d(copy, stream, ASYNC);
}

drv_result cuMemsetD2D8_v2(drv_address dst, size_t pitch, unsigned char value, size_t row_bytes,
                           size_t rows) {
    ENTER(cuMemsetD2D8_v2);
    return fill_2d(dst, pitch, value, row_bytes, rows, NULL, BLOCKING);
}

drv_result cuMemsetD2D8Async(drv_address dst, size_t pitch, unsigned char value, size_t row_bytes,
                             size_t rows, drv_stream stream) {
    ENTER(cuMemsetD2D8Async);
    return fill_2d(dst, pitch, value, row_bytes, rows, stream, ASYNC);
}
