/* Simulated device memory, as host functions and copies see it. */
#include "simulator.h"

#include <unistd.h>

static unsigned *host_view(drv_address address) {
    return (unsigned *)(uintptr_t)address;
}

/* The kernel reports the fault that reading the address here would cause. */
static bool is_readable(drv_address address) {
    int ends[2];
    CHECK_EQ(pipe(ends), 0);
    const bool readable = write(ends[1], host_view(address), 1) == 1;
    close(ends[0]);
    close(ends[1]);
    return readable;
}

static void only_accessible_mappings_can_be_touched(void) {
    start_simulator();
    const drv_address base = reserve(2 * GRANULE);
    const drv_memory memory = create_memory(GRANULE);
    EXPECT_THAT(!is_readable(base));
    MUST(cu.map(base, GRANULE, 0, memory, 0));
    EXPECT_THAT(!is_readable(base));
    MUST(allow(base, GRANULE, 0));
    EXPECT_THAT(is_readable(base) && !is_readable(base + GRANULE));
    *host_view(base) = 5;
    MUST(cu.unmap(base, GRANULE));
    EXPECT_THAT(!is_readable(base));

    MUST(cu.map(base + GRANULE, GRANULE, 0, memory, 0));
    const drv_access read_only = {{DRV_LOCATION_DEVICE, 0}, DRV_ACCESS_READ};
    MUST(cu.set_access(base + GRANULE, GRANULE, &read_only, 1));
    EXPECT(word_at(base + GRANULE), 5);
    EXPECT(cu.fill32(base + GRANULE, 0, 1), DRV_INVALID_VALUE);
}

static void freed_addresses_fault_and_come_back(void) {
    start_simulator();
    unsigned value = 0;
    const drv_address block = create_buffer(KIB);
    *host_view(block) = 5;
    MUST(cu.memory_free(block));
    EXPECT_THAT(!is_readable(block));
    EXPECT(cu.copy((uintptr_t)&value, block, sizeof value), DRV_INVALID_VALUE);
    EXPECT(cu.copy(block, (uintptr_t)&value, sizeof value), DRV_INVALID_VALUE);
    EXPECT(cu.copy(4 * KIB, (uintptr_t)&value, sizeof value), DRV_INVALID_VALUE);

    drv_address again = 0;
    MUST(cu.memory_alloc(&again, KIB));
    EXPECT(again, block);
    EXPECT(*host_view(again), 0);
}

static void the_account_is_exact(void) {
    setenv("CAIRN_SIM_MEMORY", "9MiB", 1);
    start_simulator();
    const drv_memory_properties properties = memory_on(0);
    drv_address block = 0;
    drv_memory memory = 0;
    MUST(cu.memory_alloc(&block, GRANULE + 1));
    EXPECT(free_bytes(), 5 * MIB);
    EXPECT(cu.memory_alloc(&block, (4 * MIB) + 1), DRV_OUT_OF_MEMORY);
    EXPECT(cu.memory_alloc(&block, SIZE_MAX), DRV_OUT_OF_MEMORY);
    EXPECT(cu.memory_create(&memory, 3 * GRANULE, &properties, 0), DRV_OUT_OF_MEMORY);

    const drv_address base = reserve(2 * GRANULE);
    map_new(base, 2 * GRANULE);
    EXPECT(free_bytes(), MIB);
    EXPECT(counts().mappings, 1);
    EXPECT(counts().physical_handles, 0);
    MUST(cu.unmap(base, 2 * GRANULE));
    MUST(cu.memory_free(block));
    EXPECT(free_bytes(), 9 * MIB);
    EXPECT(counts().mappings + counts().plain_allocations, 0);
}

static void a_whole_device_costs_only_what_is_touched(void) {
    start_simulator();
    const size_t size = 40 * GIB;
    const drv_address mapped = reserve(size);
    drv_address plain = 0;
    for (size_t offset = 0; offset < size; offset += 64 * GRANULE) {
        map_new(mapped + offset, 64 * GRANULE);
    }
    MUST(cu.memory_alloc(&plain, size));
    EXPECT(free_bytes(), 0);
    *host_view(plain) = 1;
    *host_view(mapped) = 1;
    EXPECT(resident_pages(plain), 1);
    EXPECT(resident_pages(plain + size - GRANULE), 0);
    EXPECT_THAT(resident_pages(mapped) > 0);
    EXPECT(resident_pages(mapped + size - GRANULE), 0);
}

static void note_status(__attribute__((unused)) drv_stream stream, drv_result status, void *seen) {
    *(drv_result *)seen = status;
}

static void unmapping_under_a_fill_poisons_the_context(void) {
    start_simulator();
    const drv_address base = reserve(GRANULE);
    drv_stream stream = create_stream(DRV_STREAM_NON_BLOCKING);
    static atomic_bool ran;
    drv_result seen = DRV_SUCCESS;
    map_new(base, GRANULE);
    gate *held = close_gate(stream);
    MUST(cu.fill32_async(base, 1, 1, stream));
    MUST(cu.launch_host(stream, set_flag, &ran));
    MUST(cu.stream_add_callback(stream, note_status, &seen, 0));
    drv_event filled = record_on(stream);
    MUST(cu.unmap(base, GRANULE));
    open_gate(held);

    drv_address block = 0;
    EXPECT(cu.context_synchronize(), DRV_ILLEGAL_ADDRESS);
    EXPECT(cu.event_query(filled), DRV_ILLEGAL_ADDRESS);
    EXPECT(cu.memory_alloc(&block, 1), DRV_ILLEGAL_ADDRESS);
    EXPECT(ran, false);
    EXPECT(seen, DRV_ILLEGAL_ADDRESS);
    EXPECT(counts().violations, 1);

    MUST(cu.primary_reset(0));
    start_device(0);
    EXPECT_OK(cu.memory_alloc(&block, 1));
}

static void peers_need_access_of_the_right_kind(void) {
    setenv("CAIRN_SIM_DEVICES", "2", 1);
    drv_context owner = start_simulator();
    const drv_address plain = create_buffer(KIB);
    const drv_address mapped = reserve(GRANULE);
    map_new(mapped, GRANULE);

    start_device(1);
    EXPECT(free_bytes(), 80 * GIB);
    EXPECT(word_at(plain), -DRV_INVALID_VALUE);
    EXPECT_OK(cu.context_enable_peer(owner, 0));
    EXPECT(cu.context_enable_peer(owner, 0), DRV_PEER_ALREADY_ENABLED);
    EXPECT(word_at(plain), 0);
    EXPECT(word_at(mapped), -DRV_INVALID_VALUE);
    EXPECT_OK(allow(mapped, GRANULE, 1));
    EXPECT_OK(cu.context_disable_peer(owner));
    EXPECT(cu.context_disable_peer(owner), DRV_PEER_NOT_ENABLED);
    EXPECT(word_at(plain), -DRV_INVALID_VALUE);
    EXPECT(word_at(mapped), 0);

    int attributes[] = {DRV_POINTER_DEVICE_ORDINAL, DRV_POINTER_RANGE_START};
    int device = 0;
    drv_address start = 0;
    void *values[] = {&device, &start};
    const drv_address own = create_buffer(KIB);
    EXPECT_OK(cu.pointer_attributes(2, attributes, values, own + 1));
    EXPECT(device, 1);
    EXPECT(start, own);
}

RUN_TESTS(TEST(only_accessible_mappings_can_be_touched), TEST(freed_addresses_fault_and_come_back),
          TEST(the_account_is_exact), TEST(a_whole_device_costs_only_what_is_touched),
          TEST(unmapping_under_a_fill_poisons_the_context),
          TEST(peers_need_access_of_the_right_kind))
