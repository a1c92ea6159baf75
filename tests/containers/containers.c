#include "containers.h"

#include <stdlib.h>
#include <string.h>

void start_with(const char *memory) {
    setenv("CAIRN_SIM_MEMORY", memory, 1);
    start_gpu();
}

cairn_vector new_vector(size_t element_size, size_t limit, size_t small_size) {
    const cairn_container_options options = {.limit = limit, .small_size = small_size};
    cairn_vector vector = NULL;
    CHECK_OK(cairn_vector_create(&vector, element_size, CAIRN_CURRENT_DEVICE, &options));
    return vector;
}

cairn_rows new_rows(size_t element_size, size_t row_length, size_t limit) {
    const cairn_container_options options = {.limit = limit};
    cairn_rows rows = NULL;
    CHECK_OK(cairn_rows_create(&rows, element_size, row_length, CAIRN_CURRENT_DEVICE, &options));
    return rows;
}

cairn_arena new_arena(size_t limit) {
    const cairn_container_options options = {.limit = limit};
    cairn_arena arena = NULL;
    CHECK_OK(cairn_arena_create(&arena, CAIRN_CURRENT_DEVICE, &options));
    return arena;
}

/* The result starts as garbage, so that a field which is not set shows. */
#define DEFINE_GETTER(name, handle, result, call)                                                  \
    result name(cairn_##handle handle, cairn_stream stream) {                                      \
        result got;                                                                                \
        memset(&got, 0xff, sizeof got);                                                            \
        CHECK_OK(call(handle, &got, stream));                                                      \
        return got;                                                                                \
    }

DEFINE_GETTER(vector_view, vector, cairn_vector_view, cairn_vector_get_view)
DEFINE_GETTER(vector_span, vector, cairn_vector_span, cairn_vector_get_span)
DEFINE_GETTER(vector_stats, vector, cairn_container_stats, cairn_vector_get_stats)
DEFINE_GETTER(rows_view, rows, cairn_rows_view, cairn_rows_get_view)
DEFINE_GETTER(rows_span, rows, cairn_rows_span, cairn_rows_get_span)
DEFINE_GETTER(rows_stats, rows, cairn_container_stats, cairn_rows_get_stats)
DEFINE_GETTER(arena_view, arena, cairn_arena_view, cairn_arena_get_view)
DEFINE_GETTER(arena_mark, arena, size_t, cairn_arena_get_mark)
DEFINE_GETTER(arena_stats, arena, cairn_container_stats, cairn_arena_get_stats)

void end_vector(cairn_vector vector, cairn_stream stream) {
    CHECK_OK(cairn_vector_check(vector, stream));
    CHECK_OK(cairn_vector_destroy(vector, stream));
}

void end_rows(cairn_rows rows, cairn_stream stream) {
    CHECK_OK(cairn_rows_check(rows, stream));
    CHECK_OK(cairn_rows_destroy(rows, stream));
}

void end_arena(cairn_arena arena, cairn_stream stream) {
    CHECK_OK(cairn_arena_check(arena, stream));
    CHECK_OK(cairn_arena_destroy(arena, stream));
}

void check_vector_holds(cairn_vector vector, const void *elements, size_t size, size_t element_size,
                        cairn_stream stream) {
    CHECK_OK(cairn_vector_check(vector, stream));
    const cairn_vector_span span = vector_span(vector, stream);
    CHECK_EQ(span.size, size);
    CHECK(holds_bytes(span.data, elements, size * element_size, stream));
}

void *resized(void *ptr, size_t size, cairn_stream stream) {
    const cairn_pool pool = info_of(ptr).pool;
    CHECK_OK(cairn_realloc(&ptr, size, stream));
    CHECK(info_of(ptr).base == ptr && info_of(ptr).size == size && info_of(ptr).pool == pool);
    return ptr;
}

unsigned char *new_noise(size_t size, uint64_t seed) {
    unsigned char *bytes = malloc(size + sizeof seed);
    CHECK(bytes);
    for (size_t i = 0; i < size; i += sizeof seed) {
        const uint64_t word = next_random(&seed);
        memcpy(bytes + i, &word, sizeof word);
    }
    return bytes;
}

bool holds_bytes(const void *memory, const void *bytes, size_t size, cairn_stream stream) {
    if (size == 0) {
        return true;
    }
    void *found = malloc(size);
    CHECK(found);
    copy(found, memory, size, stream);
    finish(stream);
    const bool is_same = memcmp(found, bytes, size) == 0;
    free(found);
    return is_same;
}

void check_all_is_returned(void) {
    CHECK_OK(cairn_trim());
    CHECK_EQ(device_info(0).held_bytes, 0);
    CHECK_EQ(sim_counts().violations, 0);
    CHECK_EQ(sim_counts().registrations, 0);
    check_sim_is_empty();
}
