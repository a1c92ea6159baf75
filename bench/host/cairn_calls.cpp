// cairn, through the public calls of the shared library.
#include "harness/checks.hpp"
#include "harness/worker.hpp"
#include "host/calls.hpp"

#include <cairn.h>

namespace bench {
namespace {

void run_copy(const Copy &copy) {
    const auto &[to, from, extent, stream] = copy;
    if (extent.slices > 1) {
        check(cairn_copy_3d(to.start, to.pitch, to.pitch * to.slice_rows, from.start, from.pitch,
                            from.pitch * from.slice_rows, extent.row_bytes, extent.rows,
                            extent.slices, stream));
    } else if (extent.rows > 1) {
        check(cairn_copy_2d(to.start, to.pitch, from.start, from.pitch, extent.row_bytes,
                            extent.rows, stream));
    } else {
        check(cairn_copy(to.start, from.start, extent.row_bytes, stream));
    }
}

void upload_rows(void *dst, Rows rows, size_t row_bytes) {
    check(cairn_copy_from_rows(dst, row_bytes, rows.data(), row_bytes, rows.size(), nullptr));
}

void download_rows(Rows rows, const void *src, size_t row_bytes) {
    check(cairn_copy_to_rows(rows.data(), src, row_bytes, row_bytes, rows.size(), nullptr));
}

template <auto call> void *alloc_by(size_t size) {
    void *ptr = nullptr;
    check(call(&ptr, size));
    return ptr;
}

void free_block(void *ptr, CUstream stream) {
    check(cairn_free(ptr, stream));
}

} // namespace

constexpr Calls cairn_calls{
    .copy = run_copy,
    .fill = [](void *dst, int byte, size_t size) { check(cairn_fill(dst, byte, size, nullptr)); },
    .upload_rows = upload_rows,
    .download_rows = download_rows,
    .alloc_pinned = alloc_by<cairn_alloc_pinned>,
    .free_pinned = free_block,
    .alloc_managed = alloc_by<cairn_alloc_managed>,
    .free_managed = free_block,
    .trim = [] { check(cairn_trim()); },
    .register_range = [](void *ptr, size_t size) { check(cairn_register(ptr, size)); },
    .unregister_range = [](void *ptr, size_t size) { check(cairn_unregister(ptr, size)); },
};

} // namespace bench
