/* A 2D array that gains rows, from the host or under a running kernel. Rows lie one after another
 * and never move. Part of <cairn.h>; the rules of order are in container.h. Lengths and offsets
 * are in elements. Calls behave as those of the same name on a vector. */
#ifndef CAIRN_ROWS_H
#define CAIRN_ROWS_H

#include "container.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cairn_rows_st *cairn_rows;

/* In place of a row length: each row has its own. */
#define CAIRN_JAGGED ((size_t)0)

CAIRN_API cairn_status cairn_rows_create(cairn_rows *rows, size_t element_size, size_t row_length,
                                         int device, const cairn_container_options *options);
CAIRN_API cairn_status cairn_rows_destroy(cairn_rows rows, cairn_stream stream);

CAIRN_API cairn_status cairn_rows_get_view(cairn_rows rows, cairn_rows_view *view,
                                           cairn_stream stream);
CAIRN_API cairn_status cairn_rows_get_span(cairn_rows rows, cairn_rows_span *span,
                                           cairn_stream stream);

/* Adds `count` rows, whose elements lie one after another at `src`. `lengths` is NULL for equal
 * rows; for jagged ones it is host memory, and is read at once. More than 8,192 of those wait for
 * the stream. */
CAIRN_API cairn_status cairn_rows_append(cairn_rows rows, const void *src, const size_t *lengths,
                                         size_t count, cairn_stream stream);

/* The same, but the elements are not set: a kernel or a copy is to write them. */
CAIRN_API cairn_status cairn_rows_append_blank(cairn_rows rows, const size_t *lengths, size_t count,
                                               cairn_stream stream);

/* Keeps the first `count` rows. For jagged rows it waits for the stream, unless the cut is among
 * the last 65,536 that were added and no view has been taken. */
CAIRN_API cairn_status cairn_rows_truncate(cairn_rows rows, size_t count, cairn_stream stream);
CAIRN_API cairn_status cairn_rows_clear(cairn_rows rows, cairn_stream stream);

/* Maps memory for `count` rows in all, which if jagged have that many `elements` together. */
CAIRN_API cairn_status cairn_rows_reserve(cairn_rows rows, size_t count, size_t elements,
                                          cairn_stream stream);
CAIRN_API cairn_status cairn_rows_trim(cairn_rows rows, cairn_stream stream);

/* Copies the elements of `count` rows, one after another, to memory of any kind. */
CAIRN_API cairn_status cairn_rows_read(cairn_rows rows, void *dst, size_t first, size_t count,
                                       cairn_stream stream);

/* Gives, in host memory, where each of `count` rows starts and where the last one ends. */
CAIRN_API cairn_status cairn_rows_read_offsets(cairn_rows rows, size_t *offsets, size_t first,
                                               size_t count, cairn_stream stream);

CAIRN_API cairn_status cairn_rows_get_stats(cairn_rows rows, cairn_container_stats *stats,
                                            cairn_stream stream);
CAIRN_API cairn_status cairn_rows_check(cairn_rows rows, cairn_stream stream);

#ifdef __cplusplus
}
#endif

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define cairn_rows_destroy(rows, stream) cairn_rows_destroy(rows, cairn_unit_stream(stream))
#define cairn_rows_get_view(rows, view, stream)                                                    \
    cairn_rows_get_view(rows, view, cairn_unit_stream(stream))
#define cairn_rows_get_span(rows, span, stream)                                                    \
    cairn_rows_get_span(rows, span, cairn_unit_stream(stream))
#define cairn_rows_append(rows, src, lengths, count, stream)                                       \
    cairn_rows_append(rows, src, lengths, count, cairn_unit_stream(stream))
#define cairn_rows_append_blank(rows, lengths, count, stream)                                      \
    cairn_rows_append_blank(rows, lengths, count, cairn_unit_stream(stream))
#define cairn_rows_truncate(rows, count, stream)                                                   \
    cairn_rows_truncate(rows, count, cairn_unit_stream(stream))
#define cairn_rows_clear(rows, stream) cairn_rows_clear(rows, cairn_unit_stream(stream))
#define cairn_rows_reserve(rows, count, elements, stream)                                          \
    cairn_rows_reserve(rows, count, elements, cairn_unit_stream(stream))
#define cairn_rows_trim(rows, stream) cairn_rows_trim(rows, cairn_unit_stream(stream))
#define cairn_rows_read(rows, dst, first, count, stream)                                           \
    cairn_rows_read(rows, dst, first, count, cairn_unit_stream(stream))
#define cairn_rows_read_offsets(rows, offsets, first, count, stream)                               \
    cairn_rows_read_offsets(rows, offsets, first, count, cairn_unit_stream(stream))
#define cairn_rows_get_stats(rows, stats, stream)                                                  \
    cairn_rows_get_stats(rows, stats, cairn_unit_stream(stream))
#define cairn_rows_check(rows, stream) cairn_rows_check(rows, cairn_unit_stream(stream))
#endif

#endif
