// The CUDA runtime at its best: it is told each direction, and waits only where it has to.
#include "harness/checks.hpp"
#include "host/calls.hpp"

#include <cstring>

namespace bench {
namespace {

cudaMemcpyKind direction_of(const Copy &copy) {
    if (copy.from.kind == Kind::device) {
        return copy.to.kind == Kind::device ? cudaMemcpyDeviceToDevice : cudaMemcpyDeviceToHost;
    }
    return copy.to.kind == Kind::device ? cudaMemcpyHostToDevice : cudaMemcpyHostToHost;
}

// A blocking copy to the device is known to be complete on return only if its source is pinned.
bool may_return_early(const Copy &copy) {
    return copy.stream || (copy.to.kind == Kind::device && copy.from.kind != Kind::pinned);
}

cudaPitchedPtr volume_of(const Region &region) {
    return {.ptr = region.start,
            .pitch = region.pitch,
            .xsize = region.pitch,
            .ysize = region.slice_rows};
}

void run_copy(const Copy &copy) {
    const auto &[to, from, extent, stream] = copy;
    const cudaMemcpyKind direction = direction_of(copy);
    if (extent.slices > 1) {
        cudaMemcpy3DParms box{};
        box.srcPtr = volume_of(from);
        box.dstPtr = volume_of(to);
        box.extent = {.width = extent.row_bytes, .height = extent.rows, .depth = extent.slices};
        box.kind = direction;
        check(cudaMemcpy3D(&box));
    } else if (extent.rows > 1) {
        check(cudaMemcpy2D(to.start, to.pitch, from.start, from.pitch, extent.row_bytes,
                           extent.rows, direction));
    } else if (stream) {
        check(cudaMemcpyAsync(to.start, from.start, extent.row_bytes, direction, stream));
    } else {
        check(cudaMemcpy(to.start, from.start, extent.row_bytes, direction));
    }
    if (may_return_early(copy)) {
        check(cudaStreamSynchronize(stream));
    }
}

void fill(void *dst, int byte, size_t size) {
    check(cudaMemset(dst, byte, size));
    check(cudaStreamSynchronize(nullptr));
}

// Rows are flattened through a buffer that is pinned, and kept from one copy to the next.
void upload_rows(void *dst, Rows rows, size_t row_bytes) {
    const Memory flat = borrow(Kind::pinned, rows.size() * row_bytes);
    for (size_t i = 0; i < rows.size(); i++) {
        std::memcpy(flat.get() + i * row_bytes, rows[i], row_bytes);
    }
    check(cudaMemcpy(dst, flat.get(), rows.size() * row_bytes, cudaMemcpyHostToDevice));
}

void download_rows(Rows rows, const void *src, size_t row_bytes) {
    const Memory flat = borrow(Kind::pinned, rows.size() * row_bytes);
    check(cudaMemcpy(flat.get(), src, rows.size() * row_bytes, cudaMemcpyDeviceToHost));
    for (size_t i = 0; i < rows.size(); i++) {
        std::memcpy(rows[i], flat.get() + i * row_bytes, row_bytes);
    }
}

template <auto call, unsigned flags> void *alloc_by(size_t size) {
    void *ptr = nullptr;
    check(call(&ptr, size, flags));
    return ptr;
}

void register_range(void *ptr, size_t size) {
    check(cudaHostRegister(ptr, size, cudaHostRegisterDefault));
}

} // namespace

constexpr Calls cuda_calls{
    .copy = run_copy,
    .fill = fill,
    .upload_rows = upload_rows,
    .download_rows = download_rows,
    .alloc_pinned = alloc_by<cudaHostAlloc, cudaHostAllocDefault>,
    .free_pinned = [](void *ptr, CUstream /*stream*/) { check(cudaFreeHost(ptr)); },
    .alloc_managed = alloc_by<cudaMallocManaged, cudaMemAttachGlobal>,
    .free_managed = [](void *ptr, CUstream /*stream*/) { check(cudaFree(ptr)); },
    .trim = [] {},
    .register_range = register_range,
    .unregister_range = [](void *ptr, size_t /*size*/) { check(cudaHostUnregister(ptr)); },
};

} // namespace bench
