/* Many threads in one pinned or managed pool, whose blocks the host writes as soon as it has them.
 */
#include "buffers.h"

#include <string.h>

enum { THREADS = 8, ROUNDS = 150, KEPT = 4, HEAD_BYTES = 64 };

typedef struct crowd {
    cairn_pool pool;
    atomic_int working;
} crowd;

/* The last use of a block is a late write, which spoils it for a next owner that comes too soon. */
static void use_blocks(crowd *shared, int index) {
    const cairn_stream stream = index % 2 ? new_stream() : CAIRN_PER_THREAD_STREAM;
    uint64_t seed = (uint64_t)index;
    void *kept[KEPT] = {0};
    for (int round = 0; round < ROUNDS + KEPT; round++) {
        void **slot = &kept[round % KEPT];
        if (*slot) {
            CHECK(holds_byte(*slot, HEAD_BYTES, index));
            stall(stream, next_random(&seed) % 8 ? 0 : 500);
            fill(*slot, HEAD_BYTES, UINT32_MAX, stream);
            CHECK_OK(cairn_free(*slot, stream));
        }
        if (round < ROUNDS) {
            *slot = TAKE(shared->pool, random_size(&seed, HEAD_BYTES, 2 * MIB), NULL);
            memset(*slot, index, HEAD_BYTES);
        }
    }
    (index % 2 ? end_stream : finish)(stream);
    shared->working--;
}

static void use_or_trim(int index, void *user) {
    crowd *shared = user;
    if (index > 0) {
        use_blocks(shared, index);
        return;
    }
    while (shared->working > 0) {
        CHECK_OK(cairn_pool_trim(shared->pool));
        const cairn_pool_stats stats = stats_of(shared->pool);
        CHECK_LE(stats.frees, stats.allocations);
        for (const uint64_t deadline = deadline_in(10); keep_waiting(deadline);) {
        }
    }
}

FOR_BOTH_KINDS(no_thread_gets_a_block_that_work_still_writes) {
    crowd shared = {new_pool_with((cairn_pool_options){.kind = kind}), THREADS};
    run_threads(1 + THREADS, use_or_trim, &shared);
    CHECK_EQ(stats_of(shared.pool).allocations, THREADS * ROUNDS);
    end_pool(shared.pool);
}

/* Each thread needs a quarter of the limit, so there is room as soon as some stream catches up. */
static void take_a_share(int index, void *pool) {
    for (int round = 0; round < 30; round++) {
        void *block = TAKE(pool, GRANULE, NULL);
        memset(block, index, HEAD_BYTES);
        finish(CAIRN_PER_THREAD_STREAM);
        CHECK(holds_byte(block, HEAD_BYTES, index));
        stall(CAIRN_PER_THREAD_STREAM, 200);
        fill(block, HEAD_BYTES, UINT32_MAX, CAIRN_PER_THREAD_STREAM);
        CHECK_OK(cairn_free(block, CAIRN_PER_THREAD_STREAM));
    }
}

FOR_BOTH_KINDS(threads_share_an_exact_limit) {
    const cairn_pool pool = new_pool_with((cairn_pool_options){.kind = kind, .limit = 4 * GRANULE});
    run_threads(4, take_a_share, pool);
    check_whole_limit_fits(pool, 4 * GRANULE, NULL);
    end_pool(pool);
}

RUN_TESTS_SHARING_A_GPU(TEST(no_thread_gets_a_block_that_work_still_writes),
                        TEST(threads_share_an_exact_limit))
