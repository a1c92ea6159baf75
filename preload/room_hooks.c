/* Allocations that are not ours to cache or count, but that the cache must not keep from memory. */
#include "preload/budget.h"
#include "preload/lookup.h"
#include "preload/traced.h"

enum { NO_DEPOT = -1 };

static int find_short_depot(drv_result result, bool is_host) {
    const home *h = result == DRV_OUT_OF_MEMORY ? home_current() : NULL;
    if (!h) {
        return NO_DEPOT;
    }
    return is_host ? HOST_DEPOT : h->context->device;
}

#define FORWARD_WITH_ROOM(is_host, ...)                                                            \
    __extension__({                                                                                \
        drv_result outcome = FORWARD(__VA_ARGS__);                                                 \
        const int which = find_short_depot(outcome, is_host);                                      \
        if (which != NO_DEPOT) {                                                                   \
            budget_claim_room(which);                                                              \
            outcome = FORWARD(__VA_ARGS__);                                                        \
            budget_end_claim(which);                                                               \
        }                                                                                          \
        outcome;                                                                                   \
    })

static drv_result after_taking_unknown_size(drv_result result) {
    const home *h = result == DRV_SUCCESS ? home_current() : NULL;
    if (h) {
        budget_enforce(h->context->device, h->context, BUDGET_UNKNOWN_SIZE);
    }
    return result;
}

#define TAKE_FROM_DEVICE(...) after_taking_unknown_size(FORWARD_WITH_ROOM(false, __VA_ARGS__))

drv_result cuMemAllocManaged(drv_address *address, size_t size, unsigned flags) {
    const drv_result result = TAKE_FROM_DEVICE(cuMemAllocManaged, address, size, flags);
    if (traced_is_on()) {
        traced_allocation(result, address, size, (residence){.kind = MEMORY_MANAGED},
                          CAIRN_ANY_STREAM, NULL);
    }
    return result;
}

drv_result cuArrayCreate_v2(void **array, const void *description) {
    return TAKE_FROM_DEVICE(cuArrayCreate_v2, array, description);
}

drv_result cuArray3DCreate_v2(void **array, const void *description) {
    return TAKE_FROM_DEVICE(cuArray3DCreate_v2, array, description);
}

drv_result cuMipmappedArrayCreate(void **array, const void *description, unsigned levels) {
    return TAKE_FROM_DEVICE(cuMipmappedArrayCreate, array, description, levels);
}

drv_result cuMemHostRegister_v2(void *ptr, size_t size, unsigned flags) {
    return FORWARD_WITH_ROOM(true, cuMemHostRegister_v2, ptr, size, flags);
}

/* A copy of the library finds these by name. Its allocations go past us. */
// NOLINTBEGIN(misc-use-internal-linkage)
EXPORTED void cairn_run_claim_room(int device) {
    budget_claim_room(device);
}

EXPORTED void cairn_run_end_claim(int device) {
    budget_end_claim(device);
}
// NOLINTEND(misc-use-internal-linkage)
