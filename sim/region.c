#include "region.h"

#include <search.h>
#include <stdlib.h>

static void *outer_regions;
static void *mappings;

/* Ranges that overlap compare as equal. */
static int compare(const void *left, const void *right) {
    const sim_region *a = left;
    const sim_region *b = right;
    if (a->base < b->base) {
        return b->base - a->base >= a->size ? -1 : 0;
    }
    return a->base - b->base >= b->size ? 1 : 0;
}

static void **tree_of(const sim_region *region) {
    return region->kind == REGION_MAPPING ? &mappings : &outer_regions;
}

sim_region *region_add(const sim_region *description) {
    sim_region *region = record_alloc(sizeof *region);
    *region = *description;
    region->buffer_id = new_id();
    or_abort(tsearch(region, tree_of(region), compare));
    return region;
}

void region_remove(sim_region *region) {
    tdelete(region, tree_of(region), compare);
    free(region);
}

static sim_region *search(void *const *tree, drv_address base, size_t size) {
    const sim_region range = {.base = base, .size = size};
    sim_region *const *found = (sim_region *const *)tfind(&range, tree, compare);
    return found ? *found : NULL;
}

sim_region *region_overlapping(drv_address base, size_t size) {
    return search(&outer_regions, base, size);
}

sim_region *mapping_overlapping(drv_address base, size_t size) {
    return search(&mappings, base, size);
}

sim_region *memory_at(drv_address address) {
    sim_region *outer = region_overlapping(address, 1);
    return outer && outer->kind == REGION_RESERVATION ? mapping_overlapping(address, 1) : outer;
}

static bool mappings_are_reachable(int device, drv_address base, size_t size, bool write) {
    drv_address next = base;
    while (next - base < size) {
        const sim_region *mapping = mapping_overlapping(next, 1);
        if (!mapping || ((write ? mapping->writers : mapping->readers) >> device & 1) == 0) {
            return false;
        }
        next = region_end(mapping);
    }
    return true;
}

bool memory_is_reachable(const sim_context *context, drv_address base, size_t size, bool write) {
    const sim_region *outer = region_overlapping(base, 1);
    if (outer && outer->kind == REGION_RESERVATION) {
        return mappings_are_reachable(context->device, base, size, write);
    }
    if (!region_holds(outer, base, size)) {
        return false;
    }
    if (outer->kind == REGION_PLAIN) {
        return outer->device == context->device || list_has(&context->peers, outer->context);
    }
    return !write || !(outer->flags & DRV_REGISTER_READ_ONLY);
}
