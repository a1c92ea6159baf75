#include "rules.h"

static void *resolved(const char *name, int version, unsigned long flags) {
    void *function = NULL;
    EXPECT_OK(cu.lookup_v2(name, &function, version, flags, NULL));
    return function;
}

void the_resolver_tells_forms_apart(void) {
    load_driver();
    EXPECT_THAT(resolved("cuMemAlloc", 12000, 0) ==
                resolved("cuMemAlloc", 12010, DRV_LOOKUP_PER_THREAD));
    EXPECT_THAT(resolved("cuMemcpy", 12000, 0) !=
                resolved("cuMemcpy", 12000, DRV_LOOKUP_PER_THREAD));
    EXPECT_THAT(resolved("cuGetProcAddress", 11030, 0) != resolved("cuGetProcAddress", 12000, 0));
}

static void pitches_follow_the_texture_alignment(void) {
    const size_t alignment = (size_t)device_attribute(DRV_ATTRIBUTE_TEXTURE_ALIGNMENT);
    for (size_t row_bytes = 4; row_bytes < MIB; row_bytes *= 7) {
        drv_address block = 0;
        size_t pitch = 0;
        size_t size = 0;
        MUST(cu.memory_alloc_pitch(&block, &pitch, row_bytes, 3, 4));
        EXPECT(pitch, round_up(row_bytes, alignment));
        EXPECT_OK(cu.address_range(NULL, &size, block));
        EXPECT(size, 3 * pitch);
    }
}

static void a_relaxed_free_spares_a_capture(void) {
    drv_stream stream = create_stream(DRV_STREAM_NON_BLOCKING);
    const drv_address block = create_block(GRANULE);
    drv_graph graph = NULL;
    int mode = DRV_CAPTURE_MODE_RELAXED;
    MUST(cu.begin_capture(stream, DRV_CAPTURE_MODE_GLOBAL));
    MUST(cu.exchange_capture_mode(&mode));
    EXPECT_OK(cu.memory_free(block));
    MUST(cu.exchange_capture_mode(&mode));
    EXPECT_OK(cu.end_capture(stream, &graph));
}

void blocks_can_be_kept_whole(void) {
    drv_context primary = start_device(0);
    drv_context owner = NULL;
    drv_id id = 0;
    EXPECT_OK(
        cu.pointer_attribute((void *)&owner, DRV_POINTER_CONTEXT, (uintptr_t)create_pinned(KIB)));
    EXPECT_THAT(owner == primary);
    pitches_follow_the_texture_alignment();
    a_relaxed_free_spares_a_capture();

    /* The handle can still be asked, with no reference left. */
    MUST(cu.primary_release(0));
    EXPECT(cu.context_id(primary, &id), DRV_CONTEXT_DESTROYED);
}
