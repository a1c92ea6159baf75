/* The caller's context is honoured and left as it was, and may be destroyed or reset. */
#include "pools.h"

#include <stdlib.h>

static cairn_pool pools[2];

enum { VIRTUAL, PLAIN };

static void make_pools(void) {
    pools[VIRTUAL] = new_pool_with((cairn_pool_options){.backing = CAIRN_BACKING_VIRTUAL});
    pools[PLAIN] = new_pool_with((cairn_pool_options){.backing = CAIRN_BACKING_PLAIN});
}

static void end_pools(void) {
    end_pool(pools[VIRTUAL]);
    end_pool(pools[PLAIN]);
}

static bool primary_is_active(void) {
    unsigned flags = 0;
    int active = 0;
    CHECK_GPU(gpu.primary_state(0, &flags, &active));
    return active != 0;
}

/* Leaves idle blocks, and whatever orders them, behind on two streams. */
static void use_pools_in_this_context(void) {
    const drv_context context = current_context();
    const cairn_stream streams[] = {new_stream(), NULL};
    for (uint32_t i = 0; i < 2 * COUNT_OF(pools); i++) {
        const cairn_stream stream = streams[i % 2];
        const size_t sizes[] = {1000, 256 * MIB};
        for (size_t j = 0; j < COUNT_OF(sizes); j++) {
            void *block = TAKE(pools[i / 2], sizes[j], stream);
            stamp(block, sizes[j], i, stream);
            CHECK(is_stamped(block, sizes[j], i, stream));
            CHECK_OK(cairn_free(block, stream));
        }
        check_pool(pools[i / 2]);
    }
    end_stream(streams[0]);
    CHECK(current_context() == context);
}

static void a_thread_with_no_context_is_left_with_none(void) {
    load_gpu();
    make_pools();
    const cairn_stream streams[] = {NULL, CAIRN_PER_THREAD_STREAM, CAIRN_ANY_STREAM};
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        void *ptr = NULL;
        CHECK_OK(cairn_alloc(&ptr, MIB, streams[i]));
        CHECK_OK(cairn_mark_used(ptr, CAIRN_LEGACY_STREAM));
        CHECK_OK(cairn_free(ptr, streams[i]));
        CHECK_OK(cairn_free(TAKE(pools[PLAIN], MIB, streams[i]), streams[i]));
        CHECK(current_context() == NULL);
    }
    CHECK_LE(1, device_info(CAIRN_CURRENT_DEVICE).free_bytes);
    void *block = TAKE(pools[PLAIN], MIB, NULL);
    CHECK_OK(cairn_trim());
    CHECK(current_context() == NULL);

    /* The memory belongs to the context that the CUDA runtime would use. */
    use_device(0);
    CHECK(is_usable(block, MIB, NULL));
    const cairn_stream stream = new_stream();
    CHECK_GPU(gpu.context_set(NULL));
    CHECK_OK(cairn_free(block, stream));
    CHECK_OK(cairn_free(TAKE(pools[VIRTUAL], MIB, stream), stream));
    end_pools();
    CHECK(current_context() == NULL);
}

static void the_callers_own_context_is_used_and_may_be_destroyed(void) {
    load_gpu();
    for (int round = 0; round < 2; round++) {
        drv_context own = NULL;
        CHECK_GPU(gpu.context_create(&own, 0, 0));
        if (round == 0) {
            make_pools();
        }
        use_pools_in_this_context();
        CHECK_OK(cairn_free(TAKE(default_pool(0), MIB, CAIRN_ANY_STREAM), CAIRN_ANY_STREAM));
        CHECK_OK(cairn_pool_trim(default_pool(0)));
        CHECK(current_context() == own);
        CHECK(!primary_is_active());
        CHECK_GPU(gpu.context_destroy(own));
    }
    use_device(0);
    use_pools_in_this_context();
    end_pools();
}

static void reset_device(void) {
    CHECK_GPU(gpu.primary_reset(0));
    use_device(0);
}

static void a_reset_is_followed_by_more_use_without_drift(void) {
    start_gpu();
    make_pools();
    const int rounds = driver_is_simulated() ? 20 : 3; /* a real reset takes about a second */
    size_t first_free = 0;
    uint64_t first_events = 0;
    for (int round = 0; round < rounds; round++) {
        void *survivor = TAKE(pools[VIRTUAL], 64 * MIB, NULL);
        void *casualty = TAKE(pools[PLAIN], 64 * MIB, NULL);
        stamp(survivor, 64 * MIB, 9, NULL);
        use_pools_in_this_context();
        reset_device();

        /* This comes first, because the driver may hand the casualty's address out again. */
        CHECK_REFUSED(cairn_free(casualty, NULL), CAIRN_BAD_ARGUMENT, "context");
        CHECK_EQ(stats_of(pools[PLAIN]).live_bytes, 0);
        CHECK_EQ(stats_of(pools[PLAIN]).held_bytes, 0);
        use_pools_in_this_context();
        CHECK(is_stamped(survivor, 64 * MIB, 9, NULL));
        CHECK_OK(cairn_free(survivor, NULL));
        CHECK_OK(cairn_trim());
        if (round == 0) {
            first_free = device_free_bytes();
            first_events = sim_counts().events;
        }
        CHECK_LE(first_free, device_free_bytes() + 16 * MIB);
        CHECK_LE(sim_counts().events, first_events + 8);
        CHECK_EQ(device_info(0).held_bytes, 0);
    }

    /* cudaDeviceReset leaves the dead context current, and cairn may be the next to be called. */
    use_pools_in_this_context();
    CHECK_GPU(gpu.primary_reset(0));
    void *blocks[] = {TAKE(pools[VIRTUAL], MIB, NULL), TAKE(pools[PLAIN], MIB, NULL)};
    use_device(0);
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        CHECK(is_usable(blocks[i], MIB, NULL));
        CHECK_OK(cairn_free(blocks[i], NULL));
    }
    end_pools();
}

static void plain_memory_freed_in_another_context_is_not_handed_out_there(void) {
    setenv("CAIRN_BACKING", "plain", 1);
    load_gpu();
    const drv_context primary = use_device(0);
    const cairn_stream stream = new_stream();
    drv_context doomed = NULL;
    CHECK_GPU(gpu.context_create(&doomed, 0, 0));
    void *block = NULL;
    CHECK_OK(cairn_alloc(&block, MIB, CAIRN_ANY_STREAM));
    CHECK_OK(cairn_free(block, stream));
    CHECK_GPU(gpu.context_destroy(doomed));
    CHECK_GPU(gpu.context_set(primary));
    CHECK_OK(cairn_alloc(&block, MIB, stream));
    CHECK(is_usable(block, MIB, stream));
    CHECK_OK(cairn_free(block, stream));
}

RUN_TESTS(TEST(plain_memory_freed_in_another_context_is_not_handed_out_there),
          TEST(a_thread_with_no_context_is_left_with_none),
          TEST(the_callers_own_context_is_used_and_may_be_destroyed),
          TEST(a_reset_is_followed_by_more_use_without_drift))
