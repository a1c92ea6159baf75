/* Allocation during graph capture. A replayed graph shares memory with no later allocation. */
#include "contest.h"

#define BLOCK (8 * MIB)

enum { GRAPH_TAG = 0x6a6a6a6a };

typedef struct scene {
    cairn_pool pool;
    cairn_stream stream; /* the one that is captured */
    cairn_stream other;
} scene;

static scene open_scene(size_t limit) {
    start_gpu();
    return (scene){new_pool(limit), new_stream(), new_stream()};
}

static void close_scene(scene stage) {
    trim_down_to(stage.pool, 0);
    end_stream(stage.stream);
    end_stream(stage.other);
    end_pool(stage.pool);
}

static void use_temporary(cairn_pool pool, size_t size, cairn_stream stream) {
    void *temporary = TAKE(pool, size, stream);
    stamp(temporary, size, GRAPH_TAG, stream);
    CHECK_OK(cairn_free(temporary, stream));
}

static replay capture_temporary(scene stage, size_t size) {
    begin_capture(stage.stream);
    use_temporary(stage.pool, size, stage.stream);
    return end_capture(stage.stream);
}

/* Replays among new blocks, and again after a trim, which must leave the graph's memory mapped. */
static void check_replays_spare_later_blocks(scene stage, replay captured, size_t size) {
    enum { LATER_BLOCKS = 64 };
    const cairn_stream streams[] = {stage.stream, stage.other};
    void *later[LATER_BLOCKS];
    for (uint32_t i = 0; i < LATER_BLOCKS; i++) {
        later[i] = TAKE(stage.pool, size, streams[i % 2]);
        stamp(later[i], size, i, streams[i % 2]);
    }
    finish(stage.other);
    for (int i = 0; i < 10; i++) {
        launch(captured, stage.stream);
    }
    finish(stage.stream);
    for (uint32_t i = 0; i < LATER_BLOCKS; i++) {
        CHECK(is_stamped(later[i], size, i, streams[i % 2]));
        CHECK_OK(cairn_free(later[i], streams[i % 2]));
    }
    CHECK_OK(cairn_trim());
    launch(captured, stage.stream);
    finish(stage.stream);
    check_pool(stage.pool);
}

static void a_temporary_stays_with_its_graph(void) {
    const size_t sizes[] = {1000, 100 * KIB, BLOCK};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const scene stage = open_scene(0);
        const replay captured = capture_temporary(stage, sizes[i]);
        CHECK_EQ(stats_of(stage.pool).live_bytes, 0);
        check_replays_spare_later_blocks(stage, captured, sizes[i]);
        CHECK_LE(sizes[i], stats_of(stage.pool).held_bytes);
        CHECK_LE(stats_of(stage.pool).held_bytes, sizes[i] + GRANULE);
        destroy_replay(captured);
        close_scene(stage);
    }
}

static void a_capture_reuses_its_own_temporaries(void) {
    const scene stage = open_scene(2 * BLOCK);
    begin_capture(stage.stream);
    for (int i = 0; i < 20; i++) {
        use_temporary(stage.pool, BLOCK, stage.stream);
    }
    const replay captured = end_capture(stage.stream);
    launch(captured, stage.stream);
    finish(stage.stream);
    destroy_replay(captured);
    close_scene(stage);
}

static void a_block_from_a_capture_may_be_freed_after_it(void) {
    const scene stage = open_scene(0);
    begin_capture(stage.stream);
    void *result = TAKE(stage.pool, BLOCK, stage.stream);
    stamp(result, BLOCK, GRAPH_TAG, stage.stream);
    const replay captured = end_capture(stage.stream);
    launch(captured, stage.stream);
    CHECK(is_stamped(result, BLOCK, GRAPH_TAG, stage.stream));
    CHECK_OK(cairn_free(result, stage.stream));
    CHECK_REFUSED(cairn_free(result, stage.stream), CAIRN_BAD_ARGUMENT, "free");
    check_replays_spare_later_blocks(stage, captured, BLOCK);
    destroy_replay(captured);
    close_scene(stage);
}

static void a_block_from_a_capture_may_outlive_the_graph(void) {
    const scene stage = open_scene(0);
    begin_capture(stage.stream);
    void *result = TAKE(stage.pool, BLOCK, stage.stream);
    stamp(result, BLOCK, GRAPH_TAG, stage.stream);
    use_temporary(stage.pool, BLOCK, stage.stream);
    const replay captured = end_capture(stage.stream);
    launch(captured, stage.stream);
    finish(stage.stream);
    destroy_replay(captured);
    trim_down_to(stage.pool, BLOCK);

    const replay next = capture_temporary(stage, BLOCK);
    stamp(result, BLOCK, 5, stage.stream);
    launch(next, stage.stream);
    CHECK(is_stamped(result, BLOCK, 5, stage.stream));
    CHECK_OK(cairn_free(result, stage.stream));
    destroy_replay(next);
    close_scene(stage);
}

static void an_older_block_freed_in_a_capture_stays_with_the_graph(void) {
    const scene stage = open_scene(0);
    void *older = TAKE(stage.pool, BLOCK, stage.stream);
    begin_capture(stage.stream);
    stamp(older, BLOCK, GRAPH_TAG, stage.stream);
    CHECK_OK(cairn_free(older, stage.stream));
    const replay captured = end_capture(stage.stream);
    check_replays_spare_later_blocks(stage, captured, BLOCK);
    destroy_replay(captured);
    close_scene(stage);
}

static void an_older_block_marked_in_a_capture_stays_with_the_graph(void) {
    const scene stage = open_scene(0);
    void *older = TAKE(stage.pool, BLOCK, CAIRN_ANY_STREAM);
    begin_capture(stage.stream);
    stamp(older, BLOCK, GRAPH_TAG, stage.stream);
    CHECK_OK(cairn_mark_used(older, stage.stream));
    const replay captured = end_capture(stage.stream);
    CHECK_OK(cairn_free(older, stage.other));
    check_replays_spare_later_blocks(stage, captured, BLOCK);
    destroy_replay(captured);
    close_scene(stage);
}

static void a_block_of_two_graphs_stays_until_both_are_gone(void) {
    const scene stage = open_scene(0);
    for (int doomed = 0; doomed < 2; doomed++) {
        replay graphs[2];
        begin_capture(stage.stream);
        void *shared = TAKE(stage.pool, BLOCK, stage.stream);
        stamp(shared, BLOCK, GRAPH_TAG, stage.stream);
        graphs[0] = end_capture(stage.stream);
        begin_capture(stage.stream);
        stamp(shared, BLOCK, GRAPH_TAG, stage.stream);
        CHECK_OK(cairn_free(shared, stage.stream));
        graphs[1] = end_capture(stage.stream);

        destroy_replay(graphs[doomed]);
        stall(stage.other, BRIEF_MS * 1000);
        finish(stage.other);
        check_replays_spare_later_blocks(stage, graphs[1 - doomed], BLOCK);
        destroy_replay(graphs[1 - doomed]);
    }
    close_scene(stage);
}

static void a_block_stays_with_a_graph_that_many_have_followed(void) {
    const scene stage = open_scene(0);
    void *older = TAKE(stage.pool, BLOCK, CAIRN_ANY_STREAM);
    begin_capture(stage.stream);
    use_temporary(stage.pool, BLOCK, stage.stream);
    stamp(older, BLOCK, GRAPH_TAG, stage.stream);
    CHECK_OK(cairn_mark_used(older, stage.stream));
    const replay first = end_capture(stage.stream);
    replay later[100];
    for (size_t i = 0; i < COUNT_OF(later); i++) {
        later[i] = capture_temporary(stage, 1000);
    }
    CHECK_OK(cairn_free(older, stage.other));
    for (size_t i = 0; i < COUNT_OF(later); i++) {
        destroy_replay(later[i]);
    }
    check_replays_spare_later_blocks(stage, first, BLOCK);
    destroy_replay(first);
    close_scene(stage);
}

/* The graph may be launched on any stream, before work that was queued ahead of the capture. */
static void a_capture_gets_no_block_with_pending_work(void) {
    const scene stage = open_scene(0);
    void *older = TAKE(stage.pool, BLOCK, stage.stream);
    gate held;
    close_gate(&held, stage.stream, PATIENT_MS);
    stamp(older, BLOCK, 1, stage.stream);
    CHECK_OK(cairn_free(older, stage.stream));
    begin_capture(stage.stream);
    void *inside = TAKE(stage.pool, BLOCK, stage.stream);
    stamp(inside, BLOCK, GRAPH_TAG, stage.stream);
    CHECK(open_gate(&held));
    const replay captured = end_capture(stage.stream);
    CHECK(!overlap(inside, BLOCK, older, BLOCK));
    CHECK_OK(cairn_free(inside, stage.stream));
    finish(stage.stream);
    destroy_replay(captured);
    close_scene(stage);
}

static void a_capture_survives_running_out_of_memory(void) {
    const scene stage = open_scene(2 * BLOCK);
    begin_capture(stage.stream);
    void *whole = TAKE(stage.pool, 2 * BLOCK, stage.stream);
    stamp(whole, 2 * BLOCK, GRAPH_TAG, stage.stream);
    void *ptr = NULL;
    CHECK_REFUSED(cairn_pool_alloc(stage.pool, &ptr, MIB, 0, stage.stream), CAIRN_OUT_OF_MEMORY,
                  "limit");
    CHECK_OK(cairn_free(whole, stage.stream));
    destroy_replay(end_capture(stage.stream));
    close_scene(stage);
}

static void branches_of_a_capture_do_not_share_a_temporary(void) {
    const scene stage = open_scene(0);
    begin_capture(stage.stream);
    order_after(stage.other, stage.stream);
    void *left = TAKE(stage.pool, BLOCK, stage.stream);
    stamp(left, BLOCK, GRAPH_TAG, stage.stream);
    CHECK_OK(cairn_free(left, stage.stream));
    void *right = TAKE(stage.pool, BLOCK, stage.other);
    stamp(right, BLOCK, GRAPH_TAG, stage.other);
    CHECK(!overlap(left, BLOCK, right, BLOCK));
    order_after(stage.stream, stage.other);
    CHECK_OK(cairn_free(right, stage.stream));
    const replay captured = end_capture(stage.stream);
    check_replays_spare_later_blocks(stage, captured, BLOCK);
    destroy_replay(captured);
    close_scene(stage);
}

static void a_temporary_marked_on_another_branch_is_not_reused(void) {
    const scene stage = open_scene(0);
    begin_capture(stage.stream);
    void *shared = TAKE(stage.pool, BLOCK, stage.stream);
    order_after(stage.other, stage.stream);
    stamp(shared, BLOCK, GRAPH_TAG, stage.other);
    CHECK_OK(cairn_mark_used(shared, stage.other));
    CHECK_OK(cairn_free(shared, stage.stream));
    void *next = TAKE(stage.pool, BLOCK, stage.stream);
    CHECK(!overlap(shared, BLOCK, next, BLOCK));
    CHECK_OK(cairn_free(next, stage.stream));
    order_after(stage.stream, stage.other);
    destroy_replay(end_capture(stage.stream));
    close_scene(stage);
}

/* Everything that would tempt a pool to query, record on or wait for the whole context. */
static void keep_the_library_busy(int index, void *user) {
    (void)index;
    const scene *stage = user;
    use_temporary(stage->pool, 1000, stage->other);
    use_temporary(stage->pool, BLOCK, stage->other);
    void *marked = TAKE(stage->pool, 2 * BLOCK, CAIRN_ANY_STREAM);
    CHECK_OK(cairn_mark_used(marked, stage->other));
    CHECK_OK(cairn_free(marked, stage->other));
    CHECK_OK(cairn_trim());
    CHECK_OK(cairn_free(TAKE(stage->pool, 1000, stage->other), CAIRN_ANY_STREAM));
    CHECK_EQ(stats_of(stage->pool).live_blocks, 0);

    /* This takes growth, or at a limit, memory that may not be provably idle just now. */
    void *ptr = NULL;
    const cairn_status status = cairn_pool_alloc(stage->pool, &ptr, 47 * MIB, 0, stage->other);
    if (status != CAIRN_OK) {
        CHECK_REFUSED(status, CAIRN_OUT_OF_MEMORY, "48 MiB");
    }
    CHECK_OK(cairn_free(ptr, stage->other));
    CHECK_OK(cairn_pool_trim(stage->pool));
}

static void check_capture_survives(bool on_another_thread) {
    const scene stage = open_scene(0);
    const cairn_pool tight = new_pool_with((cairn_pool_options){.limit = 48 * MIB, .max_idle = 1});
    scene busy[] = {stage, {tight, stage.stream, stage.other}};
    use_temporary(stage.pool, BLOCK, stage.stream);
    begin_capture(stage.stream);
    for (size_t i = 0; i < COUNT_OF(busy); i++) {
        use_temporary(stage.pool, BLOCK, stage.stream);
        if (on_another_thread) {
            run_threads(1, keep_the_library_busy, &busy[i]);
        } else {
            keep_the_library_busy(0, &busy[i]);
        }
    }
    use_temporary(stage.pool, BLOCK, stage.stream);
    const replay captured = end_capture(stage.stream);
    check_replays_spare_later_blocks(stage, captured, BLOCK);
    destroy_replay(captured);
    close_scene(stage);
    end_pool(tight);
}

static void a_capture_survives_another_thread(void) {
    check_capture_survives(true);
}

static void a_capture_survives_its_own_thread_on_another_stream(void) {
    check_capture_survives(false);
}

static void a_free_for_any_stream_keeps_its_order_during_a_capture(void) {
    const scene stage = open_scene(0);
    const cairn_stream late = new_stream();
    contest match;
    take_first(&match, GRANULE, WITH_ROOM, late);
    write_late(&match, late, 5 * BRIEF_MS);
    begin_capture(stage.stream);
    use_temporary(stage.pool, BLOCK, stage.stream);
    free_all(&match, CAIRN_ANY_STREAM);
    take_second(&match, stage.other);
    destroy_replay(end_capture(stage.stream));
    write_early(&match, stage.other);
    CHECK_EQ(judge(&match).corrupt_blocks, 0);
    end_stream(late);
    close_scene(stage);
}

/* Programs keep graphs for hours, and may never name the captured stream again. */
static void a_finished_capture_hinders_nothing(void) {
    const scene stage = open_scene(4 * BLOCK);
    const replay captured = capture_temporary(stage, BLOCK);
    for (int round = 0; round < 4; round++) {
        CHECK_OK(cairn_free(TAKE(stage.pool, 3 * BLOCK, stage.other), CAIRN_ANY_STREAM));
        use_temporary(stage.pool, 3 * BLOCK, stage.other);
        use_temporary(stage.pool, 3 * BLOCK, NULL);
    }
    CHECK_OK(cairn_pool_trim(stage.pool));
    CHECK_EQ(stats_of(stage.pool).held_bytes, BLOCK);
    destroy_replay(captured);
    close_scene(stage);
}

static void memory_stays_while_a_launch_is_pending(void) {
    const scene stage = open_scene(0);
    const replay captured = capture_temporary(stage, BLOCK);
    stall(stage.stream, 2 * BRIEF_MS * 1000);
    launch(captured, stage.stream);
    destroy_replay(captured);
    void *later = TAKE(stage.pool, BLOCK, stage.other);
    stamp(later, BLOCK, 1, stage.other);
    finish(stage.other);
    finish(stage.stream);
    CHECK(is_stamped(later, BLOCK, 1, stage.other));
    CHECK_OK(cairn_free(later, stage.other));
    close_scene(stage);
}

static void a_destroyed_graph_gives_its_memory_back_unasked(void) {
    const scene stage = open_scene(BLOCK);
    destroy_replay(capture_temporary(stage, BLOCK));
    void *whole = NULL;
    const uint64_t deadline = deadline_in(PATIENT_MS);
    while (cairn_pool_alloc(stage.pool, &whole, BLOCK, 0, stage.other) == CAIRN_OUT_OF_MEMORY) {
        CHECK(keep_waiting(deadline));
    }
    CHECK(whole && is_usable(whole, BLOCK, stage.other));
    CHECK_OK(cairn_free(whole, stage.other));
    close_scene(stage);
}

/* On a busy machine the driver may now and then tell too late. */
static void the_very_next_request_gets_it(void) {
    const scene stage = open_scene(BLOCK);
    int served = 0;
    for (int round = 0; round < 20; round++) {
        destroy_replay(capture_temporary(stage, BLOCK));
        void *whole = NULL;
        served += cairn_pool_alloc(stage.pool, &whole, BLOCK, 0, stage.other) == CAIRN_OK;
        CHECK_OK(cairn_free(whole, stage.other));
        trim_down_to(stage.pool, 0);
    }
    CHECK_LE(15, served);
    close_scene(stage);
}

static void a_graph_may_outlive_its_pool(void) {
    scene stage = open_scene(0);
    const replay captured = capture_temporary(stage, BLOCK);
    CHECK_OK(cairn_pool_destroy(stage.pool));
    stage.pool = new_pool(0);
    check_replays_spare_later_blocks(stage, captured, BLOCK);
    CHECK_EQ(device_info(0).held_bytes, BLOCK);
    destroy_replay(captured);
    const uint64_t deadline = deadline_in(PATIENT_MS);
    while (device_info(0).held_bytes > 0) {
        CHECK(keep_waiting(deadline));
        CHECK_OK(cairn_trim());
    }
    close_scene(stage);
}

RUN_TESTS_SHARING_A_GPU(TEST(a_temporary_stays_with_its_graph),
                        TEST(a_capture_reuses_its_own_temporaries),
                        TEST(a_block_from_a_capture_may_be_freed_after_it),
                        TEST(a_block_from_a_capture_may_outlive_the_graph),
                        TEST(an_older_block_freed_in_a_capture_stays_with_the_graph),
                        TEST(an_older_block_marked_in_a_capture_stays_with_the_graph),
                        TEST(a_block_of_two_graphs_stays_until_both_are_gone),
                        TEST(a_block_stays_with_a_graph_that_many_have_followed),
                        TEST(a_capture_gets_no_block_with_pending_work),
                        TEST(a_capture_survives_running_out_of_memory),
                        TEST(branches_of_a_capture_do_not_share_a_temporary),
                        TEST(a_temporary_marked_on_another_branch_is_not_reused),
                        TEST(a_capture_survives_another_thread),
                        TEST(a_capture_survives_its_own_thread_on_another_stream),
                        TEST(a_free_for_any_stream_keeps_its_order_during_a_capture),
                        TEST(a_finished_capture_hinders_nothing),
                        TEST(memory_stays_while_a_launch_is_pending),
                        TEST(a_destroyed_graph_gives_its_memory_back_unasked),
                        TEST(the_very_next_request_gets_it), TEST(a_graph_may_outlive_its_pool))
