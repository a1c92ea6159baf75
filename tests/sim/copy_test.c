/* Where simulated copies are as unhelpful as a real driver may be, but need not. */
#include "simulator.h"

#include <string.h>

static void a_pageable_source_is_read_at_the_call(void) {
    start_simulator();
    const drv_address block = create_buffer(KIB);
    char rows[] = "ab-cd";
    drv_copy_3d box = packed_box(block + 4, (uintptr_t)rows, 2, 2, 1);
    box.src_pitch = 3;
    gate *held = close_gate(NULL);
    EXPECT_OK(cu.upload_async(block, rows, 4, NULL));
    EXPECT_OK(cu.copy_3d_async(&box, NULL));
    EXPECT(held->passed, false);
    memset(rows, 0, sizeof rows);
    open_gate(held);
    MUST(cu.context_synchronize());
    EXPECT(strcmp((const char *)(uintptr_t)block, "ab-cabcd"), 0);
}

enum { LONG_ROW = 1000003, LONG_ROWS = 20 };

static void overwrite_first_byte(void *bytes) {
    settle();
    *(char *)bytes = -1;
}

/* The staged part ends inside a row. */
static void a_large_pageable_source_is_read_early_and_waited_for(void) {
    start_simulator();
    const size_t size = (size_t)LONG_ROW * LONG_ROWS;
    char *source = create_pages(size + LONG_ROWS);
    char *managed = create_managed(size);
    drv_copy_3d box = packed_box((uintptr_t)managed, (uintptr_t)source, LONG_ROW, LONG_ROWS, 1);
    box.src_pitch++;
    for (size_t row = 0; row < LONG_ROWS; row++) {
        memset(source + (row * box.src_pitch), (int)row + 1, LONG_ROW);
    }
    MUST(cu.launch_host(NULL, overwrite_first_byte, source));
    EXPECT_OK(cu.copy_3d_async(&box, NULL));
    EXPECT_OK(cu.stream_query(NULL));
    EXPECT(source[0], -1);
    source[0] = 1;
    for (size_t row = 0; row < LONG_ROWS; row++) {
        EXPECT(memcmp(managed + (row * LONG_ROW), source + (row * box.src_pitch), LONG_ROW), 0);
    }
}

static void blocking_calls_within_a_device_do_not_wait(void) {
    start_simulator();
    const drv_address block = create_buffer(KIB);
    char *managed = create_managed(KIB);
    const drv_copy_3d box = packed_box((uintptr_t)managed, block, 2, 2, 1);
    gate *held = close_gate(NULL);
    EXPECT_OK(cu.fill_2d(block, 2, 7, 2, 2));
    EXPECT_OK(cu.copy_3d(&box));
    EXPECT(held->passed, false);
    EXPECT(managed[3], 0);
    open_gate(held);
    MUST(cu.context_synchronize());
    EXPECT(managed[3], 7);
}

static void sync_memops_makes_them_wait(void) {
    drv_context context = start_simulator();
    MUST(cu.context_create(&context, DRV_CONTEXT_SYNC_MEMOPS, 0));
    const drv_address block = create_buffer(GRANULE);
    MUST(cu.launch_host(NULL, pause_briefly, NULL));
    EXPECT_OK(cu.fill8(block, 1, 1));
    EXPECT_OK(cu.stream_query(NULL));
    MUST(cu.launch_host(NULL, pause_briefly, NULL));
    EXPECT_OK(cu.device_copy(block + 1, block, 1));
    EXPECT_OK(cu.stream_query(NULL));
    EXPECT_OK(cu.upload(block, create_pages(GRANULE), GRANULE));
    EXPECT_OK(cu.stream_query(NULL));
}

static void a_2d_copy_within_a_device_needs_driver_pitches(void) {
    start_simulator();
    const drv_copy_3d box = packed_box(create_buffer(KIB), create_buffer(KIB), 256, 2, 1);
    const drv_copy_2d plane = first_slice(&box);
    EXPECT(cu.copy_2d(&plane), DRV_INVALID_VALUE);
    EXPECT(cu.copy_2d_async(&plane, NULL), DRV_INVALID_VALUE);
    EXPECT_OK(cu.copy_2d_unaligned(&plane));
    EXPECT_OK(cu.copy_3d_async(&box, NULL));
}

#define EXPECT_REFUSED_WITH(member, value)                                                         \
    do {                                                                                           \
        drv_copy_3d changed = box;                                                                 \
        changed.member = (value);                                                                  \
        expect_equal(__FILE__, __LINE__, #member " = " #value, cu.copy_3d(&changed),               \
                     "DRV_INVALID_VALUE", DRV_INVALID_VALUE);                                      \
    } while (0)

static void malformed_boxes_are_refused(void) {
    start_simulator();
    drv_copy_3d box = packed_box(create_buffer(KIB), (uintptr_t)create_pages(KIB), 8, 2, 2);
    box.dst_host = (void *)(uintptr_t)box.dst_device;
    EXPECT_OK(cu.copy_3d(&box));
    EXPECT(cu.copy_3d(NULL), DRV_INVALID_VALUE);
    EXPECT(cu.copy_2d(NULL), DRV_INVALID_VALUE);
    EXPECT_REFUSED_WITH(src_type, 0);
    EXPECT_REFUSED_WITH(src_type, DRV_MEMORY_TYPE_DEVICE);
    EXPECT_REFUSED_WITH(dst_type, DRV_MEMORY_TYPE_HOST);
    EXPECT_REFUSED_WITH(src_level, 1);
    EXPECT_REFUSED_WITH(dst_reserved, &box);
    EXPECT_REFUSED_WITH(src_x, 1);
    EXPECT_REFUSED_WITH(dst_y, 1);
    EXPECT_REFUSED_WITH(dst_rows, 0);
    EXPECT_REFUSED_WITH(dst_rows, ((size_t)1 << 61) + 2);
    EXPECT_REFUSED_WITH(dst_z, (size_t)1 << 60);
    EXPECT_REFUSED_WITH(slices, ((size_t)1 << 60) + 1);
    EXPECT(cu.fill_2d(box.dst_device, 8, 0, 8, ((size_t)1 << 61) + 1), DRV_INVALID_VALUE);
    EXPECT_OK(cu.fill_2d(box.dst_device, 0, 0, 8, 1));
    box.slices = 0;
    EXPECT_OK(cu.copy_3d(&box));
    EXPECT_OK(cu.context_synchronize());
}

static void rows_reach_past_4_gib(void) {
    start_simulator();
    char *managed = create_managed((4 * GIB) + 1);
    drv_copy_3d box = packed_box((uintptr_t)managed, (uintptr_t)"abcde", 1, 1, 5);
    box.dst_pitch = MIB;
    box.dst_rows = KIB;
    EXPECT_OK(cu.copy_3d_async(&box, NULL));
    MUST(cu.context_synchronize());
    EXPECT(managed[4 * GIB], 'e');
}

RUN_TESTS(TEST(a_pageable_source_is_read_at_the_call),
          TEST(a_large_pageable_source_is_read_early_and_waited_for),
          TEST(blocking_calls_within_a_device_do_not_wait), TEST(sync_memops_makes_them_wait),
          TEST(a_2d_copy_within_a_device_needs_driver_pitches), TEST(malformed_boxes_are_refused),
          TEST(rows_reach_past_4_gib))
