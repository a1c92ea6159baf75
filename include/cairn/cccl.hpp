// cairn's pools as CCCL memory resources, which is also how RMM takes them.
#ifndef CAIRN_CCCL_HPP
#define CAIRN_CCCL_HPP

// Before 3.1, CCCL has resources only on request.
#ifndef LIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE
#define LIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE
#endif

#include "cairn.hpp"

#include <cuda/memory_resource>

namespace cairn {

// Serves the default pools. The calls with no stream are those with CAIRN_ANY_STREAM.
template <cairn_kind kind> class resource {
    static constexpr size_t usual = 256;

  public:
    [[nodiscard]] void *allocate(cuda::stream_ref on, size_t size, size_t alignment = usual) const {
        return detail::allocate(kind, size, alignment, on.get());
    }
    void deallocate(cuda::stream_ref on, void *block, size_t /*size*/,
                    size_t /*alignment*/ = usual) const noexcept {
        cairn_free(block, on.get());
    }
    [[nodiscard]] void *allocate_sync(size_t size, size_t alignment = usual) const {
        return detail::allocate(kind, size, alignment, CAIRN_ANY_STREAM);
    }
    void deallocate_sync(void *block, size_t /*size*/,
                         size_t /*alignment*/ = usual) const noexcept {
        cairn_free(block, CAIRN_ANY_STREAM);
    }

    // The same four, as CCCL names them before 3.1.
    [[nodiscard]] void *allocate_async(size_t size, size_t alignment, cuda::stream_ref on) const {
        return allocate(on, size, alignment);
    }
    void deallocate_async(void *block, size_t size, size_t alignment,
                          cuda::stream_ref on) const noexcept {
        deallocate(on, block, size, alignment);
    }
    [[nodiscard]] void *allocate(size_t size, size_t alignment = usual) const {
        return allocate_sync(size, alignment);
    }
    void deallocate(void *block, size_t size, size_t alignment = usual) const noexcept {
        deallocate_sync(block, size, alignment);
    }

    bool operator==(const resource & /*unused*/) const noexcept {
        return true;
    }
    bool operator!=(const resource & /*unused*/) const noexcept {
        return false;
    }

    friend constexpr void get_property(const resource & /*unused*/,
                                       cuda::mr::device_accessible /*unused*/) noexcept {}
};

using device_resource = resource<CAIRN_KIND_DEVICE>;
using pinned_resource = resource<CAIRN_KIND_PINNED>;
using managed_resource = resource<CAIRN_KIND_MANAGED>;

constexpr void get_property(const pinned_resource & /*unused*/,
                            cuda::mr::host_accessible /*unused*/) noexcept {}
constexpr void get_property(const managed_resource & /*unused*/,
                            cuda::mr::host_accessible /*unused*/) noexcept {}

} // namespace cairn

#endif
