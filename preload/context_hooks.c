/* The hooks that follow contexts: their peers and their ends. */
#include "guard/quarantine.h"
#include "preload/captures.h"
#include "preload/checked.h"
#include "preload/gate.h"
#include "preload/lookup.h"
#include "preload/session.h"
#include "preload/stock.h"

/* Taking the access away is not followed: a free then waits for more than it must. */
drv_result cuCtxEnablePeerAccess(drv_context peer, unsigned flags) {
    const drv_result result = FORWARD(cuCtxEnablePeerAccess, peer, flags);
    const home *user = result == DRV_SUCCESS ? home_current() : NULL;
    if (user && driver.context_push(peer) == DRV_SUCCESS) {
        home *owner = home_current();
        context_leave();
        if (owner) {
            owner->peers |= (uint64_t)1 << user->context->device;
        }
    }
    return result;
}

/* ---- Endings. The driver frees a context's memory, idle or not, so only our records remain ----
 */

/* Those that we saw taken. Some libraries take and release one around each call. */
static atomic_int references[MAX_DEVICES];

drv_result cuDevicePrimaryCtxRetain(drv_context *handle, int device) {
    const drv_result result = FORWARD(cuDevicePrimaryCtxRetain, handle, device);
    if (result == DRV_SUCCESS && device < MAX_DEVICES) {
        references[device]++;
    }
    return result;
}

static void before_release(int device) {
    gate_close(CLOSED_FOR_ENDING);
    if (device >= 0 && device < MAX_DEVICES && --references[device] <= 0 && checked_is_on()) {
        quarantine_inspect_all(false);
    }
}

static void before_ending(void) {
    gate_close(CLOSED_FOR_ENDING);
    if (checked_is_on()) {
        quarantine_inspect_all(!gate_is_closed(CLOSED_FOR_CAPTURE));
    }
}

static drv_result after_ending(drv_result result) {
    bool any_ended = false;
    for (context *ctx = session_is_on() ? context_first() : NULL; ctx; ctx = ctx->next) {
        any_ended |= !ctx->dead && context_probe(ctx) == DRV_CONTEXT_DESTROYED;
    }
    if (any_ended) {
        stock_drop_the_dead();
    }
    if (any_ended && checked_is_on()) {
        quarantine_bury();
    }
    captures_drop_the_dead();
    gate_open(CLOSED_FOR_ENDING);
    return result;
}

#define ENDING_HOOK(name, type, argument, before)                                                  \
    drv_result name(type argument) {                                                               \
        before;                                                                                    \
        return after_ending(FORWARD(name, argument));                                              \
    }

ENDING_HOOK(cuCtxDestroy_v2, drv_context, handle, before_ending())
ENDING_HOOK(cuDevicePrimaryCtxRelease, int, device, before_release(device))
ENDING_HOOK(cuDevicePrimaryCtxRelease_v2, int, device, before_release(device))
ENDING_HOOK(cuDevicePrimaryCtxReset, int, device, before_ending())
ENDING_HOOK(cuDevicePrimaryCtxReset_v2, int, device, before_ending())
