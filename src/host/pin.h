/* Host memory that every device reaches at the same address.
 *
 * It is our own huge pages, registered: several times quicker than cuMemHostAlloc, and the bytes
 * outlive the context. Where registered memory has another address on the device, it has to be
 * cuMemHostAlloc's. Everything here needs the capture mode relaxed. */
#ifndef CAIRN_HOST_PIN_H
#define CAIRN_HOST_PIN_H

#include "base/size.h"
#include "driver/context.h"

/* A multiple of every page size. */
#define PIN_GRANULE (64 * KIB)

static inline bool pin_outlives_context(int device) {
    return driver.facts[device].same_registered_address;
}

/* Three quarters of the machine's, or the cgroup's, memory. */
size_t pin_default_limit(void);

/* How much more can be pinned now without putting the machine or the cgroup at risk. */
size_t pin_room(void);

/* `size` is a multiple of PIN_GRANULE. Past pin_room it gives DRV_OUT_OF_MEMORY. */
drv_result pin_allocate(context *ctx, size_t size, void **out);

/* May wait for the GPU. `ctx` may be dead. */
drv_result pin_free(context *ctx, void *memory, size_t size);

/* Registers any memory for every device, until pin_unregister or the end of `ctx`. */
drv_result pin_register(context *ctx, void *memory, size_t size, bool is_read_only);
drv_result pin_unregister(context *ctx, void *memory);

#endif
