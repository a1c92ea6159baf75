/* CAIRN_LIMIT, which all of a device's pools share. */
#include "pools.h"

#include <stdlib.h>

#define LIMIT (128 * MIB)

static cairn_pool pools[3];

static void start_pools(void) {
    setenv("CAIRN_LIMIT", "128MiB", 1);
    start_gpu();
    CHECK_EQ(device_info(0).limit_bytes, LIMIT);
    pools[0] = default_pool(0);
    pools[1] = new_pool_with((cairn_pool_options){.backing = CAIRN_BACKING_VIRTUAL});
    pools[2] = new_pool_with((cairn_pool_options){.backing = CAIRN_BACKING_PLAIN, .limit = GIB});
}

static void end_pools(void) {
    check_pool_empties(pools[0]);
    end_pool(pools[1]);
    end_pool(pools[2]);
    CHECK_EQ(device_info(0).held_bytes, 0);
}

static void live_blocks_of_all_pools_count_together(void) {
    start_pools();
    void *first = TAKE(pools[1], LIMIT / 2, NULL);
    void *second = TAKE(pools[2], LIMIT / 2, NULL);
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        void *ptr = NULL;
        CHECK_REFUSED(cairn_pool_alloc(pools[i], &ptr, 1, 0, NULL), CAIRN_OUT_OF_MEMORY,
                      "CAIRN_LIMIT");
        CHECK_MESSAGE("128 MiB");
    }
    CHECK_EQ(device_info(0).held_bytes, LIMIT);
    CHECK_OK(cairn_free(first, NULL));
    CHECK_OK(cairn_free(second, NULL));
    end_pools();
}

static void idle_memory_is_taken_back_for_another_pool(void) {
    start_pools();
    const cairn_stream stream = new_stream();
    for (size_t i = 0; i < COUNT_OF(pools) * COUNT_OF(pools); i++) {
        const cairn_pool idle = pools[i / COUNT_OF(pools)];
        void *small = TAKE(idle, 100, stream);
        void *large = TAKE(idle, LIMIT / 2, stream);
        stall(stream, 5000);
        stamp(large, LIMIT / 2, 1, stream);
        CHECK_OK(cairn_free(small, stream));
        CHECK_OK(cairn_free(large, stream));
        check_whole_limit_fits(pools[i % COUNT_OF(pools)], LIMIT, NULL);
        CHECK_EQ(device_info(0).held_bytes, LIMIT);
        finish(stream);
    }
    end_stream(stream);
    end_pools();
}

/* The last step fits beside all that is held, and its room to grow would not. */
static void no_other_pool_is_emptied_for_room_to_grow(void) {
    start_pools();
    CHECK_OK(cairn_free(TAKE(pools[1], 28 * MIB, NULL), CAIRN_ANY_STREAM));
    void *block = TAKE(pools[2], 16 * MIB, NULL);
    for (size_t size = 18 * MIB; size <= 24 * MIB; size += 2 * MIB) {
        CHECK_OK(cairn_realloc(&block, size, NULL));
    }
    CHECK_EQ(stats_of(pools[2]).held_bytes, 100 * MIB);
    CHECK_EQ(stats_of(pools[1]).held_bytes, 28 * MIB);
    CHECK_OK(cairn_free(block, NULL));
    end_pools();
}

RUN_TESTS_SHARING_A_GPU(TEST(no_other_pool_is_emptied_for_room_to_grow),
                        TEST(live_blocks_of_all_pools_count_together),
                        TEST(idle_memory_is_taken_back_for_another_pool))
