#include "copy/by_driver.h"

#include "base/error.h"

static drv_result move_row(const transfer *t, drv_stream stream) {
    const drv_address dst = (uintptr_t)t->dst.base;
    return t->is_fill ? driver.fill8_async(dst, t->byte, t->row_bytes, stream)
                      : driver.copy_async(dst, (uintptr_t)t->src.base, t->row_bytes, stream);
}

/* The 2D call may refuse a pitch that the driver did not choose, and the 3D one takes any. */
static drv_result move_box(const transfer *t, drv_stream stream) {
    if (t->is_fill) {
        return driver.fill_2d_async((uintptr_t)t->dst.base, t->dst.pitch, t->byte, t->row_bytes,
                                    t->rows, stream);
    }
    const drv_copy_3d box = {
        .src_type = DRV_MEMORY_TYPE_UNIFIED,
        .src_device = (uintptr_t)t->src.base,
        .src_pitch = t->src.pitch,
        .src_rows = t->slices > 1 ? t->src.slice_pitch / t->src.pitch : t->rows,
        .dst_type = DRV_MEMORY_TYPE_UNIFIED,
        .dst_device = (uintptr_t)t->dst.base,
        .dst_pitch = t->dst.pitch,
        .dst_rows = t->slices > 1 ? t->dst.slice_pitch / t->dst.pitch : t->rows,
        .row_bytes = t->row_bytes,
        .rows = t->rows,
        .slices = t->slices,
    };
    return driver.copy_3d_async(&box, stream);
}

/* The driver counts a slice in rows. */
static bool has_whole_rows(const side *s, const transfer *t) {
    return s->slice_pitch % s->pitch == 0 && s->slice_pitch / s->pitch >= t->rows;
}

/* How many bytes of it one call can take. */
static size_t most_at_once(const transfer *t, size_t max_pitch) {
    if (t->rows == 1 || t->dst.pitch > max_pitch || t->src.pitch > max_pitch) {
        return t->row_bytes;
    }
    const bool takes_slices =
        !t->is_fill && has_whole_rows(&t->dst, t) && has_whole_rows(&t->src, t);
    return takes_slices ? transfer_size(t) : t->row_bytes * t->rows;
}

drv_result driver_move(const transfer *t, drv_stream stream, int device) {
    if (transfer_is_flat(t)) {
        return move_row(t, stream);
    }
    const size_t most = most_at_once(t, driver.facts[device].max_pitch);
    drv_result result = DRV_SUCCESS;
    for (size_t offset = 0; offset < transfer_size(t) && result == DRV_SUCCESS; offset += most) {
        const transfer part = transfer_part(t, offset, most);
        result = transfer_is_flat(&part) ? move_row(&part, stream) : move_box(&part, stream);
    }
    return result;
}

cairn_status driver_move_status(drv_result result) {
    if (result == DRV_INVALID_VALUE) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "the CUDA driver refused a copy or fill with CUDA_ERROR_INVALID_VALUE. A side "
                    "may run past the end of its allocation, be unmapped or read-only, or be out "
                    "of reach of the stream's device");
    }
    return driver_status(result, "copying memory");
}
