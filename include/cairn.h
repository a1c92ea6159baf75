/* cairn: dynamic GPU memory for CUDA programs, from plain C.
 *
 * There is no set-up call. Any thread may make any call at any time, except from inside a CUDA
 * host function. A call that fails returns a status, leaves its reason in cairn_last_error(), and
 * changes nothing that the program owns. No call prints, aborts or exits. */
#ifndef CAIRN_H
#define CAIRN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CAIRN_VERSION "0.1.0"

#define CAIRN_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Statuses ---- */

typedef enum cairn_status {
    CAIRN_OK = 0,
    CAIRN_OUT_OF_MEMORY,      /* the device, or a limit, has no room */
    CAIRN_BAD_ARGUMENT,       /* also a bad pointer, or a malformed CAIRN_ setting */
    CAIRN_OUT_OF_HOST_MEMORY, /* no room for cairn's own records */
    CAIRN_NO_DRIVER,          /* the driver is missing, too old or shut down */
    CAIRN_NO_DEVICE,
    CAIRN_UNSUPPORTED, /* not on this device, or not in a forked child */
    CAIRN_BUSY,        /* a pool that still has live blocks */
    CAIRN_DRIVER_ERROR
} cairn_status;

/* This thread's last failure: what, why, and what to try. Never NULL. */
CAIRN_API const char *cairn_last_error(void);

/* "CAIRN_OK", "CAIRN_OUT_OF_MEMORY" and so on. Never NULL. */
CAIRN_API const char *cairn_status_name(cairn_status status);

/* ---- Streams and devices ---- */

/* cudaStream_t and CUstream pass without a cast; 0 is the caller's default stream. */
typedef struct CUstream_st *cairn_stream;

#define CAIRN_LEGACY_STREAM ((cairn_stream)0x1)
#define CAIRN_PER_THREAD_STREAM ((cairn_stream)0x2)

/* For code that knows no stream. A block allocated with it is ready on every stream at once; a
 * free with it waits for all of the device's work, as cudaFree does. */
#define CAIRN_ANY_STREAM ((cairn_stream)UINTPTR_MAX)

/* In place of a device number: the caller's current device, or device 0 where there is none. */
#define CAIRN_CURRENT_DEVICE (-1)

/* ---- Allocation ---- */

/* Allocates on the stream's device, 256-byte aligned and not cleared. Work queued on `stream`
 * from now on may use the block; other streams must first be ordered after this point.
 * Size 0 gives NULL and CAIRN_OK. On failure *ptr is NULL. */
CAIRN_API cairn_status cairn_alloc(void **ptr, size_t size, cairn_stream stream);

/* The same, aligned to a power of two. */
CAIRN_API cairn_status cairn_alloc_aligned(void **ptr, size_t size, size_t alignment,
                                           cairn_stream stream);

/* Frees a block of any pool without waiting: work already queued on `stream` may still use it.
 * `stream` must be ordered after the allocation, and after every use on a stream that was not
 * named to cairn_mark_used. A default stream is that of the block's device. NULL is fine. */
CAIRN_API cairn_status cairn_free(void *ptr, cairn_stream stream);

/* Says that `stream` uses the block too. Once freed, it is not reused until all work that was
 * queued on `stream` before the free has run. Call it before or after queueing that work. */
CAIRN_API cairn_status cairn_mark_used(void *ptr, cairn_stream stream);

/* Gives every pool's idle memory back to the driver, waiting for work that may still use it. */
CAIRN_API cairn_status cairn_trim(void);

/* Called when an allocation is about to fail, with no lock held: it may free blocks, or memory
 * that is not cairn's. Return true to have the allocation tried again. */
typedef bool (*cairn_out_of_memory_handler)(size_t size, int device, void *user);

/* One handler serves the process; NULL removes it. */
CAIRN_API cairn_status cairn_on_out_of_memory(cairn_out_of_memory_handler handler, void *user);

/* ---- Pools ---- */

typedef struct cairn_pool_st *cairn_pool;

typedef enum cairn_backing {
    CAIRN_BACKING_DEFAULT = 0, /* what the CAIRN_BACKING setting says; else virtual if supported */
    CAIRN_BACKING_VIRTUAL,     /* virtual memory: idle memory moves to where it is needed */
    CAIRN_BACKING_PLAIN        /* cuMemAlloc: for legacy IPC and MPI; serves one context */
} cairn_backing;

/* All zeros means the defaults. */
typedef struct cairn_pool_options {
    cairn_backing backing;
    size_t limit;         /* most bytes to hold; 0 is no limit */
    size_t max_idle;      /* most idle bytes to keep; 0 keeps all, 1 keeps none */
    uint64_t reserved[5]; /* must be zero */
} cairn_pool_options;

typedef struct cairn_pool_stats {
    size_t live_bytes; /* asked for and not yet freed */
    size_t peak_live_bytes;
    size_t held_bytes; /* taken from the driver */
    size_t peak_held_bytes;
    uint64_t live_blocks;
    uint64_t allocations;
    uint64_t frees;
    uint64_t failures;    /* allocations that found no memory */
    uint64_t moved_bytes; /* idle memory mapped again at another address */
    uint64_t reserved[7];
} cairn_pool_stats;

/* The pool behind cairn_alloc on that device. It cannot be destroyed. */
CAIRN_API cairn_status cairn_default_pool(cairn_pool *pool, int device);

/* `options` may be NULL. */
CAIRN_API cairn_status cairn_pool_create(cairn_pool *pool, int device,
                                         const cairn_pool_options *options);

/* Waits for work that may use the pool's memory. Refused while blocks are live. No other thread
 * may be using the pool. NULL is fine. */
CAIRN_API cairn_status cairn_pool_destroy(cairn_pool pool);

/* As cairn_alloc_aligned, from `pool`; alignment 0 means 256. A default stream is that of the
 * pool's device. */
CAIRN_API cairn_status cairn_pool_alloc(cairn_pool pool, void **ptr, size_t size, size_t alignment,
                                        cairn_stream stream);

/* Lets `device` read and write the pool's blocks, present and future. */
CAIRN_API cairn_status cairn_pool_allow_peer(cairn_pool pool, int device);

/* As cairn_trim, for one pool. */
CAIRN_API cairn_status cairn_pool_trim(cairn_pool pool);

CAIRN_API cairn_status cairn_pool_get_stats(cairn_pool pool, cairn_pool_stats *stats);

/* Sets both peaks to the present values. */
CAIRN_API cairn_status cairn_pool_reset_peaks(cairn_pool pool);

/* Verifies all of the pool's records, in time linear in its blocks. No other thread may be using
 * the pool. A broken invariant gives CAIRN_BAD_ARGUMENT and is named in the message. */
CAIRN_API cairn_status cairn_pool_check(cairn_pool pool);

/* ---- Queries ---- */

typedef enum cairn_kind { CAIRN_KIND_FOREIGN = 0, CAIRN_KIND_DEVICE } cairn_kind;

typedef struct cairn_pointer_info {
    cairn_kind kind; /* CAIRN_KIND_FOREIGN, and all else zero, unless in a live block */
    int device;
    void *base;  /* the block's first byte */
    size_t size; /* as it was asked for */
    cairn_pool pool;
    uint64_t reserved[4];
} cairn_pointer_info;

/* Describes the live block that holds `ptr`, which may point anywhere inside it. */
CAIRN_API cairn_status cairn_get_pointer_info(const void *ptr, cairn_pointer_info *info);

typedef struct cairn_driver_info {
    int version; /* 13000 for CUDA 13.0 */
    int device_count;
    bool simulated;
    uint64_t reserved[4];
} cairn_driver_info;

typedef struct cairn_device_info {
    char name[256];
    int compute_capability; /* 90 for sm_90 */
    bool virtual_memory;
    cairn_backing default_backing;
    size_t granularity; /* the unit in which memory is taken from the driver */
    size_t total_bytes;
    size_t free_bytes;  /* as the driver reports it */
    size_t limit_bytes; /* CAIRN_LIMIT; 0 when there is none */
    size_t held_bytes;  /* by all of cairn */
    uint64_t peers;     /* bit n: device n can be allowed to reach this one */
    uint64_t reserved[4];
} cairn_device_info;

CAIRN_API cairn_status cairn_get_driver_info(cairn_driver_info *info);
CAIRN_API cairn_status cairn_get_device_info(int device, cairn_device_info *info);

/* For programs without CUDA's headers: a function of the driver that cairn uses, by its exported
 * name, such as "cuMemcpyHtoD_v2". `function` points to a function pointer of the right type. */
CAIRN_API cairn_status cairn_get_driver_function(void *function, const char *name);

/* Reads a size as CAIRN_LIMIT does: "4096", "512MiB", "1.5 GB". K, M, G and T alone are binary. */
CAIRN_API cairn_status cairn_parse_size(size_t *size, const char *text);

#ifdef __cplusplus
}
#endif

/* Stream 0 means what it means to CUDA in the caller's translation unit. */
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
static inline cairn_stream cairn_unit_stream(cairn_stream stream) {
    return stream ? stream : CAIRN_PER_THREAD_STREAM;
}
#define cairn_alloc(ptr, size, stream) cairn_alloc(ptr, size, cairn_unit_stream(stream))
#define cairn_alloc_aligned(ptr, size, alignment, stream)                                          \
    cairn_alloc_aligned(ptr, size, alignment, cairn_unit_stream(stream))
#define cairn_free(ptr, stream) cairn_free(ptr, cairn_unit_stream(stream))
#define cairn_mark_used(ptr, stream) cairn_mark_used(ptr, cairn_unit_stream(stream))
#define cairn_pool_alloc(pool, ptr, size, alignment, stream)                                       \
    cairn_pool_alloc(pool, ptr, size, alignment, cairn_unit_stream(stream))
#endif

#endif
