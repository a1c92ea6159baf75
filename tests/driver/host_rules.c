#include "rules.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* ---- Registration ---- */

static void ranges_are_exact_to_the_byte(void) {
    char *page = create_pages(page_size());
    const drv_address block = create_buffer(KIB);
    EXPECT_OK(register_range(page + 8, 80));
    EXPECT_OK(register_range(page + 100, 20));
    EXPECT(register_range(page + 8, 80), DRV_ALREADY_REGISTERED);
    EXPECT(register_range(page + 16, 8), DRV_ALREADY_REGISTERED);
    EXPECT(register_range(page + 87, 4), DRV_ALREADY_REGISTERED);
    EXPECT(register_range(page, 200), DRV_ALREADY_REGISTERED);
    EXPECT(memory_type((uintptr_t)page + 87), DRV_MEMORY_TYPE_HOST);
    EXPECT(memory_type((uintptr_t)page + 88), -DRV_INVALID_VALUE);

    EXPECT_THAT(cu.host_unregister(page + 9) != DRV_SUCCESS);
    EXPECT_OK(cu.host_unregister(page + 8));
    EXPECT(cu.host_unregister(page + 8), DRV_NOT_REGISTERED);
    page[100] = 5;
    EXPECT_OK(cu.upload(block, page + 100, 20));
    EXPECT(word_at(block), 5);
    EXPECT_OK(cu.host_unregister(page + 100));
}

static void copies_stay_within_one_registration(void) {
    const size_t page = page_size();
    char *pages = create_pages(3 * page);
    const drv_address host = (uintptr_t)pages;
    const drv_address block = create_buffer(3 * page);
    MUST(register_range(pages, page));
    EXPECT(cu.copy_async(block, host, page + 1, NULL), DRV_INVALID_VALUE);
    EXPECT(cu.copy_async(host + 1, block, page, NULL), DRV_INVALID_VALUE);
    MUST(register_range(pages + page, page));
    EXPECT(cu.copy_async(block, host, 2 * page, NULL), DRV_INVALID_VALUE);
    const drv_copy_3d box = packed_box(block, host, page, 2, 1);
    EXPECT(cu.copy_3d_async(&box, NULL), DRV_INVALID_VALUE);
    for (size_t i = 0; i < 3; i++) {
        EXPECT_OK(cu.copy_async(block, host + (i * page), page, NULL));
    }
    EXPECT_OK(cu.context_synchronize());
}

static void only_own_mapped_memory_registers(void) {
    const size_t page = page_size();
    char *pages = create_pages(3 * page);
    EXPECT_THAT(register_range(create_pinned(page), page) != DRV_SUCCESS);
    EXPECT_THAT(register_range(create_managed(page), page) != DRV_SUCCESS);
    EXPECT(register_range(pages, 0), DRV_INVALID_VALUE);
    CHECK_EQ(munmap(pages + page, page), 0);
    EXPECT_THAT(register_range(pages, 3 * page) != DRV_SUCCESS);
    EXPECT_OK(register_range(pages, page));
}

/* Whether a copy reads the word when it runs, as only pinned memory allows. */
static bool is_read_late(unsigned *word) {
    const drv_address block = create_buffer(KIB);
    drv_stream stream = create_stream(DRV_STREAM_NON_BLOCKING);
    *word = 1;
    gate *held = close_gate(stream);
    MUST(cu.upload_async(block, word, sizeof *word, stream));
    *word = 2;
    open_gate(held);
    MUST(cu.stream_synchronize(stream));
    return word_at(block) == 2;
}

static void the_device_address_reaches_the_same_bytes(void) {
    char *pages = create_pages(KIB);
    drv_address address = 0;
    EXPECT(cu.host_device_pointer(&address, pages, 0), DRV_INVALID_VALUE);
    MUST(register_range(pages, KIB));
    MUST(cu.host_device_pointer(&address, pages + 100, 0));
    EXPECT_OK(cu.fill8(address, 9, 1));
    EXPECT(pages[100], 9);
    if (device_attribute(DRV_ATTRIBUTE_SAME_REGISTERED_ADDRESS) == 1) {
        EXPECT(address, (uintptr_t)pages + 100);
    }
}

/* The child lives on meanwhile, so the write would get a fresh page if the two shared it. */
static void a_fork_leaves_the_parent_its_pages(void) {
    unsigned *word = (unsigned *)create_pages(KIB);
    int ends[2];
    *word = 9;
    MUST(register_range(word, KIB));
    CHECK_EQ(pipe(ends), 0);
    const pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        char unused = 0;
        close(ends[1]);
        _exit((int)read(ends[0], &unused, 1));
    }
    EXPECT_THAT(is_read_late(word));
    close(ends[0]);
    close(ends[1]);
    CHECK_EQ(waitpid(child, NULL, 0), child);
}

void registration(void) {
    start_device(0);
    ranges_are_exact_to_the_byte();
    copies_stay_within_one_registration();
    only_own_mapped_memory_registers();
    the_device_address_reaches_the_same_bytes();
    a_fork_leaves_the_parent_its_pages();
}

static void expect_ended(unsigned *word) {
    EXPECT(memory_type((uintptr_t)word), -DRV_INVALID_VALUE);
    EXPECT(*word, 2);
    EXPECT_OK(register_range(word, KIB));
    EXPECT_THAT(is_read_late(word));
}

/* Portable or not, and though another context has used it and lives on. */
void registration_ends_with_its_context(void) {
    drv_context primary = start_device(0);
    drv_context other = NULL;
    unsigned *word = (unsigned *)create_pages(KIB);
    set_case("destroyed");
    MUST(cu.context_create(&other, 0, 0));
    MUST(register_range(word, KIB));
    MUST(cu.context_set(primary));
    EXPECT_THAT(is_read_late(word));
    MUST(cu.context_destroy(other));
    expect_ended(word);

    set_case("reset");
    MUST(cu.context_create(&other, 0, 0));
    EXPECT_THAT(is_read_late(word));
    MUST(cu.primary_reset(0));
    expect_ended(word);
}

void read_only_registration(void) {
    const unsigned flags = DRV_REGISTER_PORTABLE | DRV_REGISTER_DEVICE_MAP | DRV_REGISTER_READ_ONLY;
    start_device(0);
    const drv_address block = create_buffer(KIB);
    char *page = create_pages(page_size());
    page[0] = 5;
    CHECK_EQ(mprotect(page, page_size(), PROT_READ), 0);
    EXPECT_THAT(register_range(page, KIB) != DRV_SUCCESS);
    if (device_attribute(DRV_ATTRIBUTE_REGISTERS_READ_ONLY) != 1) {
        EXPECT(cu.host_register(page, KIB, flags), DRV_NOT_SUPPORTED);
        return;
    }
    MUST(cu.host_register(page, KIB, flags));
    EXPECT_OK(cu.upload(block, page, KIB));
    EXPECT(word_at(block), 5);

    /* Last, since it may fail as a fault. */
    EXPECT_THAT(cu.download(page, block + 4, 4) != DRV_SUCCESS);
    EXPECT(page[0], 5);
}

/* ---- Managed memory ---- */

static void advise(const char *ptr, size_t size, int advice, int device) {
    EXPECT_OK(cu.advise((uintptr_t)ptr, size, advice, device));
}

static void advice_covers_whole_pages(void) {
    const size_t page = page_size();
    char *managed = create_managed(3 * page);
    advise(managed + page + 1, 1, DRV_ADVISE_READ_MOSTLY, 0);
    EXPECT(range_attribute(DRV_RANGE_READ_MOSTLY, managed + page, page), 1);
    EXPECT(range_attribute(DRV_RANGE_READ_MOSTLY, managed, page), 0);
    EXPECT(range_attribute(DRV_RANGE_READ_MOSTLY, managed + page, 2 * page), 0);
    advise(managed, 3 * page, DRV_ADVISE_NO_READ_MOSTLY, 0);
    EXPECT(range_attribute(DRV_RANGE_READ_MOSTLY, managed + page, page), 0);

    advise(managed, 3 * page, DRV_ADVISE_PREFER, 0);
    advise(managed, page, DRV_ADVISE_PREFER, DRV_DEVICE_HOST);
    EXPECT(range_attribute(DRV_RANGE_PREFERRED, managed, page), DRV_DEVICE_HOST);
    EXPECT(range_attribute(DRV_RANGE_PREFERRED, managed + page, 2 * page), 0);
    EXPECT(range_attribute(DRV_RANGE_PREFERRED, managed, 3 * page), DRV_DEVICE_NONE);
    advise(managed, 3 * page, DRV_ADVISE_NO_PREFER, 0);
    EXPECT(range_attribute(DRV_RANGE_PREFERRED, managed, page), DRV_DEVICE_NONE);

    advise(managed, 2 * page, DRV_ADVISE_ACCESSED_BY, 0);
    EXPECT(range_attribute(DRV_RANGE_ACCESSED_BY, managed, 2 * page), 0);
    EXPECT(range_attribute(DRV_RANGE_ACCESSED_BY, managed, 3 * page), DRV_DEVICE_NONE);
    advise(managed, 3 * page, DRV_ADVISE_NO_ACCESSED_BY, 0);
    EXPECT(range_attribute(DRV_RANGE_ACCESSED_BY, managed, page), DRV_DEVICE_NONE);
}

static void prefetches_keep_the_data(drv_stream stream) {
    char *managed = memset(create_managed(GRANULE), 1, GRANULE);
    const drv_address address = (uintptr_t)managed;
    EXPECT(range_attribute(DRV_RANGE_LAST_PREFETCH, managed, GRANULE), DRV_DEVICE_NONE);
    EXPECT_OK(cu.prefetch(address, GRANULE, 0, stream));
    EXPECT_OK(cu.fill8_async(address, 2, 1, stream));
    EXPECT_OK(cu.stream_synchronize(stream));
    EXPECT(range_attribute(DRV_RANGE_LAST_PREFETCH, managed, GRANULE), 0);
    EXPECT_OK(cu.prefetch(address, GRANULE, DRV_DEVICE_HOST, stream));
    EXPECT_OK(cu.stream_synchronize(stream));
    EXPECT(range_attribute(DRV_RANGE_LAST_PREFETCH, managed, GRANULE), DRV_DEVICE_HOST);
    EXPECT(managed[0], 2);
    EXPECT(managed[GRANULE - 1], 1);
}

static void managed_calls_are_checked(drv_stream stream) {
    drv_address managed = 0;
    int devices = 0;
    MUST(cu.device_count(&devices));
    EXPECT(cu.managed_alloc(&managed, KIB, 0), DRV_INVALID_VALUE);
    MUST(cu.managed_alloc(&managed, KIB, DRV_ATTACH_GLOBAL));
    EXPECT(managed % 256, 0);
    EXPECT(cu.prefetch(managed, KIB, devices, stream), DRV_INVALID_DEVICE);
    EXPECT_THAT(cu.advise(managed, KIB, DRV_ADVISE_PREFER, devices) != DRV_SUCCESS);
    EXPECT_OK(cu.memory_free(managed));

    const drv_address plain = create_buffer(KIB);
    EXPECT(cu.prefetch(plain, KIB, 0, stream), DRV_INVALID_VALUE);
    EXPECT(cu.advise(plain, KIB, DRV_ADVISE_READ_MOSTLY, 0), DRV_INVALID_VALUE);
}

static void managed_copies_run_late(drv_stream stream) {
    unsigned *managed = create_managed(KIB);
    unsigned *pinned = memset(create_pinned(KIB), 0, KIB);
    MUST(cu.copy_async((uintptr_t)pinned, (uintptr_t)managed, sizeof *pinned, stream));
    MUST(cu.stream_synchronize(stream));
    gate *held = close_gate(stream);
    EXPECT_OK(cu.copy_async((uintptr_t)pinned, (uintptr_t)managed, sizeof *pinned, stream));
    *managed = 3;
    open_gate(held);
    EXPECT_OK(cu.stream_synchronize(stream));
    EXPECT(*pinned, 3);
}

static void managed_memory_ends_with_its_context(void) {
    drv_context other = NULL;
    MUST(cu.context_create(&other, 0, 0));
    const drv_address managed = (uintptr_t)create_managed(KIB);
    EXPECT(memory_type(managed), DRV_MEMORY_TYPE_DEVICE);
    MUST(cu.context_destroy(other));
    EXPECT(memory_type(managed), -DRV_INVALID_VALUE);
}

void managed_memory(void) {
    start_device(0);
    if (device_attribute(DRV_ATTRIBUTE_CONCURRENT_MANAGED) != 1) {
        skip_test("the device cannot share managed memory with a running host");
    }
    drv_stream stream = create_stream(DRV_STREAM_NON_BLOCKING);
    EXPECT(device_attribute(DRV_ATTRIBUTE_MANAGED), 1);
    advice_covers_whole_pages();
    prefetches_keep_the_data(stream);
    managed_calls_are_checked(stream);
    managed_copies_run_late(stream);
    managed_memory_ends_with_its_context();
}
