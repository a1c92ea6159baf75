// The calls under test: cairn's, and the plain CUDA way to do each. All of them throw on failure,
// and return only when their work is complete.
#ifndef CAIRN_BENCH_HOST_CALLS_HPP
#define CAIRN_BENCH_HOST_CALLS_HPP

#include "host/memory.hpp"

#include <cuda.h>

#include <span>

namespace bench {

struct Extent {
    size_t row_bytes;
    size_t rows = 1;
    size_t slices = 1;
};

inline size_t bytes_of(const Extent &extent) {
    return extent.row_bytes * extent.rows * extent.slices;
}

// One side of a copy.
struct Region {
    Kind kind;
    std::byte *start;
    size_t pitch;
    size_t slice_rows;
};

struct Copy {
    Region to;
    Region from;
    Extent extent;
    CUstream stream = nullptr; // only a flat copy may name another
};

using Rows = std::span<void *const>;

struct Calls {
    void (*copy)(const Copy &copy);
    void (*fill)(void *dst, int byte, size_t size);

    // The rows are pageable, and lie end to end on the device.
    void (*upload_rows)(void *dst, Rows rows, size_t row_bytes);
    void (*download_rows)(Rows rows, const void *src, size_t row_bytes);

    void *(*alloc_pinned)(size_t size);
    void (*free_pinned)(void *ptr, CUstream stream);
    void *(*alloc_managed)(size_t size);
    void (*free_managed)(void *ptr, CUstream stream);
    void (*trim)();

    void (*register_range)(void *ptr, size_t size);
    void (*unregister_range)(void *ptr, size_t size);
};

extern const Calls cairn_calls;
extern const Calls cuda_calls;

} // namespace bench

#endif
