/* What lies at each address that the driver gave out, and who may touch it. Needs the lock. */
#ifndef CAIRN_SIM_REGION_H
#define CAIRN_SIM_REGION_H

#include "context.h"
#include "space.h"

typedef enum region_kind {
    REGION_PLAIN,
    REGION_MANAGED,
    REGION_PINNED,
    REGION_REGISTERED, /* pinned memory that is the program's own */
    REGION_RESERVATION,
    REGION_MAPPING /* inside a reservation; no other regions overlap */
} region_kind;

typedef struct sim_region {
    region_kind kind;
    drv_address base;
    size_t size; /* as it was asked for */
    drv_id buffer_id;
    int device;
    sim_context *context;      /* NULL for virtual memory */
    size_t index;              /* among the context's allocations */
    unsigned flags;            /* of a registration */
    struct sim_advice *advice; /* on managed memory; may be NULL */

    struct sim_physical *physical; /* this and the rest: mappings only */
    uint64_t readers;              /* a bit for each device */
    uint64_t writers;
} sim_region;

/* Keeps a copy of `description`, with a new buffer id. */
sim_region *region_add(const sim_region *description);
void region_remove(sim_region *region);

/* An allocation or a reservation that overlaps the range, or NULL. */
sim_region *region_overlapping(drv_address base, size_t size);

/* Likewise a mapping. */
sim_region *mapping_overlapping(drv_address base, size_t size);

/* The allocation or the mapping that holds the address, or NULL. */
sim_region *memory_at(drv_address address);

static inline drv_address region_end(const sim_region *region) {
    return region->base + region->size;
}

static inline bool region_is_pinned(const sim_region *region) {
    return region->kind == REGION_PINNED || region->kind == REGION_REGISTERED;
}

static inline bool region_holds(const sim_region *region, drv_address base, size_t size) {
    return region && base >= region->base && base < region_end(region) &&
           size <= region_end(region) - base;
}

/* Whether work in `context` may touch the range: it lies in one allocation, or in mappings with no
 * gap between them, and the context's device has access. */
bool memory_is_reachable(const sim_context *context, drv_address base, size_t size, bool write);

#endif
