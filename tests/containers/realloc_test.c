/* cairn_realloc, on blocks of all three kinds. */
#include "containers.h"

#include <stdlib.h>

static const cairn_kind kinds[] = {CAIRN_KIND_DEVICE, CAIRN_KIND_PINNED, CAIRN_KIND_MANAGED};

static cairn_pool pool_of(cairn_kind kind, size_t limit) {
    return new_pool_with((cairn_pool_options){.kind = kind, .limit = limit});
}

static void it_stays_in_place_where_it_can(void) {
    start_gpu();
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const cairn_pool pool = pool_of(kinds[i], 0);
        void *block = TAKE(pool, 1000, NULL);
        stamp(block, 100, 1, NULL);
        const size_t sizes[] = {1024, 5000, 100, 12000, 300};
        for (size_t k = 0; k < COUNT_OF(sizes); k++) {
            finish(NULL);
            CHECK(resized(block, sizes[k], NULL) == block);
            CHECK(stats_of(pool).live_bytes == sizes[k] && stats_of(pool).live_blocks == 1);
            check_pool(pool);
        }
        finish(NULL);
        void *neighbour = TAKE(pool, 256, NULL);
        CHECK(neighbour == offset_by(block, 512));
        void *moved = resized(block, 513, NULL);
        CHECK(moved != block && info_of(block).base != block && is_stamped(moved, 100, 1, NULL));
        CHECK_EQ(stats_of(pool).peak_live_bytes, 12000);
        CHECK_OK(cairn_free(neighbour, NULL));
        CHECK_OK(cairn_realloc(&moved, 0, NULL));
        CHECK(!moved);
        end_pool(pool);
    }
}

static void a_block_grows_into_new_memory_without_needing_twice_as_much(void) {
    start_gpu();
    const cairn_pool pool =
        new_pool_with((cairn_pool_options){.backing = CAIRN_BACKING_VIRTUAL, .limit = 64 * MIB});
    void *block = TAKE(pool, 40 * MIB, NULL);
    stamp(block, 40 * MIB, 1, NULL);
    CHECK(resized(block, 64 * MIB, NULL) == block);
    CHECK(is_stamped(block, 40 * MIB, 1, NULL) && is_usable(block, 64 * MIB, NULL));
    void *same = block;
    CHECK_REFUSED(cairn_realloc(&same, 65 * MIB, NULL), CAIRN_OUT_OF_MEMORY, "65");
    CHECK(same == block && info_of(block).size == 64 * MIB);
    resized(block, MIB, NULL);
    CHECK_OK(cairn_pool_trim(pool));
    CHECK_LE(stats_of(pool).held_bytes, 40 * MIB);
    CHECK_OK(cairn_free(block, NULL));
    end_pool(pool);
}

/* Whoever gets the memory next writes 2, while the work that writes 1 is held back. */
static void check_tail_waits_for(cairn_kind kind, bool is_marked) {
    const cairn_pool pool = pool_of(kind, 0);
    const cairn_stream own = new_stream();
    const cairn_stream slow = is_marked ? new_stream() : own;
    const cairn_stream next = is_marked ? own : new_stream();
    void *block = TAKE(pool, 8192, own);
    if (is_marked) {
        CHECK_OK(cairn_mark_used(block, slow));
    }
    stall(slow, 20000);
    fill(block, 8192, 1, slow);
    CHECK(resized(block, 256, own) == block);
    void *other = resized(TAKE(pool, 256, next), 4096, next);
    fill(other, 4096, 2, next);
    finish(slow);
    CHECK(read_word(other, next) == 2 && read_word(offset_by(other, 4092), next) == 2);
    CHECK_OK(cairn_free(other, next));
    CHECK_OK(cairn_free(block, CAIRN_ANY_STREAM));
    end_stream(slow);
    end_stream(next);
    end_pool(pool);
}

static void a_tail_is_not_reused_under_queued_work(void) {
    start_gpu();
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        check_tail_waits_for(kinds[i], false);
        check_tail_waits_for(kinds[i], true);
    }
}

static void a_move_comes_after_queued_work_and_the_host_sees_it_at_once(void) {
    start_gpu();
    const cairn_stream stream = new_stream();
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const cairn_pool pool = pool_of(kinds[i], 0);
        void *block = TAKE(pool, 256, stream);
        stall(stream, 10000);
        fill(block, 256, 9, stream);
        block = resized(block, 2 * MIB, stream);
        CHECK_EQ(kinds[i] == CAIRN_KIND_DEVICE ? read_word(block, stream) : *(uint32_t *)block, 9);
        CHECK_OK(cairn_free(block, stream));
        end_pool(pool);
    }
    end_stream(stream);
}

static void in_a_capture_each_replay_moves_the_block(void) {
    start_gpu();
    const cairn_pool pool = pool_of(CAIRN_KIND_DEVICE, 0);
    const cairn_stream stream = new_stream();
    void *saved = TAKE(pool, 4, stream);
    begin_capture(stream);
    void *block = TAKE(pool, 4096, stream);
    fill(block, 4096, 3, stream);
    block = resized(resized(block, 1000, stream), 8192, stream);
    copy(saved, offset_by(block, 996), 4, stream);
    CHECK_OK(cairn_free(block, stream));
    const replay captured = end_capture(stream);
    launch(captured, stream);
    CHECK_EQ(read_word(saved, stream), 3);
    check_pool(pool);
    destroy_replay(captured);
    CHECK_OK(cairn_free(saved, stream));
    trim_down_to(pool, 0);
    end_stream(stream);
    end_pool(pool);
}

static void in_a_capture_a_pinned_block_cannot_move(void) {
    start_gpu();
    const cairn_pool pool = pool_of(CAIRN_KIND_PINNED, 0);
    const cairn_stream stream = new_stream();
    void *block = TAKE(pool, 1000, stream);
    begin_capture(stream);
    CHECK_REFUSED(cairn_realloc(&block, 2 * MIB, stream), CAIRN_UNSUPPORTED,
                  "cairn_realloc: moving");
    fill(block, 1000, 3, stream);
    destroy_replay(end_capture(stream));
    CHECK_EQ(stats_of(pool).peak_live_bytes, 1000);
    CHECK_OK(cairn_free(block, stream));
    end_stream(stream);
    end_pool(pool);
}

static void bad_calls_change_nothing(void) {
    start_gpu();
    void *block = NULL;
    CHECK_REFUSED(cairn_realloc(NULL, 1, NULL), CAIRN_BAD_ARGUMENT, "NULL");
    CHECK_OK(cairn_realloc(&block, 1000, NULL));
    void *inside = offset_by(block, 256);
    void *foreign = (void *)&block;
    CHECK_REFUSED(cairn_realloc(&inside, 1, NULL), CAIRN_BAD_ARGUMENT, "interior");
    CHECK_REFUSED(cairn_realloc(&foreign, 1, NULL), CAIRN_BAD_ARGUMENT, "foreign");
    CHECK_REFUSED(cairn_realloc(&block, SIZE_MAX, NULL), CAIRN_BAD_ARGUMENT, "overflow");
    CHECK_REFUSED(cairn_realloc(&block, SIZE_MAX / 2, NULL), CAIRN_OUT_OF_MEMORY, "memory");
    CHECK_EQ(info_of(block).size, 1000);
    CHECK_OK(cairn_free(block, NULL));
    CHECK_REFUSED(cairn_realloc(&block, 1, NULL), CAIRN_BAD_ARGUMENT, "freed");
    check_all_is_returned();
}

typedef struct walk {
    cairn_pool pool;
    bool is_alone;
} walk;

/* Each block is tagged at its ends and between, so one that overlaps another soon shows. */
static void walk_randomly(int index, void *user) {
    enum { BLOCKS = 12, STEPS = 300 };
    const walk *w = user;
    const cairn_stream stream = new_stream();
    void *blocks[BLOCKS] = {0};
    size_t sizes[BLOCKS] = {0};
    uint64_t seed = (uint64_t)index;
    for (int step = 0; step < STEPS; step++) {
        const uint32_t i = (uint32_t)(next_random(&seed) % BLOCKS);
        const uint32_t tag = (uint32_t)index * BLOCKS + i;
        const size_t size = step % 10 ? random_size(&seed, 4, 4 * MIB) / 4 * 4 : 0;
        CHECK(!blocks[i] || is_stamped(blocks[i], sizes[i], tag, stream));
        if (!blocks[i]) {
            CHECK_OK(cairn_pool_alloc(w->pool, &blocks[i], size, 0, stream));
        } else {
            CHECK_OK(cairn_realloc(&blocks[i], size, stream));
            CHECK(size < sizes[i] || is_stamped(blocks[i], sizes[i], tag, stream));
        }
        sizes[i] = size;
        if (size > 0) {
            stamp(blocks[i], size, tag, stream);
        }
        if (w->is_alone) {
            check_pool(w->pool);
        }
    }
    for (int i = 0; i < BLOCKS; i++) {
        CHECK_OK(cairn_free(blocks[i], stream));
    }
    end_stream(stream);
}

static void seeded_walks_keep_every_block_whole(void) {
    start_gpu();
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        walk w = {.pool = pool_of(kinds[i], 0), .is_alone = true};
        walk_randomly(9, &w);
        w.is_alone = false;
        run_threads(3, walk_randomly, &w);
        end_pool(w.pool);
    }
}

RUN_TESTS_SHARING_A_GPU(TEST(it_stays_in_place_where_it_can),
                        TEST(a_block_grows_into_new_memory_without_needing_twice_as_much),
                        TEST(a_tail_is_not_reused_under_queued_work),
                        TEST(a_move_comes_after_queued_work_and_the_host_sees_it_at_once),
                        TEST(in_a_capture_each_replay_moves_the_block),
                        TEST(in_a_capture_a_pinned_block_cannot_move),
                        TEST(bad_calls_change_nothing), TEST(seeded_walks_keep_every_block_whole))
