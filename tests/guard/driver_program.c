/* A user of the driver that makes mistakes, and prints what its calls give.
 *
 * usage: driver_program SCENE */
#include "harness.h"
#include "sim/control.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static drv_context primary;

static void overruns(void) {
    const drv_address flat = create_block(1000);
    printf("new: %llx\n", word_at(flat));
    MUST(cu.fill8(flat, 0, 1001));
    printf("flat: %d\n", cu.memory_free(flat));
    printf("again: %d\n", cu.memory_free(flat));

    drv_address pitched = 0;
    size_t pitch = 0;
    MUST(cu.memory_alloc_pitch(&pitched, &pitch, 100, 3, 4));
    MUST(cu.fill8(pitched - 2, 0, (3 * pitch) + 2));
    printf("pitched: %d\n", cu.memory_free(pitched));

    char *pinned = create_pinned(100);
    pinned[100] = 0;
    printf("interior: %d\n", cu.host_free(pinned + 1));
    printf("pinned: %d\n", cu.host_free(pinned));
}

static void dawdle(void *unused) {
    (void)unused;
    settle();
}

static void late_writes(void) {
    char *pinned = create_pinned(100);
    MUST(cu.host_free(pinned));
    pinned[5] = 0;
    const drv_address block = create_block(777);
    MUST(cu.launch_host(NULL, dawdle, NULL));
    MUST(cu.fill8(block + 777, 0, 1));
    MUST(cu.primary_reset(0));
}

/* Only the last release ends the blocks, so only that reads them. */
static void releases(void) {
    MUST(cu.fill8(create_block(777) + 777, 0, 1));
    MUST(cu.context_synchronize());
    MUST(cu.primary_retain(&primary, 0));
    MUST(cu.primary_release(0));
    printf("reads: %d\n", (int)cairn_sim_calls("cuMemcpyAsync"));
    MUST(cu.primary_release(0));
}

/* As libgomp does before each copy and free. */
static void queries(void) {
    const drv_address block = create_block(1000);
    drv_address base = 0;
    size_t size = 0;
    MUST(cu.address_range(&base, &size, block + 999));
    printf("range: %d %zu\n", base == block, size);
    drv_context owner = NULL;
    int attributes[] = {DRV_POINTER_RANGE_START, DRV_POINTER_RANGE_SIZE, DRV_POINTER_CONTEXT};
    base = size = 0;
    MUST(cu.pointer_attributes(3, attributes, (void *[]){&base, &size, (void *)&owner}, block + 1));
    printf("attributes: %d %zu %d, aligned: %d\n", base == block, size, owner == primary,
           block % 512 == 0);
    MUST(cu.memory_free(block));
    printf("freed: %d\n", cu.address_range(&base, &size, block));
}

/* Each block fits only once the one before has left the quarantine. */
static void fills_the_device(void) {
    const size_t size = free_bytes() / 4 * 3;
    for (int i = 0; i < 3; i++) {
        MUST(cu.memory_free(create_block(size)));
    }
    printf("all is free: %d\n", free_bytes() >= size / 3 * 4);
    MUST(cu.primary_reset(0));
    start_device(0);
    printf("and no more: %d\n", free_bytes() == size / 3 * 4);
}

/* Device 0 is stalled, and has a block in quarantine. The gate fails if a call waits for it. */
static void beside_a_busy_device(void) {
    MUST(cu.memory_free(create_block(1000)));
    gate *held = close_gate(create_stream(DRV_STREAM_NON_BLOCKING));
    CHECK(free_bytes() > 0);
    start_device(1);
    for (int i = 0; i < 2; i++) {
        MUST(cu.memory_free(create_block(129 * MIB)));
    }
    open_gate(held);
}

static void frees_in_a_capture(void) {
    const drv_stream stream = create_stream(DRV_STREAM_NON_BLOCKING);
    const drv_address block = create_block(1000);
    drv_graph graph = NULL;
    MUST(cu.fill8(block + 1000, 0, 1));
    MUST(cu.begin_capture(stream, DRV_CAPTURE_MODE_RELAXED));
    const drv_address inner = create_block(1000);
    MUST(cu.memory_free(block));
    MUST(cu.end_capture(stream, &graph));
    MUST(cu.memory_free(inner));

    const drv_address last = create_block(2000);
    MUST(cu.fill8(last + 2000, 0, 1));
    MUST(cu.begin_capture(stream, DRV_CAPTURE_MODE_RELAXED));
    MUST(cu.memory_free(last));
    MUST(cu.end_capture(stream, &graph));
}

/* The device holds one such block, so each free must have been carried out. */
static void abandons_captures(void) {
    const size_t size = free_bytes() / 4 * 3;
    for (int round = 0; round < 4; round++) {
        const drv_stream stream = create_stream(DRV_STREAM_NON_BLOCKING);
        const drv_address block = create_block(size);
        MUST(cu.begin_capture(stream, DRV_CAPTURE_MODE_RELAXED));
        MUST(cu.memory_free(block));
        if (round % 2 == 0) {
            MUST(cu.stream_destroy(stream));
        } else {
            MUST(cu.primary_reset(0));
            start_device(0);
        }
        MUST(cu.memory_free(create_block(size)));
    }
}

/* The simulator's large blocks stay mostly untouched, also where the loader alone chose it. */
static void is_sparse(void) {
    unsetenv("CAIRN_DRIVER");
    const drv_address block = create_block(256 * MIB);
    printf("start: %llx, middle: %llx\n", word_at(block), word_at(block + (128 * MIB)));
    MUST(cu.memory_free(block));
}

static void is_fenced(void) {
    const drv_address block = create_block(1000);
    printf("padding: %d\n", cu.fill8(block + 1023, 0, 1));
    printf("past it: %d\n", cu.fill8(block + 1024, 0, 1));
    printf("free: %d\n", cu.memory_free(block));
    printf("freed: %d\n", cu.fill8(block, 0, 1));
}

static void *churn(void *unused) {
    MUST(cu.context_set(primary));
    for (size_t size = 1000; size < 1040; size++) {
        const drv_address block = create_block(size);
        MUST(cu.fill8(block, 0, size));
        MUST(cu.host_free(create_pinned(size)));
        MUST(cu.memory_free(block));
        CHECK(size % 8 != 0 || free_bytes() > 0);
    }
    return unused;
}

static void threads(void) {
    pthread_t others[3];
    for (size_t i = 0; i < 3; i++) {
        CHECK_EQ(pthread_create(&others[i], NULL, churn, NULL), 0);
    }
    for (size_t i = 0; i < 3; i++) {
        CHECK_EQ(pthread_join(others[i], NULL), 0);
    }
}

/* Each driver call fails in turn. A block that was given works, and can be freed. */
static void faults(void) {
    cairn_sim_counts counts = {0};
    MUST(cu.memory_free(create_block(1000)));
    for (uint64_t skip = 0; counts.faults == skip; skip++) {
        drv_address block = 0;
        size_t room = 0;
        size_t total = 0;
        cairn_sim_fail(NULL, skip, DRV_UNKNOWN, false);
        const bool is_stuck =
            cu.memory_alloc(&block, 1000) == DRV_SUCCESS && cu.memory_free(block) != DRV_SUCCESS;
        cu.memory_info(&room, &total);
        cairn_sim_fail(NULL, 0, DRV_SUCCESS, false);
        MUST(cu.context_set(primary));
        if (is_stuck) {
            MUST(cu.fill8(block, 0, 1000));
            MUST(cu.memory_free(block));
        }
        cairn_sim_get_counts(&counts);
    }
    printf("met many faults: %d, violations: %d\n", counts.faults > 30, (int)counts.violations);
}

int main(int argc, char **argv) {
    static const test_case scenes[] = {TEST(overruns),
                                       TEST(late_writes),
                                       TEST(releases),
                                       TEST(queries),
                                       TEST(fills_the_device),
                                       TEST(beside_a_busy_device),
                                       TEST(frees_in_a_capture),
                                       TEST(abandons_captures),
                                       TEST(is_sparse),
                                       TEST(is_fenced),
                                       TEST(threads),
                                       TEST(faults)};
    CHECK(argc == 2);
    primary = start_device(0);
    size_t which = 0;
    while (strcmp(scenes[which].name, argv[1]) != 0) {
        CHECK(++which < sizeof scenes / sizeof *scenes);
    }
    scenes[which].run();
    return 0;
}
