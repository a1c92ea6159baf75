/* Cached blocks that others share, or that end without the cache being asked. */
#include "cache_fixture.h"

static void an_exported_block_is_not_kept(void) {
    start();
    char handle[64];
    leave_idle(KIB, 0);
    const drv_address block = create_block(KIB);
    MUST(cu.ipc_export(handle, block));
    MUST(cu.memory_free(block));
    CHECK_EQ(counts().plain_allocations, 0);
    check_all();
}

static void set_flag_late(void *flag) {
    settle();
    set_flag(flag);
}

static void a_free_waits_for_peers_and_blocks_stay_at_home(void) {
    drv_context owner = start();
    CHECK(is_caching());
    const drv_address block = create_block(KIB);
    start_device(1);
    MUST(cu.context_enable_peer(owner, 0));
    atomic_bool ran = false;
    MUST(cu.launch_host(create_stream(DRV_STREAM_NON_BLOCKING), set_flag_late, &ran));
    MUST(cu.memory_free(block));
    CHECK(ran);
    CHECK_EQ(depots[0].idle, 2 * KIB);

    int device = 0;
    MUST(cu.pointer_attribute(&device, DRV_POINTER_DEVICE_ORDINAL, create_block(KIB)));
    CHECK_EQ(device, 1);
    check_all();
}

static void resets_leave_nothing_behind(void) {
    drv_context primary = start();
    static char host[8 * MIB];
    leave_idle(256 * MIB, 0);
    for (int round = 0; round < 20; round++) {
        CHECK_EQ(free_bytes(), DEVICE);
        const drv_address kept = create_block(256 * MIB);
        MUST(cu.memory_free(create_block(256 * MIB)));
        CHECK_EQ(depots[0].idle, 256 * MIB);
        MUST(cu.upload(kept, host, round < 4 ? sizeof host : MIB));
        CHECK(is_caching());
        MUST(cu.primary_reset(0));
        CHECK_EQ(depots[0].held, 0);
        MUST(cu.primary_retain(&primary, 0));
        check_all();
    }
}

static void a_block_freed_behind_our_back_is_not_mistaken(void) {
    start();
    leave_idle(MIB, 0);
    const drv_address block = create_block(MIB);
    MUST(driver.memory_free(block));
    const drv_address managed = (uintptr_t)create_managed(MIB);
    CHECK_EQ(managed, block);
    MUST(cu.memory_free(managed));
    CHECK_EQ(counts().managed_bytes, 0);
    CHECK_EQ(depots[0].held, 0);
}

static void a_capture_ends_with_its_own_stream_or_context_only(void) {
    start();
    const drv_stream first = create_stream(DRV_STREAM_NON_BLOCKING);
    MUST(cu.begin_capture(first, DRV_CAPTURE_MODE_RELAXED));
    MUST(cu.stream_destroy(create_stream(DRV_STREAM_NON_BLOCKING)));
    CHECK(!is_caching());
    MUST(cu.stream_destroy(first));
    CHECK(is_caching());

    const drv_stream own = (drv_stream)CAIRN_PER_THREAD_STREAM;
    drv_graph graph = NULL;
    MUST(cu.begin_capture(own, DRV_CAPTURE_MODE_RELAXED));
    start_device(1);
    MUST(cu.begin_capture(own, DRV_CAPTURE_MODE_RELAXED));
    start_device(0);
    MUST(cu.end_capture(own, &graph));
    MUST(cu.primary_reset(0));
    start_device(0);
    CHECK(!is_caching());
    MUST(cu.primary_reset(1));
    CHECK(is_caching());
    check_all();
}

RUN_TESTS(TEST(an_exported_block_is_not_kept), TEST(a_free_waits_for_peers_and_blocks_stay_at_home),
          TEST(resets_leave_nothing_behind), TEST(a_block_freed_behind_our_back_is_not_mistaken),
          TEST(a_capture_ends_with_its_own_stream_or_context_only))
