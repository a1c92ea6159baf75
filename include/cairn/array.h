/* Pitched 2D and 3D arrays. Part of <cairn.h>.
 *
 * An array is one block of the pool, allocated and freed in stream order as by cairn_alloc and
 * cairn_free. Every row is aligned for the start of a texture. */
#ifndef CAIRN_ARRAY_H
#define CAIRN_ARRAY_H

#include "base.h"
#include "device/views.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Not cleared. With an extent of 0, `data` is NULL. On failure *array is all zeros. */
CAIRN_API cairn_status cairn_array_alloc_2d(cairn_array *array, size_t element_size, size_t width,
                                            size_t height, cairn_stream stream);
CAIRN_API cairn_status cairn_array_alloc_3d(cairn_array *array, size_t element_size, size_t width,
                                            size_t height, size_t depth, cairn_stream stream);

/* A zeroed array is fine. */
CAIRN_API cairn_status cairn_array_free(cairn_array array, cairn_stream stream);

/* Copy the whole array, as cairn_copy does, from and to a flat one with no padding. */
CAIRN_API cairn_status cairn_array_write(cairn_array array, const void *src, cairn_stream stream);
CAIRN_API cairn_status cairn_array_read(cairn_array array, void *dst, cairn_stream stream);

/* The same with `height` row pointers for each slice in turn, as cairn_copy_from_rows takes. */
CAIRN_API cairn_status cairn_array_write_rows(cairn_array array, const void *const *src_rows,
                                              cairn_stream stream);
CAIRN_API cairn_status cairn_array_read_rows(cairn_array array, void *const *dst_rows,
                                             cairn_stream stream);

#ifdef __cplusplus
}
#endif

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define cairn_array_alloc_2d(array, element_size, width, height, stream)                           \
    cairn_array_alloc_2d(array, element_size, width, height, cairn_unit_stream(stream))
#define cairn_array_alloc_3d(array, element_size, width, height, depth, stream)                    \
    cairn_array_alloc_3d(array, element_size, width, height, depth, cairn_unit_stream(stream))
#define cairn_array_free(array, stream) cairn_array_free(array, cairn_unit_stream(stream))
#define cairn_array_write(array, src, stream)                                                      \
    cairn_array_write(array, src, cairn_unit_stream(stream))
#define cairn_array_read(array, dst, stream) cairn_array_read(array, dst, cairn_unit_stream(stream))
#define cairn_array_write_rows(array, src_rows, stream)                                            \
    cairn_array_write_rows(array, src_rows, cairn_unit_stream(stream))
#define cairn_array_read_rows(array, dst_rows, stream)                                             \
    cairn_array_read_rows(array, dst_rows, cairn_unit_stream(stream))
#endif

#endif
