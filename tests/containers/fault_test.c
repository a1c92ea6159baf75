/* Scenarios for the fault sweep, which afterwards checks that nothing leaked. A call that fails
 * must leave its container as it was. */
#include "../pool/fault_sweep.h"
#include "containers.h"

#include <string.h>

static const char text[] = "The quick brown fox jumps over the lazy dog";

/* Pinning for the first time makes many calls, which other sweeps fail. */
static cairn_stream start(void) {
    load_gpu();
    use_device(0);
    void *block = NULL;
    CHECK_OK(cairn_alloc_pinned(&block, 1));
    CHECK_OK(cairn_free(block, NULL));
    return new_stream();
}

/* A refusal leaves it there, to be destroyed later. */
#define DESTROY(call) CHECK(ATTEMPT(call) || (call) == CAIRN_OK)

static void growing_a_small_vector(void) {
    const cairn_stream stream = start();
    cairn_vector vector = NULL;
    const bool created =
        ATTEMPT(cairn_vector_create(&vector, 1, 0, &(cairn_container_options){.small_size = 8}));
    CHECK_EQ(created, vector != NULL);
    size_t size = 0;
    for (int round = 0; created && round < 2; round++) {
        size += ATTEMPT(cairn_vector_append(vector, text + size, 6, stream)) ? 6 : 0;
        check_vector_holds(vector, text, size, 1, stream);
    }
    DESTROY(cairn_vector_destroy(vector, stream));
}

static void resizing_a_vector(void) {
    const cairn_stream streams[] = {start(), new_stream()};
    const cairn_vector vector = new_vector(1, 0, 0);
    static const char zeros[sizeof text];
    CHECK_OK(cairn_vector_append(vector, text, sizeof text, NULL));
    CHECK_OK(cairn_vector_clear(vector, CAIRN_ANY_STREAM));
    finish(NULL);
    size_t size = 0;
    for (size_t i = 0; i < 4; i++) {
        size += ATTEMPT(cairn_vector_resize(vector, size + 5, streams[i % 2])) ? 5 : 0;
        check_vector_holds(vector, zeros, size, 1, streams[i % 2]);
    }
    DESTROY(cairn_vector_destroy(vector, CAIRN_ANY_STREAM));
}

static void sharing_a_vector(void) {
    const cairn_stream stream = start();
    const cairn_vector vector = new_vector(1, 0, 8);
    CHECK_OK(cairn_vector_append(vector, text, 4, stream));
    cairn_vector_view view;
    if (ATTEMPT(cairn_vector_get_view(vector, &view, stream))) {
        finish(stream);
        CHECK(cairn_vector_push(view, text + 4));
    } else {
        CHECK_OK(cairn_vector_append(vector, text + 4, 1, stream));
    }
    check_vector_holds(vector, text, 5, 1, stream);
    DESTROY(cairn_vector_destroy(vector, stream));
}

static void changing_a_shared_vector(void) {
    const cairn_stream stream = start();
    const cairn_vector vector = new_vector(1, 0, 0);
    const cairn_vector_view view = vector_view(vector, stream);
    size_t size = ATTEMPT(cairn_vector_append(vector, text, 10, stream)) ? 10 : 0;
    check_vector_holds(vector, text, size, 1, stream);
    ATTEMPT(cairn_vector_reserve(vector, 40 * MIB, stream));
    ATTEMPT(cairn_vector_trim(vector, stream));
    check_vector_holds(vector, text, size, 1, stream);
    size = ATTEMPT(cairn_vector_clear(vector, stream)) ? 0 : size;
    check_vector_holds(vector, text, size, 1, stream);
    CHECK(is_usable(cairn_vector_extend(view, 30 * MIB, NULL), 30 * MIB, stream));
    end_vector(vector, stream);
}

/* Here it is the service that meets the faults. */
static cairn_status push_in_a_kernel(cairn_vector vector, cairn_vector_view view, void **added) {
    *added = cairn_vector_extend(view, 5 * MIB, NULL);
    size_t size = 0;
    return cairn_vector_get_size(vector, &size, NULL);
}

static void growing_under_a_kernel(void) {
    start();
    const cairn_vector vector = new_vector(1, 0, 0);
    const cairn_vector_view view = vector_view(vector, NULL);
    void *added = NULL;
    ATTEMPT(push_in_a_kernel(vector, view, &added));
    CHECK(!added || is_usable(added, 5 * MIB, NULL));
    const cairn_container_stats stats = vector_stats(vector, NULL);
    CHECK(stats.failures == !added && stats.used_bytes == (added ? 5 * MIB : 0));
    CHECK(is_usable(cairn_vector_extend(view, 20 * MIB, NULL), 20 * MIB, NULL));
    end_vector(vector, NULL);
    ATTEMPT(cairn_trim());
}

/* More are destroyed than are kept, and the next may take over one that was half given back. */
static void reusing_what_short_vectors_leave(void) {
    start();
    cairn_vector vectors[17];
    for (size_t i = 0; i < COUNT_OF(vectors); i++) {
        vectors[i] = new_vector(1, 0, 0);
        CHECK_OK(cairn_vector_reserve(vectors[i], 1, NULL));
    }
    for (size_t i = 1; i < COUNT_OF(vectors); i++) {
        CHECK_OK(cairn_vector_destroy(vectors[i], CAIRN_ANY_STREAM));
    }
    DESTROY(cairn_vector_destroy(vectors[0], CAIRN_ANY_STREAM));
    const cairn_vector heir = new_vector(1, 0, 0);
    CHECK_OK(cairn_vector_append(heir, text, 4, NULL));
    check_vector_holds(heir, text, 4, 1, NULL);
    end_vector(heir, NULL);
}

static void building_jagged_rows(void) {
    const cairn_stream stream = start();
    cairn_rows rows = NULL;
    if (!ATTEMPT(cairn_rows_create(&rows, 1, CAIRN_JAGGED, 0, NULL))) {
        return;
    }
    size_t count = ATTEMPT(cairn_rows_append(rows, text, (size_t[]){3, 6}, 2, stream)) ? 2 : 0;
    count = count > 0 && ATTEMPT(cairn_rows_truncate(rows, 1, stream)) ? 1 : count;
    ATTEMPT(cairn_rows_check(rows, stream));
    CHECK_OK(cairn_rows_check(rows, stream));
    const cairn_rows_span span = rows_span(rows, stream);
    CHECK(span.count == count && holds_bytes(span.data, text, count > 0 ? 3 : 0, stream));
    DESTROY(cairn_rows_destroy(rows, stream));
}

static void using_an_arena_an_array_and_a_flag(void) {
    const cairn_stream stream = start();
    cairn_arena arena = NULL;
    void *ptr = NULL;
    if (ATTEMPT(cairn_arena_create(&arena, 0, NULL))) {
        const bool has_block = ATTEMPT(cairn_arena_alloc(arena, &ptr, 16, 0, stream));
        CHECK(has_block == (ptr != NULL) && arena_mark(arena, stream) == (has_block ? 16 : 0));
    }
    DESTROY(cairn_arena_destroy(arena, CAIRN_ANY_STREAM));
    cairn_array array;
    CHECK_EQ(ATTEMPT(cairn_array_alloc_2d(&array, 1, 4, 4, stream)), array.data != NULL);
    CHECK_OK(cairn_array_free(array, stream));
    cairn_flag flag;
    if (ATTEMPT(cairn_flag_create(&flag))) {
        ATTEMPT_FOR(CAIRN_NEVER_SET, cairn_flag_wait(flag, NULL, CAIRN_NO_TIME_LIMIT, stream));
    }
    DESTROY(cairn_flag_destroy(flag, stream));
}

static void uploading_once(void) {
    const cairn_stream stream = start();
    cairn_once once = {0};
    char table[] = "old";
    const void *ptr = NULL;
    const bool is_uploaded = ATTEMPT(cairn_once_get(&once, &ptr, table, sizeof table, stream));
    CHECK(is_uploaded ? holds_bytes(ptr, table, sizeof table, stream) : !ptr);
    strcpy(table, "new");
    DESTROY(cairn_once_refresh(&once));
    CHECK_OK(cairn_once_get(&once, &ptr, table, sizeof table, stream));
    CHECK(holds_bytes(ptr, table, sizeof table, stream));
    DESTROY(cairn_once_release(&once));
}

static void reallocate(cairn_kind kind) {
    const cairn_stream stream = start();
    const cairn_pool pool = new_pool_with((cairn_pool_options){.kind = kind});
    const size_t sizes[] = {8000, 3 * MIB, 7 * MIB, 100};
    void *block = TAKE(pool, 1000, stream);
    size_t size = 1000;
    stamp(block, 100, 1, stream);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        CHECK_OK(cairn_mark_used(block, NULL));
        size = ATTEMPT(cairn_realloc(&block, sizes[i], stream)) ? sizes[i] : size;
        check_pool(pool);
        CHECK(info_of(block).size == size && is_stamped(block, 100, 1, stream));
        CHECK(stats_of(pool).live_bytes == size && stats_of(pool).live_blocks == 1);
    }
    CHECK_OK(cairn_free(block, stream));
    end_pool(pool);
}

static void reallocating_device_memory(void) {
    reallocate(CAIRN_KIND_DEVICE);
}

static void reallocating_managed_memory(void) {
    reallocate(CAIRN_KIND_MANAGED);
}

SWEEP(growing_a_small_vector)
SWEEP(resizing_a_vector)
SWEEP(sharing_a_vector)
SWEEP(changing_a_shared_vector)
SWEEP(growing_under_a_kernel)
SWEEP(reusing_what_short_vectors_leave)
SWEEP(building_jagged_rows)
SWEEP(using_an_arena_an_array_and_a_flag)
SWEEP(uploading_once)
SWEEP(reallocating_device_memory)
SWEEP(reallocating_managed_memory)

RUN_TESTS(TEST(faults_while_growing_a_small_vector), TEST(faults_while_resizing_a_vector),
          TEST(faults_while_sharing_a_vector), TEST(faults_while_changing_a_shared_vector),
          TEST(faults_while_growing_under_a_kernel),
          TEST(faults_while_reusing_what_short_vectors_leave),
          TEST(faults_while_building_jagged_rows),
          TEST(faults_while_using_an_arena_an_array_and_a_flag), TEST(faults_while_uploading_once),
          TEST(faults_while_reallocating_device_memory),
          TEST(faults_while_reallocating_managed_memory))
