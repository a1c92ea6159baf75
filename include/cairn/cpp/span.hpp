// Spans, and copies between them. Part of <cairn/cairn.hpp>.
#ifndef CAIRN_CPP_SPAN_HPP
#define CAIRN_CPP_SPAN_HPP

#include "base.hpp"

#include <iterator>
#include <vector>

namespace cairn {

template <class T, cairn_kind kind> class allocator;

// Elements that lie together, for kernels to take by value. Indices are not checked.
template <class T> class span {
    template <class U> using if_alike = std::enable_if_t<std::is_convertible_v<U (*)[], T (*)[]>>;

  public:
    using element_type = T;
    using value_type = std::remove_cv_t<T>;

    span() = default;
    CAIRN_ANYWHERE constexpr span(T *data, size_t size) noexcept : first(data), count(size) {}

    template <class U, class = if_alike<U>>
    CAIRN_ANYWHERE constexpr span(span<U> other) noexcept : span(other.data(), other.size()) {}

    // Only a vector whose memory kernels reach converts.
    template <class U, cairn_kind kind, class = if_alike<U>>
    span(std::vector<U, allocator<U, kind>> &vector) noexcept
        : span(vector.data(), vector.size()) {}

    template <class U, cairn_kind kind, class = if_alike<const U>>
    span(const std::vector<U, allocator<U, kind>> &vector) noexcept
        : span(vector.data(), vector.size()) {}

    [[nodiscard]] CAIRN_ANYWHERE constexpr T *data() const noexcept {
        return first;
    }
    [[nodiscard]] CAIRN_ANYWHERE constexpr size_t size() const noexcept {
        return count;
    }
    [[nodiscard]] CAIRN_ANYWHERE constexpr bool empty() const noexcept {
        return count == 0;
    }
    [[nodiscard]] CAIRN_ANYWHERE constexpr T *begin() const noexcept {
        return first;
    }
    [[nodiscard]] CAIRN_ANYWHERE constexpr T *end() const noexcept {
        return first + count;
    }
    [[nodiscard]] CAIRN_ANYWHERE constexpr span subspan(size_t offset, size_t size) const noexcept {
        return {first + offset, size};
    }
    CAIRN_ANYWHERE constexpr T &operator[](size_t index) const noexcept {
        return first[index];
    }

  private:
    T *first = nullptr;
    size_t count = 0;
};

namespace detail {

// A range is anything with data() and size(), or an array.
template <class Range>
using element_of = std::remove_pointer_t<decltype(std::data(std::declval<Range &>()))>;

// The range's elements, which must be `size` values of T.
template <class T, class Range> auto *elements_of(Range &range, size_t size) {
    static_assert(std::is_same_v<std::remove_cv_t<element_of<Range>>, std::remove_cv_t<T>>,
                  "the two sides have different element types");
    if (std::size(range) != size) {
        char message[128];
        std::snprintf(message, sizeof message, "cairn: a range has %zu elements, where %zu are due",
                      static_cast<size_t>(std::size(range)), size);
        throw error(CAIRN_BAD_ARGUMENT, message);
    }
    return std::data(range);
}

template <class To, class From>
void copy_with(decltype(cairn_copy) *call, To &dst, const From &src, stream on) {
    using T = element_of<const From>;
    check(call(elements_of<T>(dst, std::size(src)), std::data(src),
               std::size(src) * element_size<T>(), on));
}

} // namespace detail

// Between ranges of any kind of memory, which have one element type and one size.
template <class To, class From, class = detail::element_of<To>>
void copy(To &&dst, const From &src, stream on = nullptr) {
    detail::copy_with(cairn_copy, dst, src, on);
}

template <class To, class From, class = detail::element_of<To>>
void copy_async(To &&dst, const From &src, stream on = nullptr) {
    detail::copy_with(cairn_copy_async, dst, src, on);
}

} // namespace cairn

#endif
