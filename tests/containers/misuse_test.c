/* Bad calls on containers are refused, name their cause, and change nothing. */
#include "containers.h"

#include <stdlib.h>

#define CHECK_BAD(call, words) CHECK_REFUSED(call, CAIRN_BAD_ARGUMENT, words)

static cairn_status create_with(size_t element_size, cairn_container_options options) {
    cairn_vector vector = (cairn_vector)&options;
    const cairn_status status = cairn_vector_create(&vector, element_size, 0, &options);
    CHECK(!vector);
    return status;
}

static void creating(void) {
    start_gpu();
    cairn_vector vector = NULL;
    cairn_rows rows = NULL;
    cairn_arena arena = NULL;
    const cairn_container_options small = {.small_size = 100};
    CHECK_BAD(cairn_vector_create(NULL, 1, 0, NULL), "NULL");
    CHECK_BAD(cairn_rows_create(NULL, 1, 1, 0, NULL), "NULL");
    CHECK_BAD(cairn_arena_create(NULL, 0, NULL), "NULL");
    CHECK_BAD(cairn_vector_create(&vector, 1, 5, NULL), "no device 5");
    CHECK_BAD(create_with(0, (cairn_container_options){0}), "element size");
    CHECK_BAD(create_with(100 * GIB, (cairn_container_options){0}), "one element");
    CHECK_BAD(create_with(8, (cairn_container_options){.limit = 7}), "limit");
    CHECK_BAD(create_with(8, (cairn_container_options){.limit = 8, .small_size = 16}), "limit");
    CHECK_BAD(create_with(8, (cairn_container_options){.small_size = 7}), "small_size");
    CHECK_BAD(create_with(8, (cairn_container_options){.small_size = SIZE_MAX}), "small_size");
    CHECK_BAD(create_with(8, (cairn_container_options){.reserved[5] = 1}), "reserved");
    CHECK_BAD(cairn_rows_create(&rows, 16, SIZE_MAX / 8, 0, NULL), "overflow");
    CHECK_BAD(cairn_rows_create(&rows, 0, 1, 0, NULL), "element size");
    CHECK_BAD(cairn_rows_create(&rows, 1, 1, 0, &small), "for vectors");
    CHECK_BAD(cairn_arena_create(&arena, 0, &small), "for vectors");
    check_all_is_returned();
}

static void handles(void) {
    start_gpu();
    size_t size = 0;
    const cairn_vector vector = new_vector(1, 0, 0);
    void *foreign = calloc(1, KIB);
    CHECK_BAD(cairn_vector_get_size(NULL, &size, NULL), "NULL");
    CHECK_BAD(cairn_vector_get_size(foreign, &size, NULL), "no vector");
    CHECK_BAD(cairn_arena_reset((cairn_arena)vector, NULL), "no arena");
    end_vector(vector, NULL);
    const cairn_vector next = new_vector(1, 0, 0);
    CHECK_BAD(cairn_vector_clear(vector, NULL), "destroyed");
    CHECK_BAD(cairn_vector_destroy(vector, NULL), "destroyed");
    CHECK_OK(cairn_vector_destroy(NULL, NULL));
    end_vector(next, NULL);
    free(foreign);
    check_all_is_returned();
}

static void calls_on_a_vector(void) {
    start_gpu();
    const cairn_vector vector = new_vector(2, 0, 0);
    char bytes[8];
    CHECK_OK(cairn_vector_append(vector, "abcdef", 3, NULL));
    void *freed = TAKE(default_pool(0), 8, NULL);
    CHECK_OK(cairn_free(freed, NULL));
    CHECK_BAD(cairn_vector_append(vector, freed, 1, NULL), "freed");
    CHECK_BAD(cairn_vector_write(vector, 0, freed, 1, NULL), "cairn_vector_write: `src`");
    CHECK_BAD(cairn_vector_read(vector, freed, 0, 1, NULL), "cairn_vector_read: `dst`");
    CHECK_BAD(cairn_vector_append(vector, NULL, 1, NULL), "src");
    CHECK_BAD(cairn_vector_append(vector, bytes, SIZE_MAX - 1, NULL), "overflow");
    CHECK_BAD(cairn_vector_resize(vector, SIZE_MAX / 2 + 2, NULL), "overflow");
    CHECK_REFUSED(cairn_vector_resize(vector, 100 * GIB, NULL), CAIRN_OUT_OF_MEMORY, "the device");
    CHECK_BAD(cairn_vector_read(vector, bytes, 2, 2, NULL), "out of range");
    CHECK_BAD(cairn_vector_read(vector, bytes, 2, SIZE_MAX, NULL), "out of range");
    CHECK_BAD(cairn_vector_read(vector, NULL, 0, 1, NULL), "dst");
    CHECK_BAD(cairn_vector_write(vector, 4, bytes, 0, NULL), "out of range");
    CHECK_BAD(cairn_vector_get_view(vector, NULL, NULL), "NULL");
    CHECK_BAD(cairn_vector_get_span(vector, NULL, NULL), "NULL");
    CHECK_BAD(cairn_vector_get_size(vector, NULL, NULL), "NULL");
    CHECK_BAD(cairn_vector_get_stats(vector, NULL, NULL), "NULL");
    CHECK_OK(cairn_vector_read(vector, NULL, 3, 0, NULL));
    check_vector_holds(vector, "abcdef", 3, 2, NULL);
    end_vector(vector, NULL);
    check_all_is_returned();
}

static void calls_on_rows_and_arenas(void) {
    start_gpu();
    const cairn_rows equal = new_rows(1, 2, 0);
    const cairn_rows jagged = new_rows(1, CAIRN_JAGGED, 0);
    const cairn_arena arena = new_arena(0);
    size_t lengths[] = {SIZE_MAX, 2};
    void *ptr = NULL;
    CHECK_BAD(cairn_rows_append(equal, "ab", lengths + 1, 1, NULL), "lengths");
    CHECK_BAD(cairn_rows_append(jagged, "ab", NULL, 1, NULL), "lengths");
    CHECK_BAD(cairn_rows_append(jagged, NULL, lengths + 1, 1, NULL), "src");
    CHECK_BAD(cairn_rows_append_blank(jagged, lengths, 2, NULL), "overflow");
    CHECK_BAD(cairn_rows_truncate(jagged, 1, NULL), "out of range");
    CHECK_BAD(cairn_rows_read(equal, lengths, 0, 1, NULL), "out of range");
    CHECK_BAD(cairn_rows_read_offsets(jagged, lengths, 1, 0, NULL), "out of range");
    CHECK_REFUSED(cairn_rows_reserve(jagged, rows_stats(jagged, NULL).most_rows + 1, 0, NULL),
                  CAIRN_OUT_OF_MEMORY, "can count");
    CHECK(rows_span(equal, NULL).count == 0 && rows_span(jagged, NULL).count == 0);

    CHECK_BAD(cairn_arena_alloc(arena, NULL, 1, 0, NULL), "NULL");
    CHECK_BAD(cairn_arena_alloc(arena, &ptr, 1, 48, NULL), "alignment");
    CHECK_BAD(cairn_arena_alloc(arena, &ptr, 1, 4 * MIB, NULL), "alignment");
    CHECK_BAD(cairn_arena_alloc(arena, &ptr, SIZE_MAX, 0, NULL), "overflow");
    CHECK_OK(cairn_arena_alloc(arena, &ptr, 32, 0, NULL));
    CHECK_BAD(cairn_arena_rewind(arena, 1, NULL), "not a mark");
    CHECK_EQ(arena_mark(arena, NULL), 32);
    end_rows(equal, NULL);
    end_rows(jagged, NULL);
    end_arena(arena, NULL);
    check_all_is_returned();
}

static void mistakes_in_kernels_are_counted_and_reported_once(void) {
    start_gpu();
    const cairn_vector vector = new_vector(8, 0, 0);
    const cairn_rows rows = new_rows(1, 2, 0);
    const cairn_arena arena = new_arena(0);
    const int narrow = 1;
    size_t size = 1;
    CHECK(!cairn_vector_push(vector_view(vector, NULL), &narrow));
    CHECK_BAD(cairn_vector_get_size(vector, &size, NULL), "1 calls by kernels");
    CHECK(size == 0 && vector_span(vector, NULL).size == 0);
    CHECK_EQ(vector_stats(vector, NULL).bad_requests, 1);
    CHECK(!cairn_rows_add(rows_view(rows, NULL), 3, NULL));
    CHECK_BAD(cairn_rows_truncate(rows, 0, NULL), "row length");
    CHECK(!cairn_arena_take_aligned(arena_view(arena, NULL), 1, 0));
    CHECK(!cairn_arena_take_aligned(arena_view(arena, NULL), 1, 48));
    CHECK_BAD(cairn_arena_get_mark(arena, &size, NULL), "2 calls by kernels");

    CHECK(!cairn_arena_take(arena_view(arena, NULL), 0));
    CHECK(!cairn_vector_extend(vector_view(vector, NULL), 0, NULL));
    CHECK_EQ(arena_mark(arena, NULL) + vector_span(vector, NULL).size, 0);
    CHECK(!cairn_arena_take(arena_view(arena, NULL), SIZE_MAX));
    CHECK(!cairn_vector_extend(vector_view(vector, NULL), SIZE_MAX, NULL));
    CHECK(arena_stats(arena, NULL).failures == 1 && vector_stats(vector, NULL).failures == 1);
    end_vector(vector, NULL);
    end_rows(rows, NULL);
    end_arena(arena, NULL);
}

static void the_checker_notices_damage(void) {
    start_gpu();
    const cairn_rows rows = new_rows(1, CAIRN_JAGGED, 0);
    CHECK_OK(cairn_rows_append(rows, "abc", (size_t[]){1, 2}, 2, NULL));
    const cairn_rows_view view = rows_view(rows, NULL);
    finish(NULL);
    view.offsets[1] = 4;
    CHECK_BAD(cairn_rows_check(rows, NULL), "ends before it starts");
    CHECK_BAD(cairn_rows_truncate(rows, 1, NULL), "overwritten");
    view.offsets[1] = 1;
    view.range->most++;
    CHECK_BAD(cairn_rows_check(rows, NULL), "overwritten");
    view.range->most--;
    view.range->counter += CAIRN_REFUSING;
    CHECK_REFUSED(cairn_rows_trim(rows, NULL), CAIRN_BUSY, "still growing");
    view.range->counter -= CAIRN_REFUSING;
    end_rows(rows, NULL);
}

RUN_TESTS(TEST(creating), TEST(handles), TEST(calls_on_a_vector), TEST(calls_on_rows_and_arenas),
          TEST(mistakes_in_kernels_are_counted_and_reported_once), TEST(the_checker_notices_damage))
