/* The room to grow that cairn_realloc gives a block which keeps moving. */
#include "containers.h"

static void grow_in_small_steps(cairn_pool_options options, size_t last_size, size_t beside) {
    const size_t step = 256 * KIB;
    const cairn_pool pool = new_pool_with(options);
    void *other = beside > 0 ? TAKE(pool, beside, NULL) : NULL;
    void *block = TAKE(pool, step, NULL);
    stamp(block, step, 1, NULL);
    size_t copied = 0;
    for (size_t size = step; size < last_size; size += step) {
        void *before = block;
        block = resized(block, size + step, NULL);
        copied += block == before ? 0 : size;
    }
    CHECK_LE(copied, 7 * last_size);
    CHECK(is_stamped(block, step, 1, NULL));
    CHECK_OK(cairn_free(other, NULL));
    CHECK_OK(cairn_pool_trim(pool));
    CHECK_LE(stats_of(pool).held_bytes, last_size + (last_size / 4));
    check_pool(pool);
    CHECK_OK(cairn_free(block, NULL));
    end_pool(pool);
}

static void small_steps_copy_no_more_than_a_few_times_the_last_size(void) {
    start_gpu();
    for (size_t i = 0; i < COUNT_OF(plain_pools); i++) {
        cairn_pool_options options = plain_pools[i];
        grow_in_small_steps(options, 48 * MIB, 0);
        grow_in_small_steps(options, 48 * MIB, GIB);
        options.limit = 256 * MIB;
        grow_in_small_steps(options, 104 * MIB, 0);
    }
}

static void *grown(cairn_pool pool, size_t from, size_t step, size_t to) {
    void *block = TAKE(pool, from, NULL);
    for (size_t size = from + step; size <= to; size += step) {
        block = resized(block, size, NULL);
    }
    return block;
}

static void room_belongs_to_its_block_until_that_shrinks(void) {
    start_gpu();
    for (size_t i = 0; i < COUNT_OF(plain_pools); i++) {
        const cairn_pool pool = new_pool_with(plain_pools[i]);
        void *block = grown(pool, 26 * MIB, 2 * MIB, 34 * MIB);
        CHECK_OK(cairn_pool_trim(pool));
        void *other = TAKE(pool, 2 * MIB, NULL);
        CHECK(!overlap(other, 2 * MIB, block, 40 * MIB));
        const size_t sizes[] = {(36 * MIB) - 1, (36 * MIB) - 2, 35 * MIB, 40 * MIB, 33 * MIB};
        for (size_t k = 0; k < COUNT_OF(sizes); k++) {
            CHECK_OK(cairn_pool_trim(pool));
            CHECK(resized(block, sizes[k], NULL) == block);
            CHECK_EQ(stats_of(pool).live_bytes, sizes[k] + (2 * MIB));
            check_pool(pool);
        }
        CHECK_OK(cairn_free(block, NULL));
        CHECK_OK(cairn_pool_trim(pool));
        CHECK_EQ(stats_of(pool).held_bytes, 2 * MIB);
        CHECK_OK(cairn_free(other, NULL));
        end_pool(pool);
    }
}

static size_t mebibytes_held_after(cairn_pool_options options, size_t from, size_t step,
                                   size_t to) {
    const cairn_pool pool = new_pool_with(options);
    void *block = grown(pool, from * MIB, step * MIB, to * MIB);
    CHECK_OK(cairn_pool_trim(pool));
    const size_t held = stats_of(pool).held_bytes;
    CHECK_OK(cairn_free(block, NULL));
    end_pool(pool);
    return held / MIB;
}

static void room_is_given_only_for_repeated_small_steps_that_can_afford_it(void) {
    start_gpu();
    for (size_t i = 0; i < COUNT_OF(plain_pools); i++) {
        cairn_pool_options options = plain_pools[i];
        CHECK_EQ(mebibytes_held_after(options, 26, 2, 34), 40);
        CHECK_EQ(mebibytes_held_after(options, 32, 2, 34), 34);
        CHECK_EQ(mebibytes_held_after(options, 16, 16, 80), 80);
        options.limit = 66 * MIB;
        CHECK_EQ(mebibytes_held_after(options, 26, 2, 34), 34);
        options.limit = 0;
        options.max_idle = GIB;
        CHECK_EQ(mebibytes_held_after(options, 26, 2, 34), 34);
    }
}

static void one_block_earns_no_room_for_another(void) {
    start_gpu();
    for (size_t i = 0; i < COUNT_OF(plain_pools); i++) {
        const cairn_pool pool = new_pool_with(plain_pools[i]);
        CHECK_OK(cairn_free(grown(pool, 16 * MIB, 2 * MIB, 30 * MIB), NULL));
        void *block = grown(pool, 40 * MIB, 2 * MIB, 42 * MIB);
        CHECK_OK(cairn_pool_trim(pool));
        CHECK_EQ(stats_of(pool).held_bytes, 42 * MIB);
        CHECK_OK(cairn_free(block, NULL));
        end_pool(pool);
    }
}

RUN_TESTS_SHARING_A_GPU(TEST(one_block_earns_no_room_for_another),
                        TEST(small_steps_copy_no_more_than_a_few_times_the_last_size),
                        TEST(room_is_given_only_for_repeated_small_steps_that_can_afford_it),
                        TEST(room_belongs_to_its_block_until_that_shrinks))
