/* The hooks that copy. Each describes its copy in the 3D form. */
#include "preload/lookup.h"
#include "preload/stage.h"

enum {
    HOST = DRV_MEMORY_TYPE_HOST,
    DEVICE = DRV_MEMORY_TYPE_DEVICE,
    ANY = DRV_MEMORY_TYPE_UNIFIED
};

static bool stage_flat(int to, drv_address dst, int from, drv_address src, size_t size,
                       drv_stream stream, bool is_async) {
    const drv_copy_3d copy = {.src_type = from,
                              .src_host = (const void *)src,
                              .src_device = src,
                              .src_pitch = size,
                              .src_rows = 1,
                              .dst_type = to,
                              .dst_host = (void *)dst,
                              .dst_device = dst,
                              .dst_pitch = size,
                              .dst_rows = 1,
                              .row_bytes = size,
                              .rows = 1,
                              .slices = 1};
    return stage_copy(&copy, stream, is_async);
}

#define SIDE_OF(plane, s)                                                                          \
    .s##_x = (plane)->s##_x, .s##_y = (plane)->s##_y, .s##_type = (plane)->s##_type,               \
    .s##_host = (plane)->s##_host, .s##_device = (plane)->s##_device,                              \
    .s##_pitch = (plane)->s##_pitch, .s##_rows = (plane)->s##_y + (plane)->rows

static bool stage_2d(const drv_copy_2d *plane, drv_stream stream, bool is_async) {
    return plane && stage_copy(&(drv_copy_3d){SIDE_OF(plane, src), SIDE_OF(plane, dst),
                                              .row_bytes = plane->row_bytes, .rows = plane->rows,
                                              .slices = 1},
                               stream, is_async);
}

static bool stage_3d(const drv_copy_3d *copy, drv_stream stream, bool is_async) {
    return copy && stage_copy(copy, stream, is_async);
}

#define UNLESS(is_done, ...) ((is_done) ? DRV_SUCCESS : FORWARD(__VA_ARGS__))

#define BLOCKING_HOOKS(suffix, meant)                                                              \
    drv_result cuMemcpy##suffix(drv_address dst, drv_address src, size_t size) {                   \
        return UNLESS(stage_flat(ANY, dst, ANY, src, size, meant, false), cuMemcpy##suffix, dst,   \
                      src, size);                                                                  \
    }                                                                                              \
    drv_result cuMemcpyHtoD_v2##suffix(drv_address dst, const void *src, size_t size) {            \
        return UNLESS(stage_flat(DEVICE, dst, HOST, (uintptr_t)src, size, meant, false),           \
                      cuMemcpyHtoD_v2##suffix, dst, src, size);                                    \
    }                                                                                              \
    drv_result cuMemcpyDtoH_v2##suffix(void *dst, drv_address src, size_t size) {                  \
        return UNLESS(stage_flat(HOST, (uintptr_t)dst, DEVICE, src, size, meant, false),           \
                      cuMemcpyDtoH_v2##suffix, dst, src, size);                                    \
    }                                                                                              \
    drv_result cuMemcpy2D_v2##suffix(const drv_copy_2d *copy) {                                    \
        return UNLESS(stage_2d(copy, meant, false), cuMemcpy2D_v2##suffix, copy);                  \
    }                                                                                              \
    drv_result cuMemcpy2DUnaligned_v2##suffix(const drv_copy_2d *copy) {                           \
        return UNLESS(stage_2d(copy, meant, false), cuMemcpy2DUnaligned_v2##suffix, copy);         \
    }                                                                                              \
    drv_result cuMemcpy3D_v2##suffix(const drv_copy_3d *copy) {                                    \
        return UNLESS(stage_3d(copy, meant, false), cuMemcpy3D_v2##suffix, copy);                  \
    }

BLOCKING_HOOKS(, CAIRN_LEGACY_STREAM)
BLOCKING_HOOKS(_ptds, CAIRN_PER_THREAD_STREAM)

#define ASYNC_HOOKS(suffix, meant)                                                                 \
    drv_result cuMemcpyAsync##suffix(drv_address dst, drv_address src, size_t size,                \
                                     drv_stream stream) {                                          \
        return UNLESS(stage_flat(ANY, dst, ANY, src, size, meant, true), cuMemcpyAsync##suffix,    \
                      dst, src, size, stream);                                                     \
    }                                                                                              \
    drv_result cuMemcpyHtoDAsync_v2##suffix(drv_address dst, const void *src, size_t size,         \
                                            drv_stream stream) {                                   \
        return UNLESS(stage_flat(DEVICE, dst, HOST, (uintptr_t)src, size, meant, true),            \
                      cuMemcpyHtoDAsync_v2##suffix, dst, src, size, stream);                       \
    }                                                                                              \
    drv_result cuMemcpyDtoHAsync_v2##suffix(void *dst, drv_address src, size_t size,               \
                                            drv_stream stream) {                                   \
        return UNLESS(stage_flat(HOST, (uintptr_t)dst, DEVICE, src, size, meant, true),            \
                      cuMemcpyDtoHAsync_v2##suffix, dst, src, size, stream);                       \
    }                                                                                              \
    drv_result cuMemcpy2DAsync_v2##suffix(const drv_copy_2d *copy, drv_stream stream) {            \
        return UNLESS(stage_2d(copy, meant, true), cuMemcpy2DAsync_v2##suffix, copy, stream);      \
    }                                                                                              \
    drv_result cuMemcpy3DAsync_v2##suffix(const drv_copy_3d *copy, drv_stream stream) {            \
        return UNLESS(stage_3d(copy, meant, true), cuMemcpy3DAsync_v2##suffix, copy, stream);      \
    }

ASYNC_HOOKS(, stream)
ASYNC_HOOKS(_ptsz, per_thread(stream))
