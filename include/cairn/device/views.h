/* What kernels take, by value, to reach a container. For host and device code alike. Programs may
 * read the fields, except those of a type that is only declared. */
#ifndef CAIRN_DEVICE_VIEWS_H
#define CAIRN_DEVICE_VIEWS_H

#ifndef __CUDACC_RTC__
#include <stddef.h>
#endif

/* A view lets kernels grow its container. It stays the same for the container's life, so captured
 * graphs may hold it. A span is what the container held at one moment, for indexing only. */

typedef struct cairn_vector_view {
    void *data;
    size_t element_size;
    struct cairn_range *range;
} cairn_vector_view;

typedef struct cairn_vector_span {
    void *data;
    size_t size; /* in elements */
} cairn_vector_span;

typedef struct cairn_rows_view {
    void *data;
    size_t *offsets;
    size_t row_length;
    unsigned int element_size;
    unsigned int row_bits; /* cairn's own */
    struct cairn_range *range;
} cairn_rows_view;

typedef struct cairn_rows_span {
    void *data;            /* the rows, one after another */
    const size_t *offsets; /* of jagged rows, as in CSR: count + 1, in elements. Else NULL */
    size_t count;
    size_t row_length; /* of equal rows, in elements. Else 0 */
    size_t element_size;
} cairn_rows_span;

typedef struct cairn_arena_view {
    void *data;
    struct cairn_range *range;
} cairn_arena_view;

/* These two are their own views. */

typedef struct cairn_array {
    void *data;
    size_t pitch; /* bytes from one row to the next; a slice is `height` rows */
    size_t element_size;
    size_t width; /* in elements */
    size_t height;
    size_t depth;
} cairn_array;

typedef struct cairn_flag {
    struct cairn_flag_word *word; /* in host memory */
} cairn_flag;

#endif
