/* Sends plain malloc, free, new and delete, in the kernels of each file that includes this, to a
 * cairn heap. Host code keeps its own. For nvcc. One line on the host serves all such files:
 *
 *     cairn_override_start();
 *
 * Until then every request gives NULL. As with CUDA's own heap, a new that fails gives NULL too,
 * but faults first if it has anything to construct. `new (std::nothrow_t{}) T` constructs only on
 * success; it is spelled so because kernels cannot name std::nothrow.
 *
 * A file that does not include this keeps CUDA's heap, and neither heap can free the other's
 * blocks. With -rdc, the files that are device-linked together share one set of these functions,
 * so all of them use cairn's heap as soon as one includes this. The exception is over-aligned
 * allocation, which moves only in files that do include it: the others must not use it.
 *
 * NVIDIA does not promise that they can be replaced. Those of <cairn/device.h> need no promise. */
#ifndef CAIRN_OVERRIDE_H
#define CAIRN_OVERRIDE_H

#if !defined(__CUDACC__) || defined(__CUDACC_RTC__)
#error "<cairn/override.h> is for files compiled by nvcc; elsewhere use <cairn/device.h>"
#endif

#include "device.h"

#include <new>
#include <stdlib.h>

/* Without -rdc, files cannot share a device variable. So each has a copy of the handle, and joins
 * a list through which the host sets them all. */
static __constant__ cairn_heap cairn_override_heap;

class cairn_override_file {
  public:
    explicit cairn_override_file(const cairn_heap *device_variable) noexcept
        : variable(device_variable), next(first()) {
        first() = this;
    }
    ~cairn_override_file() { /* the file may be part of a library that is being unloaded */
        cairn_override_file **link = &first();
        while (*link != this) {
            link = &(*link)->next;
        }
        *link = next;
    }
    cairn_override_file(const cairn_override_file &) = delete;
    cairn_override_file &operator=(const cairn_override_file &) = delete;

    static bool set_all(cairn_heap heap) {
        for (const cairn_override_file *file = first(); file; file = file->next) {
            const void *symbol = file->variable;
            if (cudaMemcpyToSymbol(symbol, &heap, sizeof heap) != cudaSuccess) {
                return false;
            }
        }
        return true;
    }

  private:
    static cairn_override_file *&first() noexcept {
        static cairn_override_file *file;
        return file;
    }

    const cairn_heap *variable;
    cairn_override_file *next;
};

static cairn_override_file cairn_override_this_file(&cairn_override_heap);

/* Chooses the heap for the current device, which must be the heap's own; a zeroed handle chooses
 * none. Waits for the device's work. A library that is loaded later needs the call again.
 * For CAIRN_DRIVER_ERROR from here, it is cudaGetLastError() that says why. */
inline cairn_status cairn_override_use(cairn_heap heap) {
    /* No kernel may see half of the change, and a copy can return before it has landed. */
    const bool is_set = cudaDeviceSynchronize() == cudaSuccess &&
                        cairn_override_file::set_all(heap) &&
                        cudaDeviceSynchronize() == cudaSuccess;
    return is_set ? CAIRN_OK : CAIRN_DRIVER_ERROR;
}

/* Makes a heap on the current device and chooses it. `heap`, if given, receives the handle. */
inline cairn_status cairn_override_start(cairn_heap *heap = nullptr,
                                         const cairn_heap_options *options = nullptr) {
    cairn_heap made = {};
    cairn_status status = cairn_heap_create(&made, CAIRN_CURRENT_DEVICE, options);
    if (status == CAIRN_OK && cairn_override_use(made) != CAIRN_OK) {
        cairn_override_use(cairn_heap());
        cairn_heap_destroy(made);
        made = cairn_heap();
        status = CAIRN_DRIVER_ERROR;
    }
    if (heap) {
        *heap = made;
    }
    return status;
}

/* The host's pass must not see what follows: it would replace the host's functions with stubs. */
#ifdef __CUDA_ARCH__

/* new must give a block of its own for size 0. */
CAIRN_INLINE void *cairn_override_alloc(size_t size) {
    const cairn_heap heap = cairn_override_heap;
    return heap.control ? cairn_heap_alloc(heap, size > 0 ? size : 1) : nullptr;
}

CAIRN_INLINE void *cairn_override_alloc_aligned(size_t size, size_t alignment) {
    const cairn_heap heap = cairn_override_heap;
    return heap.control ? cairn_heap_alloc_aligned(heap, size > 0 ? size : 1, alignment) : nullptr;
}

CAIRN_INLINE void cairn_override_free(void *ptr) {
    const cairn_heap heap = cairn_override_heap;
    if (heap.control) {
        cairn_heap_free(heap, ptr);
    }
}

/* A compiler that saw a constructor run on NULL would delete the whole path to it, leaving the
 * thread to run astray where it should fault. */
CAIRN_INLINE void *cairn_override_opaque(void *block) {
    asm("" : "+l"(block));
    return block;
}

/* With -rdc, each file gives the whole set, and the linker keeps one. */
#ifdef __CUDACC_RDC__
#define CAIRN_REPLACES __device__ inline __attribute__((used))
#else
#define CAIRN_REPLACES __device__
#endif

#pragma nv_diagnostic push
#pragma nv_diag_suppress 2620  /* an inline replacement */
#pragma nv_diag_suppress 20039 /* the nothrow forms are declared for the host alone */

extern "C" CAIRN_REPLACES void *malloc(size_t size) noexcept {
    return cairn_override_alloc(size);
}
extern "C" CAIRN_REPLACES void *__nv_aligned_device_malloc_impl(size_t size, size_t alignment) {
    return cairn_override_alloc_aligned(size, alignment);
}
extern "C" CAIRN_REPLACES void free(void *ptr) noexcept {
    cairn_override_free(ptr);
}

/* The new and delete operators of one form; any further parameter follows the size or pointer. */
#define CAIRN_REPLACE_OPERATORS(brackets, allocation, ...)                                         \
    CAIRN_REPLACES void *operator new brackets(size_t size, ##__VA_ARGS__) {                       \
        return cairn_override_opaque(allocation);                                                  \
    }                                                                                              \
    CAIRN_REPLACES void *operator new brackets(size_t size, ##__VA_ARGS__,                         \
                                               const std::nothrow_t &) noexcept {                  \
        return allocation;                                                                         \
    }                                                                                              \
    CAIRN_REPLACES void operator delete brackets(void *ptr, ##__VA_ARGS__) noexcept {              \
        cairn_override_free(ptr);                                                                  \
    }                                                                                              \
    CAIRN_REPLACES void operator delete brackets(void *ptr, size_t, ##__VA_ARGS__) noexcept {      \
        cairn_override_free(ptr);                                                                  \
    }                                                                                              \
    CAIRN_REPLACES void operator delete brackets(void *ptr, ##__VA_ARGS__,                         \
                                                 const std::nothrow_t &) noexcept {                \
        cairn_override_free(ptr);                                                                  \
    }

CAIRN_REPLACE_OPERATORS(, cairn_override_alloc(size))
CAIRN_REPLACE_OPERATORS([], cairn_override_alloc(size))
#ifdef __cpp_aligned_new
CAIRN_REPLACE_OPERATORS(, cairn_override_alloc_aligned(size, size_t(align)), std::align_val_t align)
CAIRN_REPLACE_OPERATORS([], cairn_override_alloc_aligned(size, size_t(align)),
                        std::align_val_t align)
#endif

#pragma nv_diagnostic pop
#undef CAIRN_REPLACE_OPERATORS
#undef CAIRN_REPLACES

#endif

#endif
