#include "context.h"

#include "allocation.h"
#include "capture.h"
#include "device.h"
#include "event.h"
#include "graph.h"
#include "settings.h"
#include "thread.h"

static table contexts = {.kind = TABLE_CONTEXT, .object_size = sizeof(sim_context)};
static sim_context *primaries[MAX_DEVICES];

static bool is_alive(const sim_context *context) {
    return RELAXED_LOAD(context->id) != 0;
}

drv_result context_find(drv_context handle, sim_context **found) {
    *found = handle ? table_find(&contexts, (uintptr_t)handle) : list_last(&this_thread.contexts);
    if (*found && is_alive(*found)) {
        return DRV_SUCCESS;
    }
    /* A current context that has ended is a documented error; naming a dead one is undefined. */
    const drv_result result = *found ? DRV_CONTEXT_DESTROYED : DRV_INVALID_CONTEXT;
    return handle ? violation(result) : result;
}

drv_result context_find_healthy(drv_context handle, sim_context **found) {
    TRY(context_find(handle, found));
    return (*found)->error;
}

sim_work *context_fence(sim_context *context, bool blocking_only) {
    sim_work *fence = work_create(context, NULL);
    for (size_t i = 0; i < context->frontier.count; i++) {
        sim_work *last = context->frontier.items[i];
        if (last->blocking || !blocking_only) {
            work_order_after(fence, last);
        }
    }
    work_start(fence);
    return fence;
}

void context_wait(sim_context *context, bool blocking_only) {
    sim_work *fence = context_fence(context, blocking_only);
    work_wait(fence);
    work_release(fence);
}

/* The context is not alive until begin_life. */
static drv_result add_context(int device, sim_context **added) {
    TRY(device_check(device));
    *added = table_add(&contexts);
    if (!*added) {
        return DRV_OUT_OF_MEMORY;
    }
    (*added)->device = device;
    (*added)->legacy = stream_create_default(*added);
    return DRV_SUCCESS;
}

static void begin_life(sim_context *context) {
    context->error = DRV_SUCCESS;
    stream_renew(context->legacy);
    RELAXED_STORE(context->id, new_id());
}

static void end_life(sim_context *context) {
    while (context->frontier.count > 0) {
        context_wait(context, false);
    }
    RELAXED_STORE(context->id, 0);
    captures_drop_context(context);
    streams_drop_context(context);
    events_drop_context(context);
    executables_drop_context(context);
    allocations_drop_context(context);
    list_clear(&context->peers);
    for (size_t i = 0; i < contexts.used; i++) {
        sim_context *other = table_at(&contexts, i);
        list_remove(&other->peers, context);
    }
}

/* ---- Primary contexts ---- */

static drv_result find_primary(int device, sim_context **found) {
    TRY(device_check(device));
    if (!primaries[device]) {
        TRY(add_context(device, &primaries[device]));
        primaries[device]->primary = true;
    }
    *found = primaries[device];
    return DRV_SUCCESS;
}

drv_result cuDevicePrimaryCtxRetain(drv_context *context, int device) {
    ENTER(cuDevicePrimaryCtxRetain);
    REQUIRE(context);
    sim_context *primary = NULL;
    TRY(find_primary(device, &primary));
    if (!is_alive(primary)) {
        begin_life(primary);
    }
    primary->retains++;
    *context = handle_of(primary);
    return DRV_SUCCESS;
}

drv_result cuDevicePrimaryCtxRelease_v2(int device) {
    ENTER(cuDevicePrimaryCtxRelease_v2);
    sim_context *primary = NULL;
    TRY(find_primary(device, &primary));
    if (primary->retains == 0) {
        return DRV_INVALID_CONTEXT;
    }
    if (--primary->retains == 0) {
        end_life(primary);
    }
    return DRV_SUCCESS;
}

drv_result cuDevicePrimaryCtxReset_v2(int device) {
    ENTER(cuDevicePrimaryCtxReset_v2);
    sim_context *primary = NULL;
    TRY(find_primary(device, &primary));
    end_life(primary);
    primary->flags = 0;
    return DRV_SUCCESS;
}

drv_result cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active) {
    ENTER(cuDevicePrimaryCtxGetState);
    REQUIRE(flags && active);
    sim_context *primary = NULL;
    TRY(find_primary(device, &primary));
    *flags = primary->flags;
    *active = is_alive(primary);
    return DRV_SUCCESS;
}

drv_result cuDevicePrimaryCtxSetFlags_v2(int device, unsigned flags) {
    ENTER(cuDevicePrimaryCtxSetFlags_v2);
    sim_context *primary = NULL;
    TRY(find_primary(device, &primary));
    primary->flags = flags;
    return DRV_SUCCESS;
}

/* ---- Other contexts ---- */

static drv_result create(drv_context *context, unsigned flags, int device) {
    REQUIRE(context);
    sim_context *created = NULL;
    TRY(add_context(device, &created));
    created->flags = flags;
    begin_life(created);
    thread_remember(&this_thread.contexts, created);
    *context = handle_of(created);
    return DRV_SUCCESS;
}

drv_result cuCtxCreate_v2(drv_context *context, unsigned flags, int device) {
    ENTER(cuCtxCreate_v2);
    return create(context, flags, device);
}

drv_result cuCtxCreate_v3(drv_context *context, __attribute__((unused)) void *affinities,
                          __attribute__((unused)) int count, unsigned flags, int device) {
    ENTER(cuCtxCreate_v3);
    return create(context, flags, device);
}

drv_result cuCtxCreate_v4(drv_context *context, __attribute__((unused)) void *parameters,
                          unsigned flags, int device) {
    ENTER(cuCtxCreate_v4);
    return create(context, flags, device);
}

drv_result cuCtxDestroy_v2(drv_context context) {
    ENTER(cuCtxDestroy_v2);
    REQUIRE(context);
    sim_context *found = NULL;
    TRY(context_find(context, &found));
    if (found->primary) {
        return DRV_INVALID_CONTEXT;
    }
    end_life(found);
    if (list_last(&this_thread.contexts) == found) {
        this_thread.contexts.count--;
    }
    return DRV_SUCCESS;
}

/* ---- The current context ---- */

static drv_context current_handle(void) {
    const sim_context *top = list_last(&this_thread.contexts);
    return top ? handle_of(top) : NULL;
}

drv_result cuCtxGetCurrent(drv_context *context) {
    ENTER_UNLOCKED(cuCtxGetCurrent);
    REQUIRE(context);
    *context = current_handle();
    return DRV_SUCCESS;
}

drv_result cuCtxSetCurrent(drv_context context) {
    ENTER_UNLOCKED(cuCtxSetCurrent);
    sim_context *found = NULL;
    if (context) {
        TRY(context_find(context, &found));
    }
    if (this_thread.contexts.count > 0) {
        this_thread.contexts.count--;
    }
    if (found) {
        thread_remember(&this_thread.contexts, found);
    }
    return DRV_SUCCESS;
}

drv_result cuCtxPushCurrent_v2(drv_context context) {
    ENTER_UNLOCKED(cuCtxPushCurrent_v2);
    REQUIRE(context);
    sim_context *found = NULL;
    TRY(context_find(context, &found));
    thread_remember(&this_thread.contexts, found);
    return DRV_SUCCESS;
}

drv_result cuCtxPopCurrent_v2(drv_context *context) {
    ENTER_UNLOCKED(cuCtxPopCurrent_v2);
    if (this_thread.contexts.count == 0) {
        return DRV_INVALID_CONTEXT;
    }
    if (context) {
        *context = current_handle();
    }
    this_thread.contexts.count--;
    return DRV_SUCCESS;
}

/* ---- Queries ---- */

static drv_result get_device(int *device, drv_context context) {
    REQUIRE(device);
    sim_context *found = NULL;
    TRY(context_find(context, &found));
    *device = found->device;
    return DRV_SUCCESS;
}

drv_result cuCtxGetDevice(int *device) {
    ENTER_UNLOCKED(cuCtxGetDevice);
    return get_device(device, NULL);
}

drv_result cuCtxGetDevice_v2(int *device, drv_context context) {
    ENTER_UNLOCKED(cuCtxGetDevice_v2);
    return get_device(device, context);
}

drv_result cuCtxGetId(drv_context context, drv_id *id) {
    ENTER_UNLOCKED(cuCtxGetId);
    REQUIRE(id);
    sim_context *found = table_find(&contexts, (uintptr_t)context);
    if (found && found->primary && !is_alive(found)) {
        return DRV_CONTEXT_DESTROYED; /* the proper way to learn of a reset, so no violation */
    }
    TRY(context_find(context, &found));
    *id = RELAXED_LOAD(found->id);
    return DRV_SUCCESS;
}

drv_result cuCtxGetFlags(unsigned *flags) {
    ENTER(cuCtxGetFlags);
    REQUIRE(flags);
    sim_context *current = NULL;
    TRY(context_find(NULL, &current));
    *flags = current->flags;
    return DRV_SUCCESS;
}

/* ---- Waiting ---- */

static drv_result synchronize(drv_context context) {
    sim_context *found = NULL;
    TRY(context_find(context, &found));
    TRY(capture_forbid_in_context(found));
    context_wait(found, false);
    return found->error;
}

drv_result cuCtxSynchronize(void) {
    ENTER(cuCtxSynchronize);
    return synchronize(NULL);
}

drv_result cuCtxSynchronize_v2(drv_context context) {
    ENTER(cuCtxSynchronize_v2);
    return synchronize(context);
}

/* ---- Peers ---- */

static drv_result find_pair(drv_context peer, sim_context **current, sim_context **other) {
    TRY(context_find_healthy(NULL, current));
    return peer ? context_find(peer, other) : DRV_INVALID_CONTEXT;
}

drv_result cuCtxEnablePeerAccess(drv_context peer, unsigned flags) {
    ENTER(cuCtxEnablePeerAccess);
    REQUIRE(flags == 0);
    sim_context *current = NULL;
    sim_context *other = NULL;
    TRY(find_pair(peer, &current, &other));
    if (current->device == other->device) {
        return DRV_INVALID_DEVICE;
    }
    if (list_has(&current->peers, other)) {
        return DRV_PEER_ALREADY_ENABLED;
    }
    list_add(&current->peers, other);
    return DRV_SUCCESS;
}

drv_result cuCtxDisablePeerAccess(drv_context peer) {
    ENTER(cuCtxDisablePeerAccess);
    sim_context *current = NULL;
    sim_context *other = NULL;
    TRY(find_pair(peer, &current, &other));
    return list_remove(&current->peers, other) ? DRV_SUCCESS : DRV_PEER_NOT_ENABLED;
}
