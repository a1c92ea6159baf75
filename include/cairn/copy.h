/* Copies and fills, between any two kinds of memory, cairn's or not. Part of <cairn.h>.
 *
 * Each runs after the work already queued on `stream`, or with CAIRN_ANY_STREAM after all of the
 * device's work, and is complete when it returns. The _async forms may return sooner, with the rest
 * queued on `stream`; but they too are done with pageable memory on return, for which they wait for
 * the stream. In a capture, only _async forms that touch no pageable memory are allowed; the others
 * give CAIRN_UNSUPPORTED and leave the capture valid.
 *
 * Source and destination must not overlap. A copy of no bytes does nothing. A pitch smaller than
 * its row, a size that overflows, or a range that leaves one of cairn's blocks or lies in a freed
 * one, is refused with CAIRN_BAD_ARGUMENT before any byte moves. */
#ifndef CAIRN_COPY_H
#define CAIRN_COPY_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

CAIRN_API cairn_status cairn_copy(void *dst, const void *src, size_t size, cairn_stream stream);
CAIRN_API cairn_status cairn_copy_async(void *dst, const void *src, size_t size,
                                        cairn_stream stream);

/* A pitch is the bytes from the start of one row to the next. Padding is never written. */
CAIRN_API cairn_status cairn_copy_2d(void *dst, size_t dst_pitch, const void *src, size_t src_pitch,
                                     size_t row_bytes, size_t rows, cairn_stream stream);
CAIRN_API cairn_status cairn_copy_2d_async(void *dst, size_t dst_pitch, const void *src,
                                           size_t src_pitch, size_t row_bytes, size_t rows,
                                           cairn_stream stream);

/* A slice pitch is the bytes from one slice of the whole volume to the next. To copy a box, point
 * `dst` and `src` at its first bytes. */
CAIRN_API cairn_status cairn_copy_3d(void *dst, size_t dst_pitch, size_t dst_slice_pitch,
                                     const void *src, size_t src_pitch, size_t src_slice_pitch,
                                     size_t row_bytes, size_t rows, size_t slices,
                                     cairn_stream stream);
CAIRN_API cairn_status cairn_copy_3d_async(void *dst, size_t dst_pitch, size_t dst_slice_pitch,
                                           const void *src, size_t src_pitch,
                                           size_t src_slice_pitch, size_t row_bytes, size_t rows,
                                           size_t slices, cairn_stream stream);

/* From and to rows that lie anywhere. The array of pointers is host memory, and is done with on
 * return; the rows may be of any kind. For `float **a`, pass `(const void *const *)a`. */
CAIRN_API cairn_status cairn_copy_from_rows(void *dst, size_t dst_pitch,
                                            const void *const *src_rows, size_t row_bytes,
                                            size_t rows, cairn_stream stream);
CAIRN_API cairn_status cairn_copy_to_rows(void *const *dst_rows, const void *src, size_t src_pitch,
                                          size_t row_bytes, size_t rows, cairn_stream stream);

/* As memset. */
CAIRN_API cairn_status cairn_fill(void *dst, int byte, size_t size, cairn_stream stream);
CAIRN_API cairn_status cairn_fill_async(void *dst, int byte, size_t size, cairn_stream stream);
CAIRN_API cairn_status cairn_fill_2d(void *dst, size_t pitch, int byte, size_t row_bytes,
                                     size_t rows, cairn_stream stream);
CAIRN_API cairn_status cairn_fill_2d_async(void *dst, size_t pitch, int byte, size_t row_bytes,
                                           size_t rows, cairn_stream stream);

#ifdef __cplusplus
}
#endif

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define cairn_copy(dst, src, size, stream) cairn_copy(dst, src, size, cairn_unit_stream(stream))
#define cairn_copy_async(dst, src, size, stream)                                                   \
    cairn_copy_async(dst, src, size, cairn_unit_stream(stream))
#define cairn_copy_2d(dst, dst_pitch, src, src_pitch, row_bytes, rows, stream)                     \
    cairn_copy_2d(dst, dst_pitch, src, src_pitch, row_bytes, rows, cairn_unit_stream(stream))
#define cairn_copy_2d_async(dst, dst_pitch, src, src_pitch, row_bytes, rows, stream)               \
    cairn_copy_2d_async(dst, dst_pitch, src, src_pitch, row_bytes, rows, cairn_unit_stream(stream))
#define cairn_copy_3d(dst, dst_pitch, dst_slice_pitch, src, src_pitch, src_slice_pitch, row_bytes, \
                      rows, slices, stream)                                                        \
    cairn_copy_3d(dst, dst_pitch, dst_slice_pitch, src, src_pitch, src_slice_pitch, row_bytes,     \
                  rows, slices, cairn_unit_stream(stream))
#define cairn_copy_3d_async(dst, dst_pitch, dst_slice_pitch, src, src_pitch, src_slice_pitch,      \
                            row_bytes, rows, slices, stream)                                       \
    cairn_copy_3d_async(dst, dst_pitch, dst_slice_pitch, src, src_pitch, src_slice_pitch,          \
                        row_bytes, rows, slices, cairn_unit_stream(stream))
#define cairn_copy_from_rows(dst, dst_pitch, src_rows, row_bytes, rows, stream)                    \
    cairn_copy_from_rows(dst, dst_pitch, src_rows, row_bytes, rows, cairn_unit_stream(stream))
#define cairn_copy_to_rows(dst_rows, src, src_pitch, row_bytes, rows, stream)                      \
    cairn_copy_to_rows(dst_rows, src, src_pitch, row_bytes, rows, cairn_unit_stream(stream))
#define cairn_fill(dst, byte, size, stream) cairn_fill(dst, byte, size, cairn_unit_stream(stream))
#define cairn_fill_async(dst, byte, size, stream)                                                  \
    cairn_fill_async(dst, byte, size, cairn_unit_stream(stream))
#define cairn_fill_2d(dst, pitch, byte, row_bytes, rows, stream)                                   \
    cairn_fill_2d(dst, pitch, byte, row_bytes, rows, cairn_unit_stream(stream))
#define cairn_fill_2d_async(dst, pitch, byte, row_bytes, rows, stream)                             \
    cairn_fill_2d_async(dst, pitch, byte, row_bytes, rows, cairn_unit_stream(stream))
#endif

#endif
