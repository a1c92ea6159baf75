#include "rules.h"

typedef struct description {
    unsigned type;
    unsigned managed;
    int device;
    drv_address start;
    size_t size;
} description;

/* The driver may write a flag as one byte, so that one starts as 0. */
static description describe(drv_address address) {
    description said = {.type = 9, .device = 9, .start = 9, .size = 9};
    int attributes[] = {DRV_POINTER_MEMORY_TYPE, DRV_POINTER_IS_MANAGED, DRV_POINTER_DEVICE_ORDINAL,
                        DRV_POINTER_RANGE_START, DRV_POINTER_RANGE_SIZE};
    void *values[] = {&said.type, &said.managed, &said.device, &said.start, &said.size};
    EXPECT_OK(
        cu.pointer_attributes(sizeof attributes / sizeof *attributes, attributes, values, address));
    return said;
}

static void expect_known(const char *name, drv_address base, size_t size, unsigned type,
                         bool managed) {
    set_case(name);
    const description said = describe(base + size - 1);
    EXPECT(said.type, type);
    EXPECT(said.managed, managed);
    EXPECT(said.device, 0);
    EXPECT(said.start, base);
    EXPECT(said.size, size);
}

static void expect_unknown(const char *name, drv_address address) {
    set_case(name);
    const description said = describe(address);
    EXPECT(said.type, 0);
    EXPECT(said.managed, 0);
}

enum { SIZE = 5000 };

typedef struct samples {
    drv_address plain;
    drv_address pinned;
    drv_address registered;
    drv_address managed;
    drv_address reserved; /* two granules, of which the second is mapped */
} samples;

static void ask_about(void *given) {
    const samples *all = given;
    expect_known("plain", all->plain, SIZE, DRV_MEMORY_TYPE_DEVICE, false);
    expect_known("pinned", all->pinned, SIZE, DRV_MEMORY_TYPE_HOST, false);
    expect_known("registered", all->registered, SIZE, DRV_MEMORY_TYPE_HOST, false);
    expect_known("managed", all->managed, SIZE, DRV_MEMORY_TYPE_DEVICE, true);
    expect_known("virtual", all->reserved, 2 * GRANULE, DRV_MEMORY_TYPE_DEVICE, false);
    expect_unknown("reserved only", all->reserved);
    expect_unknown("before a registration", all->registered - 1);
    expect_unknown("after a registration", all->registered + SIZE);
    expect_unknown("the stack", (uintptr_t)&given);
    expect_unknown("unmapped", 4 * KIB);
    set_case(NULL);
}

/* With a current context and without. */
void pointers_of_every_kind(void) {
    start_device(0);
    char *registered = create_pages(GRANULE) + 3;
    MUST(register_range(registered, SIZE));
    samples all = {.plain = create_buffer(SIZE),
                   .pinned = (uintptr_t)create_pinned(SIZE),
                   .registered = (uintptr_t)registered,
                   .managed = (uintptr_t)create_managed(SIZE),
                   .reserved = reserve(2 * GRANULE)};
    map_new(all.reserved + GRANULE, GRANULE);
    ask_about(&all);
    on_other_thread(ask_about, &all);

    MUST(cu.memory_free(all.managed));
    expect_unknown("freed", all.managed);
}
