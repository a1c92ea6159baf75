/* Many threads in one pool. */
#include "seeded_run.h"

#include <pthread.h>

static void the_seeded_run_with_room(void) {
    start_gpu();
    const cairn_pool pool = new_pool(0);
    const run_result result = seeded_run(pool, 1);
    CHECK_EQ(result.corrupt_blocks, 0);
    CHECK_EQ(result.refusals, 0);
    CHECK_EQ(stats_of(pool).allocations, result.checked_blocks);
    end_pool(pool);
}

static void the_seeded_run_under_a_tight_limit(void) {
    const size_t limit = 16 * MIB;
    start_gpu();
    const cairn_pool pool = new_pool(limit);
    const run_result result = seeded_run(pool, 2);
    CHECK_EQ(result.corrupt_blocks, 0);
    CHECK_LE(result.refusals, result.checked_blocks / 50);
    CHECK_EQ(stats_of(pool).failures, result.refusals);
    check_whole_limit_fits(pool, limit, NULL);
    end_pool(pool);
}

typedef struct disturbed_run {
    cairn_pool pool;
    atomic_bool over;
} disturbed_run;

static void run_or_disturb(int index, void *user) {
    disturbed_run *run = user;
    if (index == 0) {
        CHECK_EQ(seeded_run(run->pool, 3).corrupt_blocks, 0);
        run->over = true;
        return;
    }
    while (!run->over) {
        const cairn_pool other = new_pool(0);
        void *block = TAKE(other, 1000, CAIRN_ANY_STREAM);
        CHECK(info_of(offset_by(block, 999)).base == block);
        CHECK_OK(cairn_free(block, CAIRN_ANY_STREAM));
        CHECK_OK(cairn_trim());
        CHECK_OK(cairn_pool_destroy(other));
        const cairn_pool_stats stats = stats_of(run->pool);
        CHECK_LE(stats.frees, stats.allocations);
        CHECK_LE(stats.live_bytes, stats.peak_live_bytes);
        CHECK_LE(stats.held_bytes, stats.peak_held_bytes);
        CHECK_OK(cairn_pool_reset_peaks(run->pool));
    }
}

static void the_seeded_run_while_others_trim_and_query(void) {
    start_gpu();
    disturbed_run run = {.pool = new_pool_with((cairn_pool_options){.max_idle = 8 * MIB})};
    run_threads(3, run_or_disturb, &run);
    end_pool(run.pool);
}

enum { RACED_BLOCKS = 2000 };

typedef struct race {
    void *blocks[RACED_BLOCKS];
    atomic_int winners[RACED_BLOCKS];
    pthread_barrier_t line;
} race;

static void free_every_block(int index, void *user) {
    (void)index;
    race *shared = user;
    for (size_t i = 0; i < RACED_BLOCKS; i++) {
        if (i % 8 == 0) {
            pthread_barrier_wait(&shared->line);
        }
        const cairn_status status = cairn_free(shared->blocks[i], CAIRN_PER_THREAD_STREAM);
        if (status == CAIRN_OK) {
            shared->winners[i]++;
        } else {
            CHECK_REFUSED(status, CAIRN_BAD_ARGUMENT, "free");
        }
    }
}

static void one_of_two_racing_frees_succeeds(void) {
    static race shared;
    start_gpu();
    const cairn_pool pool = new_pool(0);
    uint64_t seed = 4;
    for (size_t i = 0; i < RACED_BLOCKS; i++) {
        shared.blocks[i] = TAKE(pool, random_size(&seed, 1, 2 * MIB), CAIRN_ANY_STREAM);
    }
    CHECK_EQ(pthread_barrier_init(&shared.line, NULL, 2), 0);
    run_threads(2, free_every_block, &shared);
    for (size_t i = 0; i < RACED_BLOCKS; i++) {
        CHECK_EQ(shared.winners[i], 1);
    }
    pthread_barrier_destroy(&shared.line);
    end_pool(pool);
}

/* Each thread needs an eighth of the limit, so there is always room, if sometimes in a cache. */
static void take_a_share(int index, void *user) {
    const cairn_stream stream = index % 2 ? CAIRN_PER_THREAD_STREAM : NULL;
    for (uint32_t round = 0; round < 20; round++) {
        void *block = TAKE(user, 4 * MIB, stream);
        const uint32_t tag = round << 8 | (uint32_t)index;
        stamp(block, 4 * MIB, tag, stream);
        CHECK(is_stamped(block, 4 * MIB, tag, stream));
        CHECK_OK(cairn_free(block, stream));
    }
}

static void threads_that_come_and_go_share_an_exact_limit(void) {
    start_gpu();
    const cairn_pool pool = new_pool(32 * MIB);
    for (int generation = 0; generation < 8; generation++) {
        run_threads(8, take_a_share, pool);
    }
    CHECK_LE(stats_of(pool).peak_live_bytes, 32 * MIB);
    check_whole_limit_fits(pool, 32 * MIB, NULL);
    end_pool(pool);
}

static void fail_in_another_way(int index, void *user) {
    CHECK_EQ(cairn_last_error()[0], '\0');
    CHECK_REFUSED(cairn_free(offset_by(user, (size_t)index), NULL), CAIRN_BAD_ARGUMENT, "0x");
}

static void each_thread_has_its_own_last_error(void) {
    start_gpu();
    void *ptr = NULL;
    CHECK_REFUSED(cairn_alloc_aligned(&ptr, 8, 3, NULL), CAIRN_BAD_ARGUMENT, "alignment");
    run_threads(2, fail_in_another_way, (void *)&ptr);
    CHECK_MESSAGE("alignment");
}

RUN_TESTS_SHARING_A_GPU(TEST(the_seeded_run_with_room), TEST(the_seeded_run_under_a_tight_limit),
                        TEST(the_seeded_run_while_others_trim_and_query),
                        TEST(one_of_two_racing_frees_succeeds),
                        TEST(threads_that_come_and_go_share_an_exact_limit),
                        TEST(each_thread_has_its_own_last_error))
