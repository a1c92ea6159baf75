#include "pool/live.h"

#include "base/error.h"
#include "pool/registry.h"

static atomic_size_t largest_segment;

void live_note_segment(size_t size) {
    size_t largest = largest_segment;
    while (largest < size && !atomic_compare_exchange_weak(&largest_segment, &largest, size)) {
    }
}

static cairn_pointer_info describe(uintptr_t address) {
    cairn_pointer_info info = {.kind = CAIRN_KIND_FOREIGN};
    if (address >> TABLE_ADDRESS_BITS) {
        return info;
    }
    const uintptr_t start = table_find(address)
                                ? address
                                : table_find_before(address, size_excess(address, largest_segment));
    lane *origin = NULL;
    const block *b = live_lock(start, &origin);
    if (!b) {
        return info;
    }
    if (address - start < live_size(b)) {
        info = (cairn_pointer_info){.kind = CAIRN_KIND_DEVICE,
                                    .device = origin->pool->store.device,
                                    .base = (void *)start,
                                    .size = live_size(b),
                                    .pool = origin->pool};
    }
    lane_unlock(origin);
    return info;
}

static bool is_in_a_pool(uintptr_t address) {
    bool found = false;
    for (pool *p = registry_first(); p && !found; p = p->next) {
        pool_lock(p);
        found = pool_segment_of(p, address) != NULL;
        pool_unlock(p);
    }
    return found;
}

cairn_status live_refuse(const char *function, const void *ptr) {
    const cairn_pointer_info info = describe((uintptr_t)ptr);
    if (info.kind != CAIRN_KIND_FOREIGN && info.base != ptr) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "%s: %p is an interior pointer, %zu bytes inside the block of %s at %p. Pass "
                    "the pointer that the allocation gave",
                    function, ptr, (size_t)((uintptr_t)ptr - (uintptr_t)info.base),
                    SIZE_TEXT(info.size), info.base);
    }
    if (is_in_a_pool((uintptr_t)ptr)) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "%s: %p is in a cairn pool but is not a live block: it was already freed (a "
                    "double free), or never handed out",
                    function, ptr);
    }
    return FAIL(CAIRN_BAD_ARGUMENT,
                "%s: %p is a foreign pointer: it was not allocated by cairn, or it was already "
                "freed and trimmed, or died with its context. Memory from cudaMalloc or malloc "
                "goes back to cudaFree or free",
                function, ptr);
}

cairn_status cairn_get_pointer_info(const void *ptr, cairn_pointer_info *info) {
    if (!info) {
        return FAIL_NULL(info);
    }
    TRY(driver_load());
    registry_bury_lost_memory();
    *info = describe((uintptr_t)ptr);
    return CAIRN_OK;
}
