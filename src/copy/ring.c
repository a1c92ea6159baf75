#include "copy/ring.h"

#include "base/clock.h"
#include "base/error.h"
#include "host/pin.h"
#include "pool/registry.h"

/* Trying costs milliseconds, so where pinning fails it is not tried for every copy. */
enum { MICROSECONDS_BETWEEN_TRIES = 1000000 };
static _Atomic uint64_t next_try;

static ring rings[MAX_DEVICES][RINGS_PER_DEVICE];

static bool try_take(ring *r) {
    return !LOAD_RELAXED(r->is_taken) && !atomic_exchange(&r->is_taken, true);
}

void ring_give_back(ring *r) {
    STORE_RELEASE(r->is_taken, false);
}

static drv_result empty(ring *r) {
    drv_result result = r->used_by ? context_synchronize(r->used_by) : DRV_SUCCESS;
    if (result == DRV_SUCCESS) {
        r->used_by = NULL;
        result = pin_free(r->pinned_in, r->memory, RING_BYTES);
    }
    r->memory = result == DRV_SUCCESS ? NULL : r->memory;
    return result;
}

static bool may_wait_for(context *ctx) {
    return !ctx || !capture_forbids_fence(ctx);
}

static cairn_status trim_rings(void) {
    drv_result first_failure = DRV_SUCCESS;
    next_try = 0;
    for (int device = 0; device < driver.devices; device++) {
        for (ring *r = rings[device]; r < rings[device] + RINGS_PER_DEVICE; r++) {
            if (!try_take(r)) {
                continue;
            }
            const bool can_go = r->memory && may_wait_for(r->pinned_in) && may_wait_for(r->used_by);
            const drv_result result = can_go ? empty(r) : DRV_SUCCESS;
            first_failure = first_failure == DRV_SUCCESS ? result : first_failure;
            ring_give_back(r);
        }
    }
    return driver_status(first_failure, "releasing staging memory");
}

static bool make_ready(ring *r, context *ctx) {
    if (r->used_by && context_probe(r->used_by) != DRV_CONTEXT_DESTROYED) {
        return false;
    }
    r->used_by = NULL;
    const drv_result state = r->memory ? context_probe(r->pinned_in) : DRV_CONTEXT_DESTROYED;
    if (state != DRV_CONTEXT_DESTROYED || (r->memory && empty(r) != DRV_SUCCESS)) {
        return state == DRV_SUCCESS;
    }
    static trim_hook hook = {.trim = trim_rings};
    registry_add_trim_hook(&hook);
    void *memory = NULL;
    if (clock_microseconds() < next_try) {
        return false;
    }
    if (pin_allocate(ctx, RING_BYTES, &memory) != DRV_SUCCESS) {
        next_try = clock_microseconds() + MICROSECONDS_BETWEEN_TRIES;
        return false;
    }
    r->memory = memory;
    r->pinned_in = ctx;
    return true;
}

ring *ring_take(context *ctx) {
    for (ring *r = rings[ctx->device]; r < rings[ctx->device] + RINGS_PER_DEVICE; r++) {
        if (!try_take(r)) {
            continue;
        }
        if (make_ready(r, ctx)) {
            return r;
        }
        const bool cannot_pin = !r->memory;
        ring_give_back(r);
        if (cannot_pin) {
            break;
        }
    }
    return NULL;
}
