#include "allocation.h"

#include "advice.h"
#include "capture.h"
#include "device.h"
#include "protection.h"
#include "region.h"

#include <sys/mman.h>

enum { HOST_ALLOC_FLAGS = 7, HOST_REGISTER_FLAGS = 15 };

static drv_address map_zeros(size_t size) {
    const drv_address base = space_reserve(size, 0, 0);
    if (!base) {
        return 0;
    }
    if (mprotect(host_pointer(base), size, PROT_READ | PROT_WRITE) != 0) {
        space_release(base, size);
        return 0;
    }
    /* Touching one byte must not cost the host a whole huge page. */
    madvise(host_pointer(base), size, MADV_NOHUGEPAGE);
    return base;
}

static size_t device_bytes(region_kind kind, size_t size) {
    return kind == REGION_PLAIN ? size : 0;
}

/* `change` is 1 or -1. */
static void count(const sim_region *region, int64_t change) {
    const int64_t bytes = change * (int64_t)region->size;
    RELAXED_ADD(live.plain_allocations, (uint64_t)(region->kind == REGION_PLAIN ? change : 0));
    RELAXED_ADD(live.registrations, (uint64_t)(region->kind == REGION_REGISTERED ? change : 0));
    RELAXED_ADD(live.pinned_bytes, (uint64_t)(region_is_pinned(region) ? bytes : 0));
    RELAXED_ADD(live.managed_bytes, (uint64_t)(region->kind == REGION_MANAGED ? bytes : 0));
}

static sim_region *add(sim_context *owner, region_kind kind, drv_address base, size_t size) {
    sim_region *region = region_add(&(sim_region){.kind = kind,
                                                  .base = base,
                                                  .size = size,
                                                  .device = owner->device,
                                                  .context = owner,
                                                  .index = owner->allocations.count});
    list_add(&owner->allocations, region);
    count(region, 1);
    return region;
}

static drv_result allocate(region_kind kind, size_t size, drv_address *address) {
    sim_context *current = NULL;
    TRY(context_find_healthy(NULL, &current));
    REQUIRE(address && size > 0);
    TRY(capture_forbid_unsafe_call());
    TRY(device_take_memory(current->device, device_bytes(kind, size)));
    const drv_address base = map_zeros(size);
    if (!base) {
        device_return_memory(current->device, device_bytes(kind, size));
        return DRV_OUT_OF_MEMORY;
    }
    add(current, kind, base, size);
    *address = base;
    return DRV_SUCCESS;
}

static void destroy(sim_region *region) {
    count(region, -1);
    device_return_memory(region->device, device_bytes(region->kind, region->size));
    if (region->kind != REGION_REGISTERED) {
        space_release(region->base, region->size);
    }
    advice_destroy(region->advice);
    sim_region *moved = list_remove_at(&region->context->allocations, region->index);
    moved->index = region->index;
    region_remove(region);
}

void allocations_drop_context(sim_context *context) {
    while (context->allocations.count > 0) {
        destroy(list_last(&context->allocations));
    }
}

/* A bad free is a violation: the address may as well have been given out again. */
static drv_result find(region_kind kind, drv_address base, sim_region **found) {
    *found = region_overlapping(base, 1);
    if (!*found || (*found)->base != base) {
        return violation(DRV_INVALID_VALUE);
    }
    const region_kind freed_as = (*found)->kind == REGION_MANAGED ? REGION_PLAIN : (*found)->kind;
    return freed_as == kind ? DRV_SUCCESS : violation(DRV_INVALID_VALUE);
}

static drv_result release(region_kind kind, drv_address base) {
    sim_context *current = NULL;
    sim_region *found = NULL;
    TRY(context_find_healthy(NULL, &current));
    if (!base) {
        return DRV_SUCCESS;
    }
    TRY(capture_forbid_unsafe_call());
    TRY(find(kind, base, &found));
    /* For host memory the wait is not promised, so a program may neither need it nor mind it. */
    if (region_is_pinned(found) && work_pending_on(base, found->size)) {
        count_violation();
    }
    context_wait(found->context, false);
    TRY(find(kind, base, &found));
    TRY(found->context->error);
    destroy(found);
    return DRV_SUCCESS;
}

drv_result cuMemAlloc_v2(drv_address *address, size_t size) {
    ENTER(cuMemAlloc_v2);
    return allocate(REGION_PLAIN, size, address);
}

drv_result cuMemAllocPitch_v2(drv_address *address, size_t *pitch, size_t row_bytes, size_t rows,
                              unsigned element_size) {
    ENTER(cuMemAllocPitch_v2);
    REQUIRE(pitch && (element_size == 4 || element_size == 8 || element_size == 16));
    const size_t padded = round_up(row_bytes, PITCH_MULTIPLE);
    size_t size = 0;
    if (padded < row_bytes || __builtin_mul_overflow(padded, rows, &size)) {
        return DRV_OUT_OF_MEMORY;
    }
    TRY(allocate(REGION_PLAIN, size, address));
    *pitch = padded;
    return DRV_SUCCESS;
}

drv_result cuMemAllocManaged(drv_address *address, size_t size, unsigned flags) {
    ENTER(cuMemAllocManaged);
    REQUIRE(flags == DRV_ATTACH_GLOBAL || flags == DRV_ATTACH_HOST);
    return allocate(REGION_MANAGED, size, address);
}

drv_result cuMemFree_v2(drv_address address) {
    ENTER(cuMemFree_v2);
    return release(REGION_PLAIN, address);
}

static drv_result allocate_pinned(void **ptr, size_t size) {
    REQUIRE(ptr);
    drv_address address = 0;
    if (size > 0) {
        TRY(allocate(REGION_PINNED, size, &address));
    }
    *ptr = host_pointer(address);
    return DRV_SUCCESS;
}

/* With unified addresses this memory is portable and mapped, whatever the flags. */
drv_result cuMemHostAlloc(void **ptr, size_t size, unsigned flags) {
    ENTER(cuMemHostAlloc);
    REQUIRE(flags <= HOST_ALLOC_FLAGS);
    return allocate_pinned(ptr, size);
}

drv_result cuMemAllocHost_v2(void **ptr, size_t size) {
    ENTER(cuMemAllocHost_v2);
    return allocate_pinned(ptr, size);
}

drv_result cuMemFreeHost(void *ptr) {
    ENTER(cuMemFreeHost);
    return release(REGION_PINNED, (uintptr_t)ptr);
}

drv_result cuMemHostRegister_v2(void *ptr, size_t size, unsigned flags) {
    ENTER(cuMemHostRegister_v2);
    const drv_address base = (uintptr_t)ptr;
    sim_context *current = NULL;
    TRY(context_find_healthy(NULL, &current));
    REQUIRE(base != 0 && base + size > base && flags <= HOST_REGISTER_FLAGS);
    TRY(capture_forbid_unsafe_call());
    const sim_region *taken = region_overlapping(base, size);
    if (taken) {
        return taken->kind == REGION_REGISTERED ? DRV_ALREADY_REGISTERED : DRV_INVALID_VALUE;
    }
    REQUIRE(protection_allows(base, size, !(flags & DRV_REGISTER_READ_ONLY)));
    add(current, REGION_REGISTERED, base, size)->flags = flags;
    return DRV_SUCCESS;
}

drv_result cuMemHostUnregister(void *ptr) {
    ENTER(cuMemHostUnregister);
    const sim_region *region = region_overlapping((uintptr_t)ptr, 1);
    return region && region->kind == REGION_REGISTERED ? release(REGION_REGISTERED, (uintptr_t)ptr)
                                                       : DRV_NOT_REGISTERED;
}
