/* Memory that the host and kernels share: pinned, managed and registered. Part of <cairn.h>. */
#ifndef CAIRN_HOST_H
#define CAIRN_HOST_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Pinned and managed blocks ----
 *
 * They are 256-byte aligned, not cleared, and ready at once for the host and for every stream.
 * Size 0 gives NULL and CAIRN_OK. Free them with cairn_free: a block is not handed out again until
 * the work that was queued on that call's stream has run. */

/* Host memory that copies at the speed of the bus. Kernels of every device can use the same
 * pointer. It lies on the NUMA node of the caller's current device. */
CAIRN_API cairn_status cairn_alloc_pinned(void **ptr, size_t size);

/* Memory that moves to whichever of the host and the devices touches it. */
CAIRN_API cairn_status cairn_alloc_managed(void **ptr, size_t size);

/* In place of a device number, in the next two calls. */
#define CAIRN_HOST (-2)

/* Moves managed memory, cairn's or not, to `device` in stream order, without waiting. */
CAIRN_API cairn_status cairn_prefetch(const void *ptr, size_t size, int device,
                                      cairn_stream stream);

typedef enum cairn_advice {
    CAIRN_ADVICE_NONE = 0,    /* withdraws all advice; `device` is ignored */
    CAIRN_ADVICE_READ_MOSTLY, /* each reader keeps a copy; `device` is ignored */
    CAIRN_ADVICE_PREFER,      /* keep it on `device` */
    CAIRN_ADVICE_ACCESSED_BY  /* keep it mapped for `device`, wherever it lies */
} cairn_advice;

/* Says how managed memory will be used. Advice covers whole pages and changes only speed. That on
 * one of cairn's blocks ends when the block is freed. */
CAIRN_API cairn_status cairn_advise(const void *ptr, size_t size, cairn_advice advice, int device);

/* ---- Registration ---- */

/* Pins memory that the program owns, at any address and of any length, for every device. Equal
 * and nested ranges are counted; one that crosses the edge of a pinned range is refused. Memory
 * that something else has pinned is counted too, and left alone. Size 0 does nothing.
 *
 * A range that encloses registered ones replaces them at the driver: that waits as
 * cairn_unregister does, and no other thread may be queueing work on them meanwhile. */
CAIRN_API cairn_status cairn_register(void *ptr, size_t size);

/* Undoes one cairn_register of the same range. The last one waits for the work of all devices, and
 * is refused with CAIRN_BUSY during a capture. A range stays pinned, whole, while any range
 * inside it is registered: free none of it before all of them are unregistered. */
CAIRN_API cairn_status cairn_unregister(void *ptr, size_t size);

/* The address by which kernels of the current device reach `ptr`, which points anywhere into
 * registered, pinned or managed memory. On most systems it is `ptr` itself. */
CAIRN_API cairn_status cairn_get_device_pointer(void **device_ptr, const void *ptr);

#ifdef __cplusplus
}
#endif

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define cairn_prefetch(ptr, size, device, stream)                                                  \
    cairn_prefetch(ptr, size, device, cairn_unit_stream(stream))
#endif

#endif
