#include "pool/atlas.h"

#include "base/error.h"
#include "pool/live.h"
#include "pool/registry.h"

enum { HINT_BITS = 26, HINTS = 4096 };

static spinlock lock;
static span_map segments;

/* The table is searched backward from an address, which is slow deep inside a huge block. So each
 * region remembers the last block that was found from it. */
static _Atomic uintptr_t hints[HINTS];

void atlas_add(pool *p, segment *seg) {
    seg->owner = p;
    seg->next = p->segments;
    seg->back = &p->segments;
    if (seg->next) {
        seg->next->back = &seg->next;
    }
    p->segments = seg;
    seg->span = (span){.start = seg->base, .end = seg->base + seg->size};
    spin_lock(&lock);
    map_insert(&segments, &seg->span);
    spin_unlock(&lock);
}

void atlas_remove(segment *seg) {
    *seg->back = seg->next;
    if (seg->next) {
        seg->next->back = seg->back;
    }
    spin_lock(&lock);
    map_remove(&segments, &seg->span);
    spin_unlock(&lock);
}

/* A shareable pool has a segment for each block. Others have few, and spare themselves the lock. */
segment *pool_segment_of(const pool *p, uintptr_t address) {
    segment *seg = p->segments;
    if (p->is_shareable) {
        spin_lock(&lock);
        seg = (segment *)map_first_in(&segments, address, address + 1);
        seg = seg && seg->owner == p ? seg : NULL;
        spin_unlock(&lock);
    }
    while (seg && address - seg->base >= seg->size) {
        seg = seg->next;
    }
    return seg;
}

static bool try_block(uintptr_t start, uintptr_t address, whereabouts *found) {
    lane *origin = NULL;
    const block *b = start <= address ? live_lock(start, &origin) : NULL;
    if (!b) {
        return false;
    }
    const bool holds_it = address - start < live_size(b);
    if (holds_it) {
        *found = (whereabouts){.pool = origin->pool, .start = start, .size = live_size(b)};
    }
    lane_unlock(origin);
    return holds_it;
}

static whereabouts look_up(uintptr_t address) {
    whereabouts found = {0};
    if (try_block(address, address, &found)) {
        return found;
    }
    spin_lock(&lock);
    const segment *seg = (const segment *)map_first_in(&segments, address, address + 1);
    const uintptr_t floor = seg ? seg->base : 0;
    found.pool = seg ? seg->owner : NULL;
    spin_unlock(&lock);
    _Atomic uintptr_t *hint = &hints[(address >> HINT_BITS) % HINTS];
    if (found.pool && !try_block(LOAD_RELAXED(*hint), address, &found) &&
        try_block(table_find_before(address, floor), address, &found)) {
        STORE_RELAXED(*hint, found.start);
    }
    return found;
}

whereabouts atlas_find(uintptr_t address) {
    const whereabouts found = look_up(address);
    if (!found.pool || !registry_has_lost_its_home(found.pool)) {
        return found;
    }
    registry_bury_lost_memory();
    return look_up(address);
}

cairn_status atlas_check_range(const whereabouts *found, const char *function, const char *name,
                               uintptr_t address, size_t size) {
    if (!found->start) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "%s: `%s`, %p, is in a cairn pool but in no live block: the block was freed, "
                    "or this is past its end",
                    function, name, (void *)address);
    }
    const size_t left = found->start + found->size - address;
    if (size > left) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "%s: `%s` runs %zu bytes past the end of its block, which is %zu bytes at %p",
                    function, name, size - left, found->size, (void *)found->start);
    }
    return CAIRN_OK;
}

cairn_status atlas_refuse(const char *function, const void *ptr) {
    const whereabouts found = atlas_find((uintptr_t)ptr);
    if (found.start && found.start != (uintptr_t)ptr) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "%s: %p is an interior pointer, %zu bytes inside the block of %s at %p. Pass "
                    "the pointer that the allocation gave; a deep copy goes to cairn_deep_free",
                    function, ptr, (size_t)((uintptr_t)ptr - found.start), SIZE_TEXT(found.size),
                    (void *)found.start);
    }
    if (found.pool) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "%s: %p is in a cairn pool but is not a live block: it was already freed (a "
                    "double free), or never handed out",
                    function, ptr);
    }
    return FAIL(
        CAIRN_BAD_ARGUMENT,
        "%s: %p is a foreign pointer: it is not from a cairn pool, or was already freed and "
        "trimmed, or died with its context. Memory from cudaMalloc or malloc goes back to "
        "cudaFree or free, and that of a heap or a container to its own calls",
        function, ptr);
}

cairn_status cairn_get_pointer_info(cairn_pointer_info *info, const void *ptr) {
    if (!info) {
        return FAIL_NULL(info);
    }
    TRY(driver_load());
    const whereabouts found = atlas_find((uintptr_t)ptr);
    *info = (cairn_pointer_info){.kind = CAIRN_KIND_FOREIGN};
    if (found.start) {
        *info = (cairn_pointer_info){.kind = found.pool->store.kind,
                                     .device = found.pool->store.device,
                                     .base = (void *)found.start,
                                     .size = found.size,
                                     .pool = found.pool};
    }
    return CAIRN_OK;
}
