/* How much memory a heap or a container may take to grow, and how the pools are made to give way.
 */
#ifndef CAIRN_GROWTH_SUPPLY_H
#define CAIRN_GROWTH_SUPPLY_H

#include "vm/store.h"

/* In bytes more than the store holds now. */
typedef struct supply {
    size_t ahead;  /* of need: this leaves some of the device to others */
    size_t utmost; /* for what cannot be done without */
    size_t free_bytes;
    bool may_rise; /* once queued work has run */
} supply;

/* Gives CAIRN_OUT_OF_MEMORY to be called again with more, if there can be more. */
typedef cairn_status (*supply_taker)(const supply *found, void *user);

/* Has `take` spend the supply, and leaves in `found` what it was last given. If `needed` bytes are
 * not there, or others get them first, waits for pools and `cairn run` to give memory back. */
cairn_status supply_for_host(const context *ctx, const store *s, size_t needed, supply_taker take,
                             void *user, supply *found);

/* For the service's thread, which may not wait. Pools give way if `wanted` bytes are not there to
 * be taken ahead. After a failure there is nothing. */
supply supply_for_kernel(context *ctx, const store *s, size_t wanted);

/* What to map at once, where kernels would not see new mappings. */
cairn_status supply_share_if_hindered(const context *ctx, const store *s, size_t *bytes);

/* All zeros is not waiting. */
typedef struct supply_wait {
    uint64_t since;
    uint64_t last;
} supply_wait;

/* Whether to answer a kernel now. A request that is not settled is waiting for supply to rise. */
bool supply_is_answer_due(supply_wait *wait, bool is_settled);

#endif
