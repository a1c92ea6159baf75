// Heaps for kernels. Part of <cairn/cairn.hpp>.
#ifndef CAIRN_CPP_HEAP_HPP
#define CAIRN_CPP_HEAP_HPP

#include "../device.h"
#include "base.hpp"

namespace cairn {

class heap_view {
  public:
    heap_view() = default;
    CAIRN_ANYWHERE heap_view(cairn_heap given) noexcept : heap(given) {}

    // Not initialised. Null when memory is gone.
    template <class T> [[nodiscard]] CAIRN_IN_KERNELS T *allocate(size_t count = 1) const {
        const size_t size = count > SIZE_MAX / sizeof(T) ? SIZE_MAX : count * sizeof(T);
        return static_cast<T *>(alignof(T) > CAIRN_SMALLEST
                                    ? cairn_heap_alloc_aligned(heap, size, alignof(T))
                                    : cairn_heap_alloc(heap, size));
    }

    CAIRN_IN_KERNELS void deallocate(const void *block) const {
        cairn_heap_free(heap, const_cast<void *>(block));
    }

    // As new, but null when memory is gone.
    template <class T, class... Arguments>
    [[nodiscard]] CAIRN_IN_KERNELS T *create(Arguments &&...arguments) const {
        void *const place = allocate<T>(); // NOLINT(misc-const-correctness): new writes there
        if constexpr (std::is_constructible_v<T, Arguments...>) {
            return place ? ::new (place) T(static_cast<Arguments &&>(arguments)...) : nullptr;
        } else {
            return place ? ::new (place) T{static_cast<Arguments &&>(arguments)...} : nullptr;
        }
    }

    // Takes the pointer that create gave, not one to a base class that lies elsewhere.
    template <class T> CAIRN_IN_KERNELS void destroy(T *object) const {
        if (object) {
            object->~T();
            deallocate(object);
        }
    }

  private:
    cairn_heap heap{};
};

// Every call but view waits for the device, and so does the destructor.
class heap
    : public detail::owner<cairn_heap, detail::without_stream<cairn_heap, cairn_heap_destroy>> {
  public:
    explicit heap(const cairn_heap_options &options = {}, int device = CAIRN_CURRENT_DEVICE) {
        cairn::check(cairn_heap_create(&handle, device, &options));
    }

    [[nodiscard]] heap_view view() const noexcept {
        return handle;
    }

    // Throws if a kernel has been refused, or has made a bad free.
    void check() const {
        cairn::check(cairn_heap_status(handle));
    }

    void reserve(size_t size) {
        cairn::check(cairn_heap_reserve(handle, size));
    }

    // Frees every block, and runs no destructors.
    void clear() {
        cairn::check(cairn_heap_reset(handle));
    }

    void trim() {
        cairn::check(cairn_heap_trim(handle));
    }

    [[nodiscard]] cairn_heap_stats stats() const {
        cairn_heap_stats result{};
        cairn::check(cairn_heap_get_stats(handle, &result));
        return result;
    }
};

} // namespace cairn

#endif
