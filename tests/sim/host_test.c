/* Simulated pinned, registered and managed memory. */
#include "simulator.h"

static void bytes_are_counted_as_asked(void) {
    start_simulator();
    char *pages = create_pages(KIB);
    void *pinned = create_pinned(100);
    const drv_address managed = (uintptr_t)create_managed(3000);
    MUST(register_range(pages, 20));
    MUST(register_range(pages + 20, 3));
    EXPECT(counts().pinned_bytes, 123);
    EXPECT(counts().registrations, 2);
    EXPECT(counts().managed_bytes, 3000);
    EXPECT(counts().plain_allocations, 0);
    EXPECT(device_attribute(DRV_ATTRIBUTE_SAME_REGISTERED_ADDRESS), 1);
    EXPECT(device_attribute(DRV_ATTRIBUTE_NUMA_NODE), 0);

    MUST(cu.host_free(pinned));
    MUST(cu.host_unregister(pages));
    MUST(cu.memory_free(managed));
    EXPECT(counts().pinned_bytes, 3);
    EXPECT(counts().managed_bytes, 0);
    create_managed(1);
    MUST(cu.primary_reset(0));
    EXPECT(counts().pinned_bytes + counts().registrations + counts().managed_bytes, 0);
    EXPECT(counts().violations, 0);
}

static void registration_touches_no_page(void) {
    start_simulator();
    char *pages = create_pages(GRANULE);
    MUST(register_range(pages, GRANULE));
    EXPECT(resident_pages((uintptr_t)pages), 0);
}

static void each_kind_has_its_own_free(void) {
    start_simulator();
    char *pages = create_pages(KIB);
    void *pinned = create_pinned(KIB);
    MUST(register_range(pages, KIB));
    EXPECT(register_range(pinned, KIB), DRV_INVALID_VALUE);
    EXPECT(cu.host_unregister(pinned), DRV_NOT_REGISTERED);
    EXPECT(counts().violations, 0);
    EXPECT(cu.host_free(pages), DRV_INVALID_VALUE);
    EXPECT(cu.host_free(create_managed(KIB)), DRV_INVALID_VALUE);
    EXPECT(cu.memory_free((uintptr_t)pinned), DRV_INVALID_VALUE);
    EXPECT(cu.host_unregister(pages + 1), DRV_INVALID_VALUE);
    EXPECT(counts().violations, 4);
    EXPECT(counts().pinned_bytes, 2 * KIB);
}

/* Holds its stream until the count of violations has reached the given one. */
static void await_violations(void *count) {
    for (int tries = 0; tries < 500 && counts().violations < (uintptr_t)count; tries++) {
        settle();
    }
}

static void unpinning_under_a_pending_copy_is_a_violation(void) {
    start_simulator();
    const drv_address block = create_buffer(KIB);
    char *pages = create_pages(KIB);
    char *pinned = create_pinned(KIB);
    MUST(register_range(pages, KIB));
    MUST(cu.launch_host(NULL, await_violations, (void *)1));
    MUST(cu.upload_async(block, pages + 8, 8, NULL));
    EXPECT_OK(cu.host_unregister(pages));
    EXPECT(counts().violations, 1);

    MUST(cu.launch_host(NULL, await_violations, (void *)2));
    MUST(cu.fill8_async((uintptr_t)pinned + KIB - 1, 1, 1, NULL));
    EXPECT_OK(cu.host_free(pinned));
    EXPECT(counts().violations, 2);
}

static void unpinning_beside_a_pending_copy_only_waits(void) {
    start_simulator();
    const drv_address block = create_buffer(KIB);
    char *pages = create_pages(KIB);
    MUST(register_range(pages, 8));
    MUST(register_range(pages + 8, 8));
    MUST(cu.upload(block, pages, 8));
    MUST(cu.launch_host(NULL, pause_briefly, NULL));
    MUST(cu.upload_async(block, pages + 8, 8, NULL));
    EXPECT_OK(cu.host_unregister(pages));
    EXPECT_OK(cu.stream_query(NULL));
    EXPECT(counts().violations, 0);
}

static void copies_need_the_whole_range_registered_and_mapped(void) {
    start_simulator();
    const drv_address block = create_buffer(KIB);
    char *pages = create_pages(KIB);
    MUST(register_range(pages + 8, 8));
    EXPECT(cu.upload(block, pages, 9), DRV_INVALID_VALUE);
    EXPECT(cu.upload(block, pages, KIB), DRV_INVALID_VALUE);
    EXPECT(counts().violations, 0);
    CHECK_EQ(munmap(pages, KIB), 0);
    EXPECT(cu.upload(block, pages + 8, 8), DRV_INVALID_VALUE);
    EXPECT(counts().violations, 1);
}

static void only_portable_registrations_serve_other_contexts(void) {
    drv_context context = start_simulator();
    char *pages = create_pages(KIB);
    MUST(cu.host_register(pages, 8, DRV_REGISTER_DEVICE_MAP));
    MUST(register_range(pages + 8, 8));
    EXPECT_OK(cu.fill8((uintptr_t)pages, 1, 8));
    MUST(cu.context_create(&context, 0, 0));
    EXPECT(cu.fill8((uintptr_t)pages, 1, 8), DRV_INVALID_VALUE);
    EXPECT_OK(cu.fill8((uintptr_t)pages + 8, 1, 8));
    EXPECT_OK(cu.upload(create_buffer(KIB), pages, 8));
}

static void many_registrations_are_told_apart(void) {
    enum { COUNT = 100000, STRIDE = 7919 };
    start_simulator();
    char *pages = create_pages((size_t)2 * COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        MUST(register_range(pages + (2 * i), 1));
    }
    EXPECT(counts().registrations, COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        char *byte = pages + (2 * (i * STRIDE % COUNT));
        CHECK_EQ(memory_type((uintptr_t)byte), DRV_MEMORY_TYPE_HOST);
        CHECK_EQ(memory_type((uintptr_t)byte + 1), -DRV_INVALID_VALUE);
        MUST(i % 10 == 0 ? DRV_SUCCESS : cu.host_unregister(byte));
    }
    EXPECT(counts().registrations, COUNT / 10);
    MUST(cu.primary_reset(0));
    EXPECT(counts().registrations, 0);
}

static void managed_memory_is_not_bound_to_a_device(void) {
    setenv("CAIRN_SIM_DEVICES", "2", 1);
    setenv("CAIRN_SIM_MEMORY", "8MiB", 1);
    start_simulator();
    char *managed = create_managed(64 * MIB);
    EXPECT(free_bytes(), 8 * MIB);
    start_device(1);
    EXPECT_OK(cu.fill8((uintptr_t)managed + (63 * MIB), 4, 1));
    EXPECT(managed[63 * MIB], 4);

    int devices[4] = {0};
    int owner = -1;
    MUST(cu.advise((uintptr_t)managed, MIB, DRV_ADVISE_ACCESSED_BY, 1));
    MUST(cu.advise((uintptr_t)managed, MIB, DRV_ADVISE_ACCESSED_BY, DRV_DEVICE_HOST));
    MUST(cu.range_attribute(devices, 3 * sizeof *devices, DRV_RANGE_ACCESSED_BY, (uintptr_t)managed,
                            MIB));
    EXPECT_THAT(devices[0] == DRV_DEVICE_HOST && devices[1] == 1);
    EXPECT_THAT(devices[2] == DRV_DEVICE_NONE && devices[3] == 0);
    MUST(cu.pointer_attribute(&owner, DRV_POINTER_DEVICE_ORDINAL, (uintptr_t)create_managed(1)));
    EXPECT(owner, 1);
}

static void advice_matches_a_model(void) {
    enum { PAGES = 64, STEPS = 2000 };
    setenv("CAIRN_SIM_DEVICES", "2", 1);
    start_simulator();
    const size_t page = page_size();
    char *managed = create_managed(PAGES * page);
    int model[PAGES] = {0};
    uint64_t seed = 1;
    MUST(cu.advise((uintptr_t)managed, PAGES * page, DRV_ADVISE_PREFER, 0));
    for (int step = 0; step < STEPS; step++) {
        const size_t offset = next_random(&seed) % (PAGES * page);
        const size_t size = 1 + (next_random(&seed) % size_min(4 * page, (PAGES * page) - offset));
        const int device = (int)(next_random(&seed) % 3) - 1;
        int common = model[offset / page];
        for (size_t i = offset / page; i <= (offset + size - 1) / page; i++) {
            common = model[i] == common ? common : DRV_DEVICE_NONE;
            model[i] = device;
        }
        CHECK_EQ(range_attribute(DRV_RANGE_PREFERRED, managed + offset, size), common);
        MUST(cu.advise((uintptr_t)managed + offset, size, DRV_ADVISE_PREFER, device));
    }
    EXPECT(cu.advise((uintptr_t)managed + 1, PAGES * page, DRV_ADVISE_PREFER, 0),
           DRV_INVALID_VALUE);
    EXPECT(cu.advise((uintptr_t)managed, 1, 0, 0), DRV_INVALID_VALUE);
}

static void a_prefetch_ruins_a_capture(void) {
    start_simulator();
    const drv_address managed = (uintptr_t)create_managed(KIB);
    drv_stream stream = create_stream(0);
    MUST(cu.begin_capture(stream, DRV_CAPTURE_MODE_RELAXED));
    EXPECT(cu.prefetch(managed, KIB, 0, stream), DRV_CAPTURE_UNSUPPORTED);
    EXPECT(capture_status(stream), DRV_CAPTURE_RUINED);
}

RUN_TESTS(TEST(bytes_are_counted_as_asked), TEST(registration_touches_no_page),
          TEST(each_kind_has_its_own_free), TEST(unpinning_under_a_pending_copy_is_a_violation),
          TEST(unpinning_beside_a_pending_copy_only_waits),
          TEST(copies_need_the_whole_range_registered_and_mapped),
          TEST(only_portable_registrations_serve_other_contexts),
          TEST(many_registrations_are_told_apart), TEST(managed_memory_is_not_bound_to_a_device),
          TEST(advice_matches_a_model), TEST(a_prefetch_ruins_a_capture))
