/* Questions about an address. */
#include "region.h"

#include <string.h>

/* All zeros describes an address that the driver does not know. */
typedef struct pointer_facts {
    drv_context context;
    unsigned memory_type;
    unsigned is_managed;
    int device;
    drv_address device_pointer;
    void *host_pointer;
    drv_id buffer_id;
    drv_address range_start;
    size_t range_size;
} pointer_facts;

static pointer_facts facts_about(drv_address address) {
    const sim_region *memory = memory_at(address);
    const sim_region *range = region_overlapping(address, 1);
    if (!range) {
        return (pointer_facts){0};
    }
    if (!memory) {
        return (pointer_facts){.range_start = range->base, .range_size = range->size};
    }
    const bool pinned = region_is_pinned(memory);
    const bool managed = memory->kind == REGION_MANAGED;
    return (pointer_facts){
        .context = memory->context ? handle_of(memory->context) : NULL,
        .memory_type = pinned ? DRV_MEMORY_TYPE_HOST : DRV_MEMORY_TYPE_DEVICE,
        .is_managed = managed,
        .device = memory->device,
        .device_pointer = address,
        .host_pointer = pinned || managed ? host_pointer(address) : NULL,
        .buffer_id = memory->buffer_id,
        .range_start = range->base,
        .range_size = range->size,
    };
}

#define FACT(member) {offsetof(pointer_facts, member), sizeof(__typeof__(facts->member))}

static drv_result report(const pointer_facts *facts, int attribute, void *value) {
    static const struct {
        size_t offset;
        size_t size;
    } places[] = {
        [DRV_POINTER_CONTEXT] = FACT(context),
        [DRV_POINTER_MEMORY_TYPE] = FACT(memory_type),
        [DRV_POINTER_DEVICE_POINTER] = FACT(device_pointer),
        [DRV_POINTER_HOST_POINTER] = FACT(host_pointer),
        [DRV_POINTER_BUFFER_ID] = FACT(buffer_id),
        [DRV_POINTER_IS_MANAGED] = FACT(is_managed),
        [DRV_POINTER_DEVICE_ORDINAL] = FACT(device),
        [DRV_POINTER_RANGE_START] = FACT(range_start),
        [DRV_POINTER_RANGE_SIZE] = FACT(range_size),
    };
    REQUIRE(value && (size_t)attribute < sizeof places / sizeof *places);
    REQUIRE(places[attribute].size > 0);
    memcpy(value, (const char *)facts + places[attribute].offset, places[attribute].size);
    return DRV_SUCCESS;
}

drv_result cuPointerGetAttribute(void *value, int attribute, drv_address address) {
    ENTER(cuPointerGetAttribute);
    const pointer_facts facts = facts_about(address);
    REQUIRE(facts.memory_type != 0);
    REQUIRE(attribute != DRV_POINTER_HOST_POINTER || facts.host_pointer);
    return report(&facts, attribute, value);
}

/* Unlike the call above, this one accepts any address. */
drv_result cuPointerGetAttributes(unsigned count, int *attributes, void **values,
                                  drv_address address) {
    ENTER(cuPointerGetAttributes);
    REQUIRE(count > 0 && attributes && values);
    const pointer_facts facts = facts_about(address);
    for (unsigned i = 0; i < count; i++) {
        TRY(report(&facts, attributes[i], values[i]));
    }
    return DRV_SUCCESS;
}

drv_result cuMemGetAddressRange_v2(drv_address *base, size_t *size, drv_address address) {
    ENTER(cuMemGetAddressRange_v2);
    sim_context *current = NULL;
    TRY(context_find(NULL, &current));
    const sim_region *memory = memory_at(address);
    if (!memory) {
        return DRV_NOT_FOUND;
    }
    if (base) {
        *base = memory->base;
    }
    if (size) {
        *size = memory->size;
    }
    return DRV_SUCCESS;
}

/* No other process can open the handle: it only tells allocations apart. */
drv_result cuIpcGetMemHandle(void *handle, drv_address address) {
    ENTER(cuIpcGetMemHandle);
    enum { HANDLE_BYTES = 64 };
    const sim_region *memory = memory_at(address);
    REQUIRE(handle && memory && memory->kind == REGION_PLAIN);
    memset(handle, 0, HANDLE_BYTES);
    memcpy(handle, &memory->buffer_id, sizeof memory->buffer_id);
    return DRV_SUCCESS;
}

drv_result cuMemHostGetDevicePointer_v2(drv_address *address, void *ptr, unsigned flags) {
    ENTER(cuMemHostGetDevicePointer_v2);
    const pointer_facts facts = facts_about((uintptr_t)ptr);
    REQUIRE(address && flags == 0 && facts.memory_type == DRV_MEMORY_TYPE_HOST);
    *address = facts.device_pointer;
    return DRV_SUCCESS;
}
