/* Settings, injected faults and counters. */
#include "simulator.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void defaults(void) {
    start_simulator();
    int count = 0;
    int version = 0;
    int virtual_memory = 0;
    size_t total = 0;
    MUST(cu.device_count(&count));
    MUST(cu.get_version(&version));
    MUST(cu.device_memory(&total, 0));
    MUST(cu.device_attribute(&virtual_memory, DRV_ATTRIBUTE_VIRTUAL_MEMORY, 0));
    EXPECT(count, 1);
    EXPECT(version, 13000);
    EXPECT(total, 80 * GIB);
    EXPECT(virtual_memory, 1);
}

static void settings_are_read_at_init(void) {
    load_simulator();
    setenv("CAIRN_SIM_DEVICES", "3", 1);
    setenv("CAIRN_SIM_MEMORY", "64MiB", 1);
    start_device(2);
    int count = 0;
    size_t total = 0;
    MUST(cu.device_count(&count));
    MUST(cu.device_memory(&total, 2));
    EXPECT(count, 3);
    EXPECT(total, 64 * MIB);
    EXPECT(cu.device_memory(&total, 3), DRV_INVALID_DEVICE);
}

static void no_device(void) {
    setenv("CAIRN_SIM_DEVICES", "0", 1);
    load_simulator();
    int count = 0;
    EXPECT(cu.init(0), DRV_NO_DEVICE);
    EXPECT(cu.device_count(&count), DRV_NOT_INITIALIZED);
}

static void no_virtual_memory(void) {
    setenv("CAIRN_SIM_VIRTUAL_MEMORY", "0", 1);
    start_simulator();
    int supported = 1;
    drv_address address = 0;
    MUST(cu.device_attribute(&supported, DRV_ATTRIBUTE_VIRTUAL_MEMORY, 0));
    EXPECT(supported, 0);
    EXPECT(cu.address_reserve(&address, GRANULE, 0, 0, 0), DRV_NOT_SUPPORTED);
    EXPECT_OK(cu.memory_alloc(&address, GRANULE));
}

static void registered_addresses_may_be_said_to_differ(void) {
    setenv("CAIRN_SIM_SAME_REGISTERED_ADDRESS", "0", 1);
    start_simulator();
    char *pages = create_pages(KIB);
    drv_address address = 0;
    EXPECT(device_attribute(DRV_ATTRIBUTE_SAME_REGISTERED_ADDRESS), 0);
    MUST(register_range(pages, KIB));
    EXPECT_OK(cu.host_device_pointer(&address, pages, 0));
    EXPECT(address, (uintptr_t)pages);
}

static void version_12_0_lacks_the_context_event(void) {
    setenv("CAIRN_SIM_VERSION", "12000", 1);
    drv_context context = start_simulator();
    int version = 0;
    MUST(cu.get_version(&version));
    EXPECT(version, 12000);
    EXPECT_THAT(stream_id(NULL) > 0);
    EXPECT(cu.context_record(context, create_event()), DRV_NOT_SUPPORTED);
    EXPECT(device_attribute(DRV_ATTRIBUTE_NUMA_NODE), -DRV_INVALID_VALUE);
}

static void version_11_lacks_stream_ids(void) {
    setenv("CAIRN_SIM_VERSION", "11080", 1);
    start_simulator();
    EXPECT(stream_id(NULL), -DRV_NOT_SUPPORTED);
    EXPECT(capture_status(NULL), DRV_CAPTURE_NONE);
}

static void expect_refusal(const char *name, const char *value) {
    set_case(value);
    int ends[2];
    CHECK_EQ(pipe(ends), 0);
    const pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        setenv(name, value, 1);
        cu.init(0);
        _exit(cu.init(0));
    }
    int status = 0;
    char message[512] = "";
    close(ends[1]);
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    const ssize_t length = read(ends[0], message, sizeof message - 1);
    close(ends[0]);
    EXPECT(WEXITSTATUS(status), DRV_INVALID_VALUE);
    EXPECT_THAT(strstr(message, name) && strstr(message, value));
    EXPECT(strcspn(message, "\n") + 1, length);
}

static void malformed_settings_give_one_line(void) {
    load_simulator();
    expect_refusal("CAIRN_SIM_MEMORY", "lots");
    expect_refusal("CAIRN_SIM_MEMORY", "0");
    expect_refusal("CAIRN_SIM_DEVICES", "-1");
    expect_refusal("CAIRN_SIM_DEVICES", "65");
    expect_refusal("CAIRN_SIM_VERSION", "12.5");
    expect_refusal("CAIRN_SIM_VIRTUAL_MEMORY", "no");
    expect_refusal("CAIRN_SIM_SAME_REGISTERED_ADDRESS", "2");
}

static void one_call_fails_and_does_nothing(void) {
    start_simulator();
    drv_address block = 0;
    const uint64_t calls = counts().calls;
    cairn_sim_fail(NULL, 1, DRV_UNKNOWN, false);
    EXPECT(capture_status(NULL), DRV_CAPTURE_NONE);
    EXPECT(cu.memory_alloc(&block, 1), DRV_UNKNOWN);
    EXPECT(block, 0);
    EXPECT_OK(cu.memory_alloc(&block, 1));
    EXPECT(counts().plain_allocations, 1);
    EXPECT(counts().faults, 1);
    EXPECT(counts().calls, calls + 3);
    EXPECT(cairn_sim_calls("cuMemAlloc_v2"), 2);
}

static void a_named_call_fails_until_turned_off(void) {
    start_simulator();
    drv_address block = 0;
    cairn_sim_fail("cuMemAlloc_v2", 1, DRV_OUT_OF_MEMORY, true);
    EXPECT_OK(cu.context_synchronize());
    EXPECT_OK(cu.memory_alloc(&block, 1));
    EXPECT(cu.memory_alloc(&block, 1), DRV_OUT_OF_MEMORY);
    EXPECT_OK(cu.context_synchronize());
    EXPECT(cu.memory_alloc(&block, 1), DRV_OUT_OF_MEMORY);
    cairn_sim_fail(NULL, 0, DRV_SUCCESS, false);
    EXPECT_OK(cu.memory_alloc(&block, 1));
    EXPECT(counts().faults, 2);
}

static void reservations_can_be_limited(void) {
    start_simulator();
    drv_address base = 0;
    cairn_sim_limit_reservations(GRANULE);
    EXPECT(cu.address_reserve(&base, 2 * GRANULE, 0, 0, 0), DRV_OUT_OF_MEMORY);
    EXPECT_OK(cu.address_reserve(&base, GRANULE, 0, 0, 0));
    cairn_sim_limit_reservations(0);
    EXPECT_OK(cu.address_reserve(&base, 2 * GRANULE, GIB, 0, 0));
    EXPECT(base % GIB, 0);
    EXPECT(counts().reservations, 2);
}

static void shutting_down_ends_every_call(void) {
    start_simulator();
    const drv_address block = create_buffer(KIB);
    cairn_sim_shut_down();
    EXPECT(cu.memory_free(block), DRV_DEINITIALIZED);
    EXPECT(capture_status(NULL), -DRV_DEINITIALIZED);
    EXPECT(cu.init(0), DRV_DEINITIALIZED);
}

static void *look_up(const char *name, int version, int expected_outcome) {
    void *function = &version;
    int outcome = -1;
    set_case(name);
    EXPECT_OK(cu.lookup_v2(name, &function, version, 0, &outcome));
    EXPECT(outcome, expected_outcome);
    return function;
}

static void functions_are_found_by_name_and_version(void) {
    load_simulator();
    void *function = NULL;
    EXPECT_THAT(look_up("cuMemAlloc", 12000, DRV_LOOKUP_FOUND) == (void *)cu.memory_alloc);
    EXPECT_THAT(look_up("cuCtxCreate", 11000, DRV_LOOKUP_FOUND) == (void *)cu.context_create);
    EXPECT_THAT(look_up("cuCtxCreate", 12000, DRV_LOOKUP_FOUND) == (void *)cu.context_create_v3);
    EXPECT_THAT(look_up("cuCtxCreate", 13000, DRV_LOOKUP_FOUND) == (void *)cu.context_create_v4);
    EXPECT_THAT(!look_up("cuCtxRecordEvent", 12000, DRV_LOOKUP_TOO_NEW));
    EXPECT_THAT(!look_up("cuLaunchKernel", 12000, DRV_LOOKUP_NO_SYMBOL));
    EXPECT(cu.lookup("cuLaunchKernel", &function, 12000, 0), DRV_NOT_FOUND);
    EXPECT(cu.lookup("cuInit", &function, 99000, 0), DRV_INVALID_VALUE);
}

RUN_TESTS(TEST(defaults), TEST(settings_are_read_at_init), TEST(no_device), TEST(no_virtual_memory),
          TEST(registered_addresses_may_be_said_to_differ),
          TEST(version_12_0_lacks_the_context_event), TEST(version_11_lacks_stream_ids),
          TEST(malformed_settings_give_one_line), TEST(one_call_fails_and_does_nothing),
          TEST(a_named_call_fails_until_turned_off), TEST(reservations_can_be_limited),
          TEST(shutting_down_ends_every_call), TEST(functions_are_found_by_name_and_version))
