/* Several devices, and peer access between them. */
#include "contest.h"

#include <stdlib.h>

static drv_context contexts[2];

static void start_two_devices(void) {
    setenv("CAIRN_SIM_DEVICES", "2", 1);
    start_gpu();
    contexts[1] = use_device(1);
    contexts[0] = use_device(0);
}

static void switch_to(int device) {
    CHECK_GPU(gpu.context_set(contexts[device]));
}

static cairn_stream new_stream_on(int device) {
    CHECK_GPU(gpu.context_push(contexts[device]));
    const cairn_stream stream = new_stream();
    drv_context popped = NULL;
    CHECK_GPU(gpu.context_pop(&popped));
    return stream;
}

static void check_both_devices_empty(void) {
    check_pool_empties(default_pool(0));
    check_pool_empties(default_pool(1));
}

static void the_stream_decides_the_device(void) {
    start_two_devices();
    const cairn_stream far = new_stream_on(1);
    const size_t free_before[] = {device_info(0).free_bytes, device_info(1).free_bytes};
    void *ptr = NULL;
    CHECK_OK(cairn_alloc(&ptr, 64 * MIB, far));
    CHECK_EQ(info_of(ptr).device, 1);
    CHECK(info_of(ptr).pool == default_pool(1));
    CHECK_EQ(device_info(0).free_bytes, free_before[0]);
    CHECK_LE(device_info(1).free_bytes, free_before[1] - 64 * MIB);
    CHECK(current_context() == contexts[0]);
    CHECK_OK(cairn_free(ptr, far));
    check_both_devices_empty();
    CHECK(current_context() == contexts[0]);
}

static void a_default_stream_is_that_of_the_pool_or_block(void) {
    start_two_devices();
    switch_to(1);
    const cairn_stream second = new_stream();
    contest match;
    take_first(&match, GRANULE, AT_THE_LIMIT, NULL);
    write_late(&match, NULL, BRIEF_MS);
    switch_to(0);
    free_all(&match, NULL);
    void *block = TAKE(default_pool(1), MIB, NULL);
    CHECK_EQ(info_of(block).device, 1);
    CHECK_OK(cairn_free(block, CAIRN_ANY_STREAM));
    CHECK(current_context() == contexts[0]);
    switch_to(1);
    take_second(&match, second);
    write_early(&match, second);
    CHECK_EQ(judge(&match).corrupt_blocks, 0);
}

static void move_between_devices(int index, void *user) {
    (void)user;
    for (uint32_t round = 0; round < 40; round++) {
        const int device = (int)(round % 2);
        const uint32_t tag = round << 8 | (uint32_t)index;
        switch_to(device);
        void *ptr = NULL;
        CHECK_OK(cairn_alloc(&ptr, MIB, CAIRN_PER_THREAD_STREAM));
        CHECK_EQ(info_of(ptr).device, device);
        stamp(ptr, MIB, tag, CAIRN_PER_THREAD_STREAM);
        stall(CAIRN_PER_THREAD_STREAM, 500);
        CHECK(is_stamped(ptr, MIB, tag, CAIRN_PER_THREAD_STREAM));
        stall(CAIRN_PER_THREAD_STREAM, 500);
        stamp(ptr, MIB, UINT32_MAX, CAIRN_PER_THREAD_STREAM);
        CHECK_OK(cairn_free(ptr, CAIRN_PER_THREAD_STREAM));
    }
}

static void per_thread_streams_follow_their_threads_across_devices(void) {
    start_two_devices();
    run_threads(2, move_between_devices, NULL);
    check_both_devices_empty();
}

static void each_device_has_the_whole_of_cairn_limit(void) {
    setenv("CAIRN_LIMIT", "64MiB", 1);
    start_two_devices();
    void *near = TAKE(default_pool(0), 64 * MIB, NULL);
    void *far = TAKE(default_pool(1), 64 * MIB, NULL);
    void *ptr = NULL;
    CHECK_REFUSED(cairn_pool_alloc(default_pool(1), &ptr, 1, 0, NULL), CAIRN_OUT_OF_MEMORY,
                  "device 1");
    CHECK_OK(cairn_free(near, NULL));
    CHECK_OK(cairn_free(far, NULL));
    check_both_devices_empty();
}

static void a_peer_reaches_present_future_and_moved_blocks(void) {
    setenv("CAIRN_LIMIT", "64MiB", 1);
    start_two_devices();
    CHECK_EQ(device_info(0).peers & 2, 2);
    const cairn_stream far = new_stream_on(1);
    const cairn_pool pool = default_pool(0);
    void *present = TAKE(pool, 1000, CAIRN_ANY_STREAM);
    void *hole = TAKE(pool, 20 * MIB, CAIRN_ANY_STREAM);
    CHECK_OK(cairn_pool_allow_peer(pool, 1));
    CHECK_OK(cairn_pool_allow_peer(pool, 1));
    CHECK_OK(cairn_pool_allow_peer(pool, 0));
    CHECK(current_context() == contexts[0]);
    void *future = TAKE(pool, 4 * MIB, CAIRN_ANY_STREAM);
    CHECK_OK(cairn_free(hole, CAIRN_ANY_STREAM));
    void *moved = TAKE(pool, 56 * MIB, CAIRN_ANY_STREAM);

    void *const blocks[] = {present, future, moved};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        const size_t size = info_of(blocks[i]).size;
        switch_to(1);
        stamp(blocks[i], size, 3, far);
        finish(far);
        switch_to(0);
        CHECK(is_stamped(blocks[i], size, 3, NULL));
        CHECK_OK(cairn_free(blocks[i], NULL));
    }
    check_both_devices_empty();
}

static void check_order_with_a_peers_stream(bool marked) {
    start_two_devices();
    const cairn_stream near = new_stream_on(0);
    const cairn_stream far = new_stream_on(1);
    for (room space = WITH_ROOM; space <= AT_THE_LIMIT; space++) {
        contest match;
        take_first(&match, GRANULE, space, CAIRN_ANY_STREAM);
        CHECK_OK(cairn_pool_allow_peer(match.pool, 1));
        switch_to(1);
        write_late(&match, far, BRIEF_MS);
        switch_to(0);
        if (marked) {
            mark_all(&match, far);
        }
        free_all(&match, marked ? near : far);
        take_second(&match, near);
        write_early(&match, near);
        finish(far);
        CHECK_EQ(judge(&match).corrupt_blocks, 0);
    }
}

static void a_block_may_be_freed_on_a_peers_stream(void) {
    check_order_with_a_peers_stream(false);
}

static void a_block_may_be_marked_on_a_peers_stream(void) {
    check_order_with_a_peers_stream(true);
}

RUN_TESTS(TEST(the_stream_decides_the_device), TEST(a_default_stream_is_that_of_the_pool_or_block),
          TEST(per_thread_streams_follow_their_threads_across_devices),
          TEST(each_device_has_the_whole_of_cairn_limit),
          TEST(a_peer_reaches_present_future_and_moved_blocks),
          TEST(a_block_may_be_freed_on_a_peers_stream),
          TEST(a_block_may_be_marked_on_a_peers_stream))
