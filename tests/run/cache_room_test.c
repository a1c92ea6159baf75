/* The cache stays within its bounds, and gives way to whatever needs the room. */
#include "cache_fixture.h"

#include <pthread.h>
#include <stdlib.h>

static void the_cache_is_bounded_and_counts_as_free(void) {
    start();
    const size_t before = free_bytes();
    leave_idle(15 * MIB, 100);
    CHECK_EQ(depots[0].idle_weight, DEVICE / 16);
    CHECK_EQ(free_bytes(), before);
    leave_idle(DEVICE / 8, 1);
    CHECK_EQ(depots[0].idle_weight, DEVICE / 16);
    check_all();
}

static void the_cache_shrinks_as_the_device_fills(void) {
    start();
    leave_idle(16 * MIB, 16);
    create_block(DEVICE - GIB);
    CHECK_EQ(depots[0].idle, 128 * MIB);
    create_memory(512 * MIB);
    CHECK_EQ(depots[0].idle, 0);
    check_all();
}

static void the_cache_shrinks_for_another_devices_thread(void) {
    start();
    leave_idle(16 * MIB, 16);
    start_device(1);
    create_memory(DEVICE - (512 * MIB));
    CHECK_EQ(depots[0].idle, 0);
    check_all();
}

static void the_cache_shrinks_after_an_allocation_of_unknown_size(void) {
    start();
    leave_idle(16 * MIB, 16);
    drv_address unseen = 0;
    MUST(driver.memory_alloc(&unseen, DEVICE - (512 * MIB)));
    CHECK_EQ(depots[0].idle, 256 * MIB);
    create_managed(KIB);
    CHECK_EQ(depots[0].idle, 0);
    check_all();
}

static void a_copy_of_the_library_can_have_all_of_the_device(void) {
    start();
    for (cairn_backing backing = CAIRN_BACKING_VIRTUAL; backing <= CAIRN_BACKING_PLAIN; backing++) {
        cairn_pool pool = NULL;
        void *block = NULL;
        leave_idle(16 * MIB, 8);
        CHECK_EQ(cairn_pool_create(&pool, 0, &(cairn_pool_options){.backing = backing}), CAIRN_OK);
        CHECK_EQ(cairn_pool_alloc(pool, &block, DEVICE - (64 * MIB), 0, NULL), CAIRN_OK);
        CHECK_EQ(cairn_free(block, NULL), CAIRN_OK);
        CHECK_EQ(cairn_pool_destroy(pool), CAIRN_OK);
    }
    check_all();
}

static void a_copy_of_the_library_gets_room_on_the_device_that_it_asks_of(void) {
    start();
    leave_idle(16 * MIB, 8);
    drv_stream stream = create_stream(0);
    void *block = NULL;
    start_device(1);
    CHECK_EQ(cairn_alloc(&block, DEVICE - (64 * MIB), (cairn_stream)stream), CAIRN_OK);
    check_all();
}

static void a_vector_of_the_library_can_have_all_of_the_device(void) {
    start();
    cairn_vector vector = NULL;
    CHECK_EQ(cairn_vector_create(&vector, 1, 0, NULL), CAIRN_OK);
    leave_idle(16 * MIB, 8);
    CHECK_EQ(cairn_vector_reserve(vector, DEVICE - (64 * MIB), NULL), CAIRN_OK);
    CHECK_EQ(cairn_vector_destroy(vector, NULL), CAIRN_OK);
    CHECK(is_caching());
    check_all();
}

static void a_heap_of_the_library_can_have_all_of_the_device(void) {
    start();
    cairn_heap heap = {0};
    leave_idle(16 * MIB, 8);
    CHECK_EQ(cairn_heap_create(&heap, 0, &(cairn_heap_options){.size = DEVICE - (64 * MIB)}),
             CAIRN_OK);
    CHECK_EQ(cairn_heap_destroy(heap), CAIRN_OK);
    CHECK(is_caching());
    check_all();
}

/* There a heap takes its share of all that can be had. */
static void the_cache_outlives_a_heap_made_under_a_profiler(void) {
    setenv("NV_NSIGHT_INJECTION_PORT_BASE", "1", 1);
    start();
    cairn_heap heap = {0};
    leave_idle(16 * MIB, 8);
    CHECK_EQ(cairn_heap_create(&heap, 0, NULL), CAIRN_OK);
    CHECK_EQ(depots[0].idle, 0);
    CHECK(is_caching());
    CHECK_EQ(cairn_heap_destroy(heap), CAIRN_OK);
    check_all();
}

static void sizes_that_never_repeat_empty_the_cache(void) {
    start();
    leave_idle(MIB, 8);
    for (size_t i = 1; i <= 300; i++) {
        MUST(cu.memory_free(create_block(MIB + i)));
        if (i <= 200) {
            MUST(cu.memory_free(create_block(MIB)));
            CHECK_LE(8 * MIB, depots[0].idle);
        }
    }
    CHECK_EQ(depots[0].idle, 0);
    check_all();
}

static void a_loop_is_cached_again_after_sizes_that_never_repeat(void) {
    start();
    leave_idle(MIB, 1);
    uint64_t before = 0;
    for (size_t i = 1; i <= 300; i++) {
        MUST(cu.memory_free(create_block(MIB + i)));
        before = i == 200 ? cairn_sim_calls("cuMemAlloc_v2") : before;
        if (i > 100) {
            MUST(cu.memory_free(create_block(MIB)));
        }
    }
    CHECK_EQ(cairn_sim_calls("cuMemAlloc_v2") - before, 100);
    check_all();
}

static void *take_half(void *unused) {
    start_device(0);
    create_block(DEVICE / 2);
    return unused;
}

static void *open_late(void *held) {
    settle();
    open_gate(held);
    return NULL;
}

static void room_that_another_thread_is_making_can_be_had(void) {
    start();
    leave_idle(DEVICE / 16, 1);
    create_block((DEVICE / 2) - (DEVICE / 8));
    CHECK_EQ(depots[0].idle, DEVICE / 16);

    /* The other thread's allocation evicts the block, and that waits for the stream. */
    gate *held = close_gate(create_stream(DRV_STREAM_NON_BLOCKING));
    pthread_t threads[2];
    CHECK_EQ(pthread_create(&threads[0], NULL, take_half, NULL), 0);
    while (depots[0].idle > 0) {
        sched_yield();
    }
    CHECK_EQ(pthread_create(&threads[1], NULL, open_late, held), 0);
    create_block(DEVICE / 8);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    check_all();
}

static void all_of_the_device_can_be_had(void) {
    start();
    leave_idle(16 * MIB, 8);
    MUST(cu.memory_free(create_block(DEVICE)));
    leave_idle(16 * MIB, 8);
    MUST(cu.memory_release(create_memory(DEVICE)));

    leave_idle(16 * MIB, 8);
    cairn_sim_fail("cuMemAllocManaged", 0, DRV_OUT_OF_MEMORY, false);
    create_managed(KIB);
    CHECK_EQ(depots[0].idle, 0);

    MUST(cu.host_free(create_pinned(MIB)));
    CHECK_EQ(counts().pinned_bytes, 0);
    MUST(cu.host_free(create_pinned(MIB)));
    CHECK_EQ(depots[HOST_DEPOT].idle, MIB);
    cairn_sim_fail("cuMemHostAlloc", 0, DRV_OUT_OF_MEMORY, false);
    create_pinned(KIB);
    CHECK_EQ(counts().pinned_bytes, KIB);
    check_all();
}

static void the_limit_caps_each_device(void) {
    setenv("CAIRN_LIMIT", "64MiB", 1);
    start();
    drv_address block = 0;
    drv_memory memory = 0;
    size_t available = 0;
    size_t total = 0;
    const drv_memory_properties properties = memory_on(0);
    leave_idle(16 * MIB, 4);
    const drv_memory physical = create_memory(24 * MIB);
    create_block(30 * MIB);
    MUST(cu.memory_info(&available, &total));
    CHECK(available == 10 * MIB && total == 64 * MIB);
    CHECK_EQ(cu.memory_alloc(&block, 11 * MIB), DRV_OUT_OF_MEMORY);
    CHECK_EQ(cu.memory_create(&memory, 12 * MIB, &properties, 0), DRV_OUT_OF_MEMORY);
    MUST(cu.memory_release(physical));
    create_block(34 * MIB);
    start_device(1);
    create_block(64 * MIB);
    check_all();
}

enum { RIVALS = 3 };

static void *allocate_a_share(void *seed) {
    start_device(0);
    for (int i = 0; i < 2000; i++) {
        MUST(cu.memory_free(create_block((size_t)(2 + (rand_r(seed) % 3)) * MIB)));
    }
    return NULL;
}

static void no_thread_is_refused_for_what_another_caches(void) {
    setenv("CAIRN_LIMIT", "12MiB", 1);
    start();
    pthread_t threads[RIVALS];
    unsigned seeds[RIVALS] = {1, 2, 3};
    for (size_t i = 0; i < RIVALS; i++) {
        CHECK_EQ(pthread_create(&threads[i], NULL, allocate_a_share, &seeds[i]), 0);
    }
    for (size_t i = 0; i < RIVALS; i++) {
        pthread_join(threads[i], NULL);
    }
    CHECK_LE(depots[0].held, 12 * MIB);
    check_all();
}

static void *keep_caching(void *stop) {
    start_device(0);
    while (!atomic_load((atomic_bool *)stop)) {
        MUST(cu.memory_free(create_block(32 * MIB)));
    }
    return NULL;
}

static void the_room_that_the_library_asked_for_is_not_cached_again(void) {
    start();
    atomic_bool stop = false;
    pthread_t other;
    CHECK_EQ(pthread_create(&other, NULL, keep_caching, &stop), 0);
    for (int round = 0; round < 10; round++) {
        while (depots[0].held < 64 * MIB) {
            sched_yield();
        }
        void *block = NULL;
        CHECK_EQ(cairn_alloc(&block, DEVICE - (40 * MIB), NULL), CAIRN_OK);
        CHECK_EQ(cairn_free(block, NULL), CAIRN_OK);
        CHECK_EQ(cairn_trim(), CAIRN_OK);
    }
    stop = true;
    pthread_join(other, NULL);
    check_all();
}

RUN_TESTS(TEST(the_cache_is_bounded_and_counts_as_free),
          TEST(the_cache_shrinks_as_the_device_fills),
          TEST(the_cache_shrinks_for_another_devices_thread),
          TEST(the_cache_shrinks_after_an_allocation_of_unknown_size),
          TEST(a_copy_of_the_library_can_have_all_of_the_device),
          TEST(a_copy_of_the_library_gets_room_on_the_device_that_it_asks_of),
          TEST(a_vector_of_the_library_can_have_all_of_the_device),
          TEST(a_heap_of_the_library_can_have_all_of_the_device),
          TEST(the_cache_outlives_a_heap_made_under_a_profiler),
          TEST(sizes_that_never_repeat_empty_the_cache),
          TEST(a_loop_is_cached_again_after_sizes_that_never_repeat),
          TEST(room_that_another_thread_is_making_can_be_had), TEST(all_of_the_device_can_be_had),
          TEST(the_limit_caps_each_device), TEST(no_thread_is_refused_for_what_another_caches),
          TEST(the_room_that_the_library_asked_for_is_not_cached_again))
