// Deep copies of described types. Part of <cairn/cairn.hpp>; the rules are in <cairn/deep.h>.
#ifndef CAIRN_CPP_DEEP_HPP
#define CAIRN_CPP_DEEP_HPP

#include "description.hpp"

namespace cairn {

// Owns a whole copy. The destructor of one on a device waits for the device.
template <class T> class deep_copy : public detail::owner<void *, cairn_deep_free> {
  public:
    deep_copy() = default;

    // `way` is any but CAIRN_DEVICE_TO_MALLOC, whose blocks have no one owner.
    deep_copy(const T *root, size_t count, cairn_deep_way way, stream on = nullptr) {
        if (way == CAIRN_DEVICE_TO_MALLOC) {
            throw error(CAIRN_BAD_ARGUMENT, "cairn::deep_copy: use cairn::to_malloc for that way");
        }
        check(cairn_deep_copy(&handle, root, count, detail::type_of<T>(), way, on));
    }

    [[nodiscard]] T *root() const noexcept {
        return static_cast<T *>(handle);
    }

    // Move values, but not pointers, from and to the structure that this was made from.
    void refresh_from(const T *original, stream on = nullptr) {
        check(cairn_deep_refresh(handle, original, detail::type_of<T>(), on));
    }
    void write_back(T *original, stream on = nullptr) const {
        check(cairn_deep_refresh(original, handle, detail::type_of<T>(), on));
    }
};

template <class T> deep_copy<T> to_device(const T *root, stream on = nullptr) {
    return {root, 1, CAIRN_HOST_TO_DEVICE, on};
}

template <class T> deep_copy<T> to_host(const T *root, stream on = nullptr) {
    return {root, 1, CAIRN_DEVICE_TO_HOST, on};
}

// Each node and array is a block for `free`.
template <class T> [[nodiscard]] T *to_malloc(const T *root, stream on = nullptr) {
    void *copy = nullptr;
    check(cairn_deep_copy(&copy, root, 1, detail::type_of<T>(), CAIRN_DEVICE_TO_MALLOC, on));
    return static_cast<T *>(copy);
}

} // namespace cairn

#endif
