/* Pitched arrays. Slices follow one another with no gap, so every copy is one of rows. */
#include "base/error.h"
#include "base/size.h"
#include "containers/aside.h"

static cairn_status allocate(const char *function, cairn_array *out, cairn_array array,
                             cairn_stream stream) {
    if (!out) {
        return FAIL(CAIRN_BAD_ARGUMENT, "%s: `array` is NULL", function);
    }
    *out = (cairn_array){0};
    if (array.element_size == 0) {
        return FAIL(CAIRN_BAD_ARGUMENT, "%s: the element size is 0", function);
    }
    context *ctx = NULL;
    TRY(aside_find_context(stream, &ctx));
    const size_t alignment = driver.facts[ctx->device].texture_alignment;
    size_t row_bytes = 0;
    size_t rows = 0;
    size_t bytes = 0;
    if (__builtin_mul_overflow(array.width, array.element_size, &row_bytes) ||
        row_bytes > PTRDIFF_MAX || __builtin_mul_overflow(array.height, array.depth, &rows) ||
        __builtin_mul_overflow(round_up(row_bytes, alignment), rows, &bytes)) {
        return FAIL(CAIRN_BAD_ARGUMENT, "%s: %zu by %zu by %zu elements of %zu bytes overflow",
                    function, array.width, array.height, array.depth, array.element_size);
    }
    array.pitch = round_up(row_bytes, alignment);
    TRY(cairn_alloc_aligned(&array.data, bytes, alignment, stream));
    *out = array;
    return CAIRN_OK;
}

cairn_status cairn_array_alloc_2d(cairn_array *array, size_t element_size, size_t width,
                                  size_t height, cairn_stream stream) {
    const cairn_array form = {
        .element_size = element_size, .width = width, .height = height, .depth = 1};
    return allocate(__func__, array, form, stream);
}

cairn_status cairn_array_alloc_3d(cairn_array *array, size_t element_size, size_t width,
                                  size_t height, size_t depth, cairn_stream stream) {
    const cairn_array form = {
        .element_size = element_size, .width = width, .height = height, .depth = depth};
    return allocate(__func__, array, form, stream);
}

cairn_status cairn_array_free(cairn_array array, cairn_stream stream) {
    return cairn_free(array.data, stream);
}

static size_t row_bytes_of(cairn_array array) {
    return array.width * array.element_size;
}

cairn_status cairn_array_write(cairn_array array, const void *src, cairn_stream stream) {
    return cairn_copy_2d(array.data, array.pitch, src, row_bytes_of(array), row_bytes_of(array),
                         array.height * array.depth, stream);
}

cairn_status cairn_array_read(cairn_array array, void *dst, cairn_stream stream) {
    return cairn_copy_2d(dst, row_bytes_of(array), array.data, array.pitch, row_bytes_of(array),
                         array.height * array.depth, stream);
}

cairn_status cairn_array_write_rows(cairn_array array, const void *const *src_rows,
                                    cairn_stream stream) {
    return cairn_copy_from_rows(array.data, array.pitch, src_rows, row_bytes_of(array),
                                array.height * array.depth, stream);
}

cairn_status cairn_array_read_rows(cairn_array array, void *const *dst_rows, cairn_stream stream) {
    return cairn_copy_to_rows(dst_rows, array.data, array.pitch, row_bytes_of(array),
                              array.height * array.depth, stream);
}
