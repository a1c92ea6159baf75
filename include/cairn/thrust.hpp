// cairn's pool under Thrust: for its containers, and for its algorithms' temporary memory.
#ifndef CAIRN_THRUST_HPP
#define CAIRN_THRUST_HPP

#include "cairn.hpp"

#include <thrust/device_malloc_allocator.h>
#include <thrust/device_vector.h>
#include <thrust/system/cuda/execution_policy.h>

namespace cairn {

// A container may be used on any stream, so each free waits for the device, as cudaFree does.
template <class T> class thrust_allocator : public thrust::device_malloc_allocator<T> {
  public:
    template <class U> struct rebind {
        using other = thrust_allocator<U>;
    };

    thrust_allocator() = default;
    template <class U> CAIRN_ANYWHERE thrust_allocator(const thrust_allocator<U> & /*unused*/) {}

    // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): Thrust's way to change them
    [[nodiscard]] thrust::device_ptr<T> allocate(size_t count) const {
        return thrust::device_ptr<T>(static_cast<T *>(detail::allocate(
            CAIRN_KIND_DEVICE, detail::bytes_of<T>(count), alignof(T), CAIRN_ANY_STREAM)));
    }

    void deallocate(thrust::device_ptr<T> block, size_t /*count*/) const noexcept {
        cairn_free(block.get(), CAIRN_ANY_STREAM);
    }
    // NOLINTEND(bugprone-derived-method-shadowing-base-method)
};

template <class T> using thrust_vector = thrust::device_vector<T, thrust_allocator<T>>;

namespace detail {

class temporaries {
  public:
    using value_type = char;

    explicit temporaries(stream given) : on(given) {
        if (given == CAIRN_ANY_STREAM) {
            throw error(
                CAIRN_BAD_ARGUMENT,
                "cairn::par: Thrust needs a stream to launch on, which CAIRN_ANY_STREAM is not");
        }
    }

    [[nodiscard]] char *allocate(size_t size) const {
        return static_cast<char *>(detail::allocate(CAIRN_KIND_DEVICE, size, 1, on));
    }

    void deallocate(char *block, size_t /*size*/) const noexcept {
        cairn_free(block, on);
    }

  private:
    stream on;
};

} // namespace detail

// As thrust::cuda::par.on(stream) and par_nosync.on(stream), with temporaries in the stream's
// order.
inline auto par(stream on = nullptr) {
    return thrust::cuda::par(detail::temporaries(on)).on(on);
}

inline auto par_nosync(stream on = nullptr) {
    return thrust::cuda::par_nosync(detail::temporaries(on)).on(on);
}

} // namespace cairn

#endif
