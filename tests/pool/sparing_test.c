/* Pools whose holes stay: small blocks that last do not strand large allocations. */
#include "pools.h"

#include <stdlib.h>

static void start(void) {
    setenv("CAIRN_SIM_MEMORY", "80GiB", 1);
    setenv("CAIRN_PINNED_LIMIT", "16GiB", 1);
    start_gpu();
}

static void use_briefly(cairn_pool pool, size_t size) {
    CHECK_OK(cairn_free(TAKE(pool, size, NULL), NULL));
    finish(NULL);
}

static void results_kept_between_growing_temporaries(void) {
    start();
    for (size_t kind = 0; kind < COUNT_OF(plain_pools); kind++) {
        const cairn_pool pool = new_pool_with(plain_pools[kind]);
        void *results[400];
        for (size_t i = 0; i < COUNT_OF(results); i++) {
            use_briefly(pool, (64 + (2 * i)) * MIB);
            results[i] = TAKE(pool, MIB, NULL);
        }
        const cairn_pool_stats stats = stats_of(pool);
        CHECK_LE(stats.peak_held_bytes, (2 * stats.peak_live_bytes) + (128 * MIB));
        check_pool(pool);
        for (size_t i = 0; i < COUNT_OF(results); i++) {
            CHECK_OK(cairn_free(results[i], NULL));
        }
        end_pool(pool);
    }
}

static void a_trim_returns_a_large_allocation_despite_a_later_small_block(void) {
    start();
    for (size_t kind = 0; kind < COUNT_OF(plain_pools); kind++) {
        const cairn_pool pool = new_pool_with(plain_pools[kind]);
        use_briefly(pool, GIB);
        void *small = TAKE(pool, MIB, NULL);
        CHECK_OK(cairn_pool_trim(pool));
        CHECK_LE(stats_of(pool).held_bytes, GRANULE);
        CHECK_OK(cairn_free(small, NULL));
        end_pool(pool);
    }
}

static void sparing_costs_a_sixteenth_once(void) {
    start();
    for (size_t kind = 0; kind < COUNT_OF(plain_pools); kind++) {
        const cairn_pool pool = new_pool_with(plain_pools[kind]);
        for (int round = 0; round < 5; round++) {
            use_briefly(pool, GIB);
            void *blocks[1000];
            for (size_t i = 0; i < COUNT_OF(blocks); i++) {
                blocks[i] = TAKE(pool, MIB, NULL);
            }
            for (size_t i = 0; i < COUNT_OF(blocks); i++) {
                CHECK_OK(cairn_free(blocks[i], NULL));
            }
        }
        CHECK_LE(stats_of(pool).peak_held_bytes, GIB + (GIB / 16) + GRANULE);
        end_pool(pool);
    }
}

static void at_a_limit_nothing_is_spared(void) {
    start();
    for (size_t kind = 0; kind < COUNT_OF(plain_pools); kind++) {
        cairn_pool_options options = plain_pools[kind];
        options.limit = GIB;
        const cairn_pool pool = new_pool_with(options);
        use_briefly(pool, GIB);
        use_briefly(pool, MIB);
        CHECK_EQ(stats_of(pool).held_bytes, GIB);
        end_pool(pool);
    }
}

static void a_later_allocation_is_spared_too(void) {
    start();
    const cairn_pool pool = new_pool_with(plain_pools[0]);
    void *lasting = TAKE(pool, 64 * MIB, NULL);
    CHECK_OK(cairn_free(TAKE(pool, 237 * MIB, NULL), CAIRN_ANY_STREAM));
    void *small = TAKE(pool, 4 * MIB, NULL);
    CHECK_OK(cairn_pool_trim(pool));
    CHECK_EQ(stats_of(pool).held_bytes, 68 * MIB);
    CHECK_OK(cairn_free(small, NULL));
    CHECK_OK(cairn_free(lasting, NULL));
    end_pool(pool);
}

static void nothing_is_spared_that_max_idle_would_undo(void) {
    start();
    for (size_t kind = 0; kind < COUNT_OF(plain_pools); kind++) {
        cairn_pool_options options = plain_pools[kind];
        options.max_idle = 256 * MIB;
        const cairn_pool pool = new_pool_with(options);
        use_briefly(pool, 256 * MIB);
        use_briefly(pool, 4 * MIB);
        CHECK_EQ(stats_of(pool).peak_held_bytes, 256 * MIB);
        end_pool(pool);
    }
}

RUN_TESTS(TEST(results_kept_between_growing_temporaries),
          TEST(a_trim_returns_a_large_allocation_despite_a_later_small_block),
          TEST(sparing_costs_a_sixteenth_once), TEST(at_a_limit_nothing_is_spared),
          TEST(a_later_allocation_is_spared_too), TEST(nothing_is_spared_that_max_idle_would_undo))
