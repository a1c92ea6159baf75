/* Heaps share a device, and CAIRN_LIMIT, with pools and with each other. */
#include "heaps.h"

#include <stdlib.h>

#define BUDGET (256 * MIB)
#define SLACK (SMALLEST_HEAP + GROUP) /* a heap's records, and a group that does not fit */

static void start_with_a_limit(void) {
    setenv("CAIRN_LIMIT", "256MiB", 1);
    start_device_of("2GiB");
}

static chain check_heap_grows_to(cairn_heap heap, size_t size) {
    const chain blocks = take_chain(heap, MIB, SIZE_MAX);
    CHECK_LE(size - SLACK, blocks.count * MIB);
    CHECK_LE(blocks.count * MIB, size);
    CHECK_LE(device_info(0).held_bytes, BUDGET);
    CHECK_EQ(heap_stats(heap).stalls, 0);
    CHECK_REFUSED(cairn_heap_status(heap), CAIRN_OUT_OF_MEMORY, "");
    return blocks;
}

static void check_idle_memory_is_taken_back(void) {
    const cairn_pool pool = default_pool(0);
    const cairn_stream stream = new_stream();
    const cairn_heap heap = new_heap(0, 0);
    void *kept = TAKE(pool, 64 * MIB, stream);
    stamp(kept, 64 * MIB, 7, stream);
    CHECK_OK(cairn_free(TAKE(pool, 150 * MIB, stream), stream));
    finish(stream);

    /* The closed gate is the running kernel, for which the service must not wait. */
    gate kernel;
    close_gate(&kernel, stream, PATIENT_MS);
    const chain blocks = take_chain(heap, MIB, 170);
    CHECK(open_gate(&kernel));
    CHECK_EQ(blocks.count, 170);
    CHECK(is_stamped(kept, 64 * MIB, 7, stream));
    check_pool(pool);

    free_chain(heap, blocks);
    CHECK_OK(cairn_heap_trim(heap));
    CHECK_OK(cairn_free(TAKE(pool, 150 * MIB, stream), stream));
    end_heap(heap);
}

static void idle_pool_memory_is_taken_back_at_the_limit(void) {
    start_with_a_limit();
    check_idle_memory_is_taken_back();
}

static void idle_pool_memory_is_taken_back_on_a_full_device(void) {
    start_device_of("256MiB");
    check_idle_memory_is_taken_back();
}

static void memory_freed_before_the_heap_was_made_is_taken_back(void) {
    start_with_a_limit();
    CHECK_OK(cairn_free(TAKE(default_pool(0), BUDGET, NULL), NULL));
    const cairn_heap heap = new_heap(0, 0);
    free_chain(heap, check_heap_grows_to(heap, BUDGET));
    end_heap(heap);
}

static void memory_that_queued_work_still_uses_is_not_taken(void) {
    start_with_a_limit();
    const cairn_stream stream = new_stream();
    const cairn_heap heap = new_heap(0, 0);
    void *block = TAKE(default_pool(0), 128 * MIB, stream);
    gate earlier_work;
    close_gate(&earlier_work, stream, PATIENT_MS);
    stamp(block, 128 * MIB, 7, stream);
    CHECK_OK(cairn_free(block, stream));

    const chain first = take_chain(heap, MIB, SIZE_MAX);
    CHECK(open_gate(&earlier_work));
    CHECK_LE(first.count, 128);
    finish(stream);
    free_chain(heap, first);
    free_chain(heap, check_heap_grows_to(heap, BUDGET));
    end_heap(heap);
}

static void a_refused_heap_grows_again_once_there_is_room(void) {
    start_with_a_limit();
    const cairn_heap heap = new_heap(0, 0);
    const cairn_heap other = fixed_heap(130 * MIB);
    const chain first = check_heap_grows_to(heap, BUDGET - 130 * MIB);
    CHECK_MESSAGE("limit");
    void *ptr = NULL;
    CHECK_REFUSED(cairn_alloc(&ptr, 16 * MIB, NULL), CAIRN_OUT_OF_MEMORY, "");
    end_heap(other);
    free_chain(heap, first);
    free_chain(heap, check_heap_grows_to(heap, BUDGET));
    end_heap(heap);
}

static void a_heap_can_take_the_whole_device(void) {
    start_device_of("256MiB");
    const cairn_heap heap = new_heap(0, 0);
    free_chain(heap, check_heap_grows_to(heap, BUDGET));
    end_heap(heap);
    check_nothing_is_held();
}

typedef struct rivals {
    cairn_heap heap;
    atomic_bool is_over;
} rivals;

static void grow_or_use_the_pool(int index, void *user) {
    rivals *both = user;
    if (index == 0) {
        for (int i = 0; i < 150; i++) {
            CHECK(cairn_heap_alloc(both->heap, MIB));
        }
        both->is_over = true;
        return;
    }
    const cairn_stream stream = new_stream();
    for (uint64_t seed = (uint64_t)index; !both->is_over;) {
        const size_t size = random_size(&seed, KIB, 4 * MIB);
        void *block = NULL;
        if (cairn_alloc(&block, size, stream) == CAIRN_OK) { /* the heap may have mapped ahead */
            CHECK(is_usable(block, size, stream));
            CHECK_OK(cairn_free(block, stream));
        }
    }
    end_stream(stream);
}

static void a_heap_grows_while_other_threads_use_the_pool(void) {
    start_with_a_limit();
    rivals both = {.heap = new_heap(0, 0)};
    CHECK_OK(cairn_free(TAKE(default_pool(0), 200 * MIB, NULL), NULL));
    run_threads(3, grow_or_use_the_pool, &both);
    check_live(both.heap, 150, 150 * MIB);
    check_pool_empties(default_pool(0));
    CHECK_OK(cairn_heap_destroy(both.heap));
}

static void with_few_addresses_it_takes_what_there_are(void) {
    start_device_of("1GiB");
    sim.limit_reservations(200 * MIB);
    cairn_heap heap;
    CHECK_REFUSED(cairn_heap_create(&heap, 0, &(cairn_heap_options){.limit = 512 * MIB}),
                  CAIRN_OUT_OF_MEMORY, "addresses");
    heap = new_heap(0, 0);
    const size_t groups = take_chain(heap, GROUP, SIZE_MAX).count;
    CHECK(100 * MIB <= groups * GROUP && groups * GROUP <= 200 * MIB);
    CHECK_REFUSED(cairn_heap_reserve(heap, 512 * MIB), CAIRN_OUT_OF_MEMORY, "addresses");
    void *block = NULL;
    CHECK_REFUSED(cairn_alloc(&block, 300 * MIB, NULL), CAIRN_OUT_OF_MEMORY, "addresses");
    CHECK_OK(cairn_heap_destroy(heap));
}

static void a_pool_that_a_heap_has_starved_says_so(void) {
    start_device_of("1GiB");
    const cairn_heap heap = new_heap(800 * MIB, 0);
    void *block = NULL;
    CHECK_REFUSED(cairn_alloc(&block, 300 * MIB, NULL), CAIRN_OUT_OF_MEMORY, "trim the heaps");
    end_heap(heap);
}

static void a_small_heap_is_not_blamed(void) {
    start_device_of("1GiB");
    const cairn_heap heap = new_heap(0, 0);
    drv_address most = 0;
    CHECK_GPU(gpu.memory_alloc(&most, device_free_bytes() - (8 * MIB)));
    void *block = NULL;
    CHECK_REFUSED(cairn_alloc(&block, 16 * MIB, NULL), CAIRN_OUT_OF_MEMORY, "outside cairn");
    CHECK_GPU(gpu.memory_free(most));
    end_heap(heap);
}

RUN_TESTS(TEST(idle_pool_memory_is_taken_back_at_the_limit),
          TEST(idle_pool_memory_is_taken_back_on_a_full_device),
          TEST(memory_freed_before_the_heap_was_made_is_taken_back),
          TEST(memory_that_queued_work_still_uses_is_not_taken),
          TEST(a_refused_heap_grows_again_once_there_is_room),
          TEST(a_heap_can_take_the_whole_device),
          TEST(a_heap_grows_while_other_threads_use_the_pool),
          TEST(with_few_addresses_it_takes_what_there_are),
          TEST(a_pool_that_a_heap_has_starved_says_so), TEST(a_small_heap_is_not_blamed))
