#include "pool/managed.h"

#include "base/error.h"
#include "driver/pointer.h"
#include "pool/atlas.h"
#include "pool/live.h"

/* *block is the start of cairn's block, or 0 if the memory is something else's. */
static cairn_status check_range(const char *function, const void *ptr, size_t size,
                                uintptr_t *block_start) {
    const uintptr_t address = (uintptr_t)ptr;
    const whereabouts found = atlas_find(address);
    *block_start = found.start;
    if (found.pool) {
        TRY(atlas_check_range(&found, function, "ptr", address, size));
    }
    pointer_facts facts;
    TRY(pointer_examine(address, &facts));
    if (facts.kind != MEMORY_MANAGED) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "%s: %p is not managed memory. Allocate it with cairn_alloc_managed", function,
                    ptr);
    }
    if (size > facts.end - address) {
        return FAIL(CAIRN_BAD_ARGUMENT, "%s: `ptr` runs %zu bytes past the end of its allocation",
                    function, size - (facts.end - address));
    }
    return CAIRN_OK;
}

static cairn_status resolve_target(int *device) {
    if (*device == CAIRN_HOST) {
        *device = DRV_DEVICE_HOST;
        return driver_load();
    }
    return context_resolve_device(device);
}

/* A device that cannot fault pages in moves all of them at each launch. Hints mean nothing there.
 */
static bool takes_hints(int device) {
    return device == DRV_DEVICE_HOST || driver.facts[device].concurrent_managed;
}

static cairn_status prefetch(stream_call *call, const void *ptr, size_t size, int device) {
    uintptr_t block_start = 0;
    TRY(call_enter(call));
    TRY(check_range("cairn_prefetch", ptr, size, &block_start));
    /* A graph cannot hold a prefetch, and runs as well without. */
    const bool is_any = call->stream == CAIRN_ANY_STREAM;
    if (!takes_hints(device) || !takes_hints(call->context->device) ||
        (call->order != CALL_ORDERED && !is_any)) {
        return CAIRN_OK;
    }
    drv_stream stream = call->stream;
    if (is_any) {
        TRY(driver_status(driver.stream_create(&stream, DRV_STREAM_NON_BLOCKING),
                          "creating a stream"));
    }
    const drv_result result = driver.prefetch((uintptr_t)ptr, size, device, stream);
    if (is_any) {
        driver.stream_destroy(stream);
    }
    return driver_status(result, "prefetching");
}

cairn_status cairn_prefetch(const void *ptr, size_t size, int device, cairn_stream stream) {
    if (size == 0) {
        return CAIRN_OK;
    }
    TRY(resolve_target(&device));
    stream_call call;
    TRY(call_begin(&call, stream, CAIRN_CURRENT_DEVICE, NULL));
    const cairn_status status = prefetch(&call, ptr, size, device);
    call_end(&call);
    return status;
}

drv_result managed_withdraw_advice(uintptr_t address, size_t size) {
    drv_result result = driver.advise(address, size, DRV_ADVISE_NO_READ_MOSTLY, DRV_DEVICE_HOST);
    if (result == DRV_SUCCESS) {
        result = driver.advise(address, size, DRV_ADVISE_NO_PREFER, DRV_DEVICE_HOST);
    }
    for (int device = DRV_DEVICE_HOST; device < driver.devices && result == DRV_SUCCESS; device++) {
        if (takes_hints(device)) {
            result = driver.advise(address, size, DRV_ADVISE_NO_ACCESSED_BY, device);
        }
    }
    return result;
}

static void note_advice(uintptr_t block_start) {
    lane *origin = NULL;
    block *b = live_lock(block_start, &origin);
    if (b) {
        b->has_advice = true;
        lane_unlock(origin);
    }
}

static cairn_status advise(const context *ctx, const void *ptr, size_t size, cairn_advice advice,
                           int device) {
    static const int drivers[] = {[CAIRN_ADVICE_READ_MOSTLY] = DRV_ADVISE_READ_MOSTLY,
                                  [CAIRN_ADVICE_PREFER] = DRV_ADVISE_PREFER,
                                  [CAIRN_ADVICE_ACCESSED_BY] = DRV_ADVISE_ACCESSED_BY};
    uintptr_t block_start = 0;
    TRY(check_range("cairn_advise", ptr, size, &block_start));
    if (!takes_hints(device) || !takes_hints(ctx->device)) {
        return CAIRN_OK;
    }
    note_advice(block_start);
    return driver_status(advice == CAIRN_ADVICE_NONE
                             ? managed_withdraw_advice((uintptr_t)ptr, size)
                             : driver.advise((uintptr_t)ptr, size, drivers[advice], device),
                         "giving advice");
}

cairn_status cairn_advise(const void *ptr, size_t size, cairn_advice advice, int device) {
    if ((unsigned)advice > CAIRN_ADVICE_ACCESSED_BY) {
        return FAIL(CAIRN_BAD_ARGUMENT, "%s: %d is not a cairn_advice", __func__, (int)advice);
    }
    if (size == 0) {
        return CAIRN_OK;
    }
    const bool names_device = advice == CAIRN_ADVICE_PREFER || advice == CAIRN_ADVICE_ACCESSED_BY;
    device = names_device ? device : CAIRN_HOST;
    TRY(resolve_target(&device));
    stream_call call;
    TRY(call_begin(&call, CAIRN_ANY_STREAM, CAIRN_CURRENT_DEVICE, NULL));
    const cairn_status status = advise(call.context, ptr, size, advice, device);
    call_end(&call);
    return status;
}
