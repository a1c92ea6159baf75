/* What kernels call on containers. Part of <cairn/device.h>.
 *
 * Any thread may grow a container at any time, in divergent code and in concurrent kernels. What a
 * thread adds is ordinary device memory: another may read it in a later kernel, or once the two
 * have synchronised. A call that finds no memory adds nothing, and is counted for the host.
 * Indices are not checked. */
#ifndef CAIRN_DEVICE_CONTAINERS_H
#define CAIRN_DEVICE_CONTAINERS_H

#include "range.h"
#include "store.h"
#include "views.h"

/* ---- Vectors ---- */

CAIRN_INLINE void *cairn_vector_at(cairn_vector_view vector, size_t index) {
    return (char *)vector.data + (index * vector.element_size);
}

/* Means nothing while pushes are under way. */
CAIRN_INLINE size_t cairn_vector_size(cairn_vector_view vector) {
    return cairn_claimed(vector.range);
}

/* Adds `count` adjacent elements for the caller to write, and gives the first; `index`, unless it
 * is NULL, gets its index. NULL for a count of 0, or when memory is gone. */
CAIRN_INLINE void *cairn_vector_extend(cairn_vector_view vector, size_t count, size_t *index) {
    const cairn_u64 first = count > 0 ? cairn_range_claim(vector.range, count, 0) : CAIRN_REFUSING;
    if (first == CAIRN_REFUSING) {
        return 0;
    }
    if (index) {
        *index = first;
    }
    return cairn_vector_at(vector, first);
}

CAIRN_INLINE bool cairn_push_elements(cairn_vector_view vector, const void *elements, size_t count,
                                      size_t size, size_t alignment) {
    if (size != vector.element_size) {
        cairn_count_mistake(vector.range);
        return false;
    }
    const cairn_u64 first = count > 0 ? cairn_range_claim(vector.range, count, 0) : 0;
    if (first == CAIRN_REFUSING) {
        return false;
    }
    cairn_store_pushed((char *)vector.data + (first * size), (const char *)elements, count * size,
                       alignment);
    return true;
}

/* Adds copies of `count` elements, adjacent and in order: all, and gives true, or none. `elements`
 * is a typed pointer; a type of another size than the vector's elements is refused and counted. */
#define cairn_vector_push_many(vector, elements, count)                                            \
    cairn_push_elements(vector, elements, count, sizeof *(elements), __alignof__(*(elements)))

#define cairn_vector_push(vector, element) cairn_vector_push_many(vector, element, 1)

/* ---- Rows ---- */

/* The rows that there are now. Means nothing while rows are being added. */
CAIRN_INLINE cairn_rows_span cairn_rows_span_of(cairn_rows_view rows) {
    const cairn_u64 claimed = cairn_claimed(rows.range);
    const cairn_rows_span span = {rows.data, rows.offsets,
                                  rows.offsets ? cairn_rows_in(claimed, rows.row_bits) : claimed,
                                  rows.row_length, rows.element_size};
    return span;
}

CAIRN_INLINE void *cairn_row(cairn_rows_span rows, size_t row) {
    const size_t first = rows.offsets ? rows.offsets[row] : row * rows.row_length;
    return (char *)rows.data + (first * rows.element_size);
}

CAIRN_INLINE size_t cairn_row_length(cairn_rows_span rows, size_t row) {
    return rows.offsets ? rows.offsets[row + 1] - rows.offsets[row] : rows.row_length;
}

/* Adds a row of `length` elements for the caller to write, and gives it; `index`, unless it is
 * NULL, gets its index. NULL when memory is gone, or if rows are equal and of another length. A
 * jagged row may be empty. Its start in `offsets` is written by whoever added the row before. */
CAIRN_INLINE void *cairn_rows_add(cairn_rows_view rows, size_t length, size_t *index) {
    if (!rows.offsets && length != rows.row_length) {
        cairn_count_mistake(rows.range);
        return 0;
    }
    const cairn_u64 start = cairn_range_claim(rows.range, rows.offsets ? length : 1, rows.row_bits);
    if (start == CAIRN_REFUSING) {
        return 0;
    }
    const size_t row = rows.offsets ? cairn_rows_in(start, rows.row_bits) : start;
    const size_t first = rows.offsets ? start >> rows.row_bits : start * length;
    if (rows.offsets) {
        rows.offsets[row + 1] = first + length;
    }
    if (index) {
        *index = row;
    }
    return (char *)rows.data + (first * rows.element_size);
}

/* ---- Pitched arrays ---- */

/* In a 2D array, `z` is 0. */
CAIRN_INLINE void *cairn_array_row(cairn_array array, size_t y, size_t z) {
    return (char *)array.data + (((z * array.height) + y) * array.pitch);
}

CAIRN_INLINE void *cairn_array_at(cairn_array array, size_t x, size_t y, size_t z) {
    return (char *)cairn_array_row(array, y, z) + (x * array.element_size);
}

/* ---- Arenas ---- */

#define CAIRN_ARENA_UNIT 16U
#define CAIRN_ARENA_LARGEST_ALIGNMENT (1U << 21)

/* `alignment` is a power of two, up to 2 MiB. One above 16 costs that many bytes more, less 16. */
CAIRN_INLINE void *cairn_arena_take_aligned(cairn_arena_view arena, size_t size, size_t alignment) {
    if (alignment - 1 >= CAIRN_ARENA_LARGEST_ALIGNMENT || (alignment & (alignment - 1)) != 0) {
        cairn_count_mistake(arena.range);
        return 0;
    }
    const cairn_u64 slack = (alignment - 1) / CAIRN_ARENA_UNIT;
    const cairn_u64 units = ((size - 1) / CAIRN_ARENA_UNIT) + 1 + slack;
    const cairn_u64 first = size > 0 ? cairn_range_claim(arena.range, units, 0) : CAIRN_REFUSING;
    if (first == CAIRN_REFUSING) {
        return 0;
    }
    // NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): a view always has data
    return (char *)arena.data + (((first + slack) & ~slack) * CAIRN_ARENA_UNIT);
}

/* 16-byte aligned and not cleared. NULL for size 0, or when memory is gone. */
CAIRN_INLINE void *cairn_arena_take(cairn_arena_view arena, size_t size) {
    return cairn_arena_take_aligned(arena, size, CAIRN_ARENA_UNIT);
}

/* ---- Flags ---- */

typedef struct cairn_flag_word {
    cairn_u64 value;
} cairn_flag_word;

/* `value` is not 0. A host that sees it also sees what this thread wrote before, and what the
 * threads that it has synchronised with did. */
CAIRN_INLINE void cairn_flag_set(cairn_flag flag, cairn_u64 value) {
    cairn_fence_for_host();
    cairn_store_to_host(&flag.word->value, value);
}

/* The last of `callers` threads to call this sets the flag, for all of them. To say that a whole
 * grid is done, one thread of each block calls it after __syncthreads. `arrivals` is a word of
 * device memory, such as a __device__ variable, that is 0 before, and is left so. */
CAIRN_INLINE void cairn_flag_arrive(cairn_flag flag, cairn_u64 value, unsigned int *arrivals,
                                    unsigned int callers) {
    if (callers > 1) {
        cairn_fence();
        if (cairn_add(arrivals, 1) != callers - 1) {
            return;
        }
        cairn_store(arrivals, 0);
    }
    cairn_flag_set(flag, value);
}

#endif
