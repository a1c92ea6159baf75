#include "host/pin.h"

#include "host/machine.h"
#include "host/pages.h"
#include "trace/nvtx.h"

#include <sys/mman.h>

/* Pinned pages cannot be swapped or dropped, so a share of all memory is always left available. */
enum { SPARED_SHARE = 10 };
#define MOST_SPARED (8 * GIB)

/* Other threads and processes may be pinning too, so the room is asked for again after this much.
 */
#define STEP (256 * MIB)

size_t pin_default_limit(void) {
    static atomic_size_t known;
    if (known == 0) {
        known = machine_read("").total_bytes / 4 * 3;
    }
    return known;
}

size_t pin_room(void) {
    const machine m = machine_read("");
    return size_excess(m.available_bytes, size_min(m.total_bytes / SPARED_SHARE, MOST_SPARED));
}

/* A simulated device pins nothing, so its pages may wait until they are used. */
static bool populate(char *memory, size_t size, int node) {
    for (size_t done = 0; done < size && !driver.is_simulated; done += STEP) {
        if (done > 0 && size - done > pin_room()) {
            return false;
        }
        pages_populate(memory + done, size_min(STEP, size - done), node);
    }
    return true;
}

static drv_result allocate_from_driver(const context *ctx, size_t size, void **out) {
    drv_result result = context_enter(ctx);
    if (result == DRV_SUCCESS) {
        result = driver.host_alloc(out, size, DRV_HOST_ALLOC_PORTABLE | DRV_HOST_ALLOC_DEVICE_MAP);
        context_leave();
    }
    return result;
}

drv_result pin_allocate(context *ctx, size_t size, void **out) {
    if (size > pin_room()) {
        return DRV_OUT_OF_MEMORY;
    }
    if (!pin_outlives_context(ctx->device)) {
        return allocate_from_driver(ctx, size, out);
    }
    const int node = driver.facts[ctx->device].numa_node;
    char *memory = pages_map(size, node);
    if (!memory) {
        return DRV_OUT_OF_MEMORY;
    }
    const drv_result result =
        populate(memory, size, node) ? pin_register(ctx, memory, size, false) : DRV_OUT_OF_MEMORY;
    if (result == DRV_SUCCESS) {
        *out = memory;
    } else {
        munmap(memory, size);
    }
    return result;
}

/* What the driver has pinned, it lets go when the context ends. */
static drv_result release_in(context *ctx, drv_result (*release)(void *memory), void *memory) {
    drv_result result = context_enter_if_alive(ctx);
    if (result == DRV_SUCCESS) {
        result = release(memory);
        context_leave();
    }
    return result == DRV_CONTEXT_DESTROYED ? DRV_SUCCESS : result;
}

drv_result pin_free(context *ctx, void *memory, size_t size) {
    if (!pin_outlives_context(ctx->device)) {
        return release_in(ctx, driver.host_free, memory);
    }
    const drv_result result = pin_unregister(ctx, memory);
    if (result == DRV_SUCCESS) {
        munmap(memory, size);
    }
    return result;
}

drv_result pin_register(context *ctx, void *memory, size_t size, bool is_read_only) {
    NVTX_RANGE("register memory");
    const unsigned flags = DRV_REGISTER_PORTABLE | DRV_REGISTER_DEVICE_MAP |
                           (is_read_only ? DRV_REGISTER_READ_ONLY : 0);
    drv_result result = context_enter(ctx);
    if (result == DRV_SUCCESS) {
        result = driver.host_register(memory, size, flags);
        context_leave();
    }
    return result;
}

drv_result pin_unregister(context *ctx, void *memory) {
    return release_in(ctx, driver.host_unregister, memory);
}
