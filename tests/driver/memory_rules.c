#include "rules.h"

/* Large enough to stand out from whatever else the driver allocates meanwhile. */
#define NOTICEABLE (512 * MIB)

static bool is_taken_since(size_t free_before) {
    return free_bytes() + (NOTICEABLE / 2) < free_before;
}

/* ---- Plain memory ---- */

static void allocations_are_checked(void) {
    drv_address block = 0;
    size_t total = 0;
    MUST(cu.device_memory(&total, 0));
    EXPECT(cu.memory_alloc(&block, 0), DRV_INVALID_VALUE);
    EXPECT(cu.memory_alloc(&block, total + GRANULE), DRV_OUT_OF_MEMORY);
    EXPECT_OK(cu.memory_free(0));

    const size_t before = free_bytes();
    MUST(cu.memory_alloc(&block, NOTICEABLE));
    EXPECT(block % GRANULE, 0);
    EXPECT_THAT(is_taken_since(before));
    EXPECT(cu.memory_free(block + 256), DRV_INVALID_VALUE);
    EXPECT_OK(cu.memory_free(block));
    EXPECT_THAT(!is_taken_since(before));
    EXPECT(cu.memory_free(block), DRV_INVALID_VALUE);

    size_t pitch = 0;
    EXPECT_OK(cu.memory_alloc_pitch(&block, &pitch, 100, 3, 4));
    EXPECT(pitch, 512);
}

static void pointers_are_described(drv_context context) {
    const drv_address block = create_buffer(KIB);
    drv_address base = 0;
    size_t size = 0;
    drv_context owner = NULL;
    void *pinned = NULL;
    MUST(cu.host_alloc(&pinned, KIB, 0));
    EXPECT(block % 256, 0);
    EXPECT_OK(cu.address_range(&base, &size, block + 100));
    EXPECT(base, block);
    EXPECT(size, KIB);
    EXPECT_OK(cu.pointer_attribute((void *)&owner, DRV_POINTER_CONTEXT, block));
    EXPECT_THAT(owner == context);
    EXPECT(memory_type(block), DRV_MEMORY_TYPE_DEVICE);
    EXPECT(memory_type((uintptr_t)pinned), DRV_MEMORY_TYPE_HOST);
    EXPECT(memory_type((uintptr_t)&size), -DRV_INVALID_VALUE);
}

static void set_flag_late(void *flag) {
    settle();
    set_flag(flag);
}

static void free_waits_for_every_stream(void) {
    static atomic_bool ran;
    const drv_address block = create_buffer(GRANULE);
    MUST(cu.launch_host(create_stream(DRV_STREAM_NON_BLOCKING), set_flag_late, &ran));
    EXPECT_OK(cu.memory_free(block));
    EXPECT_THAT(ran);
}

static void copies_follow_their_stream(void) {
    const drv_address block = create_buffer(KIB);
    drv_stream stream = create_stream(DRV_STREAM_NON_BLOCKING);
    unsigned *pinned = NULL;
    MUST(cu.host_alloc((void **)&pinned, KIB, 0));

    /* Pinned memory is read when the copy runs. */
    pinned[0] = 1;
    gate *held = close_gate(stream);
    EXPECT_OK(cu.upload_async(block, pinned, sizeof *pinned, stream));
    pinned[0] = 2;
    open_gate(held);
    EXPECT_OK(cu.stream_synchronize(stream));
    EXPECT(word_at(block), 2);

    /* Pageable memory is done with when the call returns. */
    unsigned pageable = 3;
    EXPECT_OK(cu.upload_async(block, &pageable, sizeof pageable, stream));
    pageable = 4;
    EXPECT_OK(cu.download_async(&pageable, block, sizeof pageable, stream));
    EXPECT(pageable, 3);

    EXPECT_OK(cu.fill16(block, 0x1234, 2));
    EXPECT_OK(cu.fill8(block, 0x56, 1));
    EXPECT_OK(cu.device_copy(block + 4, block, 4));
    EXPECT(word_at(block + 4), 0x12341256);
    EXPECT(cu.fill32(block + 1, 0, 1), DRV_INVALID_VALUE);
    EXPECT(cu.upload(block + 4, pinned, KIB), DRV_INVALID_VALUE);
}

void plain_memory_and_copies(void) {
    drv_context context = start_device(0);
    allocations_are_checked();
    pointers_are_described(context);
    free_waits_for_every_stream();
    copies_follow_their_stream();
}

/* ---- Virtual memory ---- */

static long long access_at(drv_address address) {
    unsigned long long flags = 0;
    const drv_result result =
        cu.get_access(&flags, &(drv_location){DRV_LOCATION_DEVICE, 0}, address);
    return result == DRV_SUCCESS ? (long long)flags : -result;
}

static void handles_are_mapped_whole(void) {
    const drv_memory_properties properties = memory_on(0);
    size_t granularity = 0;
    drv_memory odd = 0;
    EXPECT_OK(cu.granularity(&granularity, &properties, DRV_GRANULARITY_MINIMUM));
    EXPECT(granularity, GRANULE);
    EXPECT(cu.memory_create(&odd, GRANULE / 2, &properties, 0), DRV_INVALID_VALUE);

    const drv_address base = reserve(8 * GRANULE);
    const drv_memory memory = create_memory(2 * GRANULE);
    EXPECT(base % GRANULE, 0);
    EXPECT(cu.map(base + (4 * GRANULE), GRANULE, 0, memory, 0), DRV_NOT_SUPPORTED);
    EXPECT(cu.map(base + (6 * GRANULE), GRANULE, GRANULE, memory, 0), DRV_NOT_SUPPORTED);
    EXPECT_OK(cu.map(base, 2 * GRANULE, 0, memory, 0));
    EXPECT(cu.map(base, 2 * GRANULE, 0, memory, 0), DRV_INVALID_VALUE);
    EXPECT(cu.unmap(base, GRANULE), DRV_INVALID_VALUE);
    EXPECT_OK(cu.unmap(base, 2 * GRANULE));
    EXPECT(cu.address_free(base, GRANULE), DRV_INVALID_VALUE);
    EXPECT_OK(cu.address_free(base, 8 * GRANULE));
}

static void calls_span_whole_mappings(void) {
    enum { CHUNKS = 3 };
    const size_t size = CHUNKS * GRANULE;
    const drv_address base = reserve(2 * size);
    for (size_t i = 0; i < CHUNKS; i++) {
        MUST(cu.map(base + (i * GRANULE), GRANULE, 0, create_memory(GRANULE), 0));
    }
    EXPECT(access_at(base), DRV_ACCESS_NONE);
    EXPECT_OK(allow(base, size, 0));
    EXPECT(access_at(base + size - GRANULE), DRV_ACCESS_READ_WRITE);
    EXPECT_OK(cu.fill32(base, 5, size / sizeof(unsigned)));
    EXPECT(word_at(base + size - sizeof(unsigned)), 5);

    drv_address start = 0;
    size_t length = 0;
    EXPECT_OK(cu.address_range(&start, &length, base + GRANULE + 1));
    EXPECT(start, base + GRANULE);
    EXPECT(length, GRANULE);
    EXPECT_OK(cu.pointer_attribute(&length, DRV_POINTER_RANGE_SIZE, base + GRANULE));
    EXPECT(length, 2 * size);
    EXPECT(memory_type(base), DRV_MEMORY_TYPE_DEVICE);

    EXPECT_OK(cu.unmap(base, size));
    EXPECT(memory_type(base + GRANULE), -DRV_INVALID_VALUE);
    EXPECT(cu.address_range(&start, &length, base + GRANULE), DRV_NOT_FOUND);
    EXPECT_OK(cu.address_free(base, 2 * size));
}

static void memory_returns_with_its_last_use(void) {
    const drv_address base = reserve(NOTICEABLE);
    const size_t before = free_bytes();
    map_new(base, NOTICEABLE);
    EXPECT_THAT(is_taken_since(before));
    EXPECT_OK(cu.unmap(base, NOTICEABLE));
    EXPECT_THAT(!is_taken_since(before));

    const drv_memory memory = create_memory(NOTICEABLE);
    MUST(cu.map(base, NOTICEABLE, 0, memory, 0));
    MUST(cu.unmap(base, NOTICEABLE));
    EXPECT_THAT(is_taken_since(before));
    EXPECT_OK(cu.memory_release(memory));
    EXPECT_THAT(!is_taken_since(before));
}

static void map_with_no_context(void *base) {
    map_new(*(drv_address *)base, GRANULE);
}

static void fills_need_access(void) {
    const drv_address base = reserve(2 * GRANULE);
    MUST(cu.map(base, GRANULE, 0, create_memory(GRANULE), 0));
    EXPECT(cu.fill32(base + GRANULE, 0, 1), DRV_INVALID_VALUE);
    EXPECT(cu.fill32(base, 0, 1), DRV_INVALID_VALUE);
    EXPECT_OK(cu.context_synchronize());
}

void virtual_memory(void) {
    start_device(0);
    handles_are_mapped_whole();
    calls_span_whole_mappings();
    memory_returns_with_its_last_use();
    drv_address base = reserve(GRANULE);
    on_other_thread(map_with_no_context, &base);
    EXPECT_OK(cu.fill32(base, 0, 1));
    fills_need_access(); /* last: were it to fault, every later call would fail */
}

/* The pool moves idle memory this way: it maps the new address at once, and leaves the old one
 * mapped until the work on it has run. None of the calls may wait for that work. */
void remapping_under_pending_work(void) {
    start_device(0);
    const drv_address result = create_buffer(KIB);
    const drv_address first = reserve(3 * GRANULE);
    const drv_address second = first + GRANULE;
    const drv_address unrelated = second + GRANULE;
    const drv_memory memory = create_memory(GRANULE);
    drv_stream stream = create_stream(DRV_STREAM_NON_BLOCKING);
    MUST(cu.map(first, GRANULE, 0, memory, 0));
    MUST(allow(first, GRANULE, 0));
    MUST(cu.device_copy(result, first, sizeof(unsigned)));
    MUST(cu.context_synchronize());

    gate *held = close_gate(stream);
    EXPECT_OK(cu.fill32_async(first, 1, GRANULE / sizeof(unsigned), stream));
    EXPECT_OK(cu.map(second, GRANULE, 0, memory, 0));
    EXPECT_OK(allow(second, GRANULE, 0));
    EXPECT(held->passed, false);
    EXPECT_OK(cu.device_copy_async(result, second, sizeof(unsigned), stream));
    EXPECT_OK(cu.fill32_async(second, 2, GRANULE / sizeof(unsigned), stream));

    map_new(unrelated, GRANULE);
    EXPECT(held->passed, false);
    EXPECT_OK(cu.unmap(unrelated, GRANULE));
    EXPECT(held->passed, false);

    open_gate(held);
    EXPECT_OK(cu.stream_synchronize(stream));
    EXPECT(word_at(result), 1);
    EXPECT(word_at(first), 2);
    EXPECT_OK(cu.unmap(first, GRANULE));
    EXPECT(word_at(second + GRANULE - sizeof(unsigned)), 2);
}
