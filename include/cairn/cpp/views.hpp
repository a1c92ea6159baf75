// What kernels take, by value, to reach a container. Part of <cairn/cairn.hpp>. Indices are not
// checked. A call that finds no memory adds nothing, and the host's next call throws.
#ifndef CAIRN_CPP_VIEWS_HPP
#define CAIRN_CPP_VIEWS_HPP

#include "../device.h"
#include "span.hpp"

namespace cairn {
namespace detail {

// With the size as a constant, the C functions compile to what a typed pointer would.
template <class T, class View> CAIRN_IN_KERNELS View typed(View view) {
    view.element_size = sizeof(T);
    return view;
}

} // namespace detail

template <class T> class vector_view {
  public:
    vector_view() = default;
    CAIRN_ANYWHERE explicit vector_view(cairn_vector_view given) noexcept : view(given) {}

    CAIRN_IN_KERNELS T &operator[](size_t index) const {
        return static_cast<T *>(view.data)[index];
    }

    // Means nothing while pushes are under way.
    [[nodiscard]] CAIRN_IN_KERNELS size_t size() const {
        return cairn_vector_size(view);
    }

    // NOLINTBEGIN(modernize-use-nodiscard): the host hears of a refusal too
    CAIRN_IN_KERNELS bool push_back(const T &element) const {
        return append(__builtin_addressof(element), 1);
    }

    // All, adjacent and in order, or none.
    CAIRN_IN_KERNELS bool append(const T *elements, size_t count) const {
        return cairn_vector_push_many(view, elements, count);
    }
    // NOLINTEND(modernize-use-nodiscard)

    // Elements for the caller to write; none when memory is gone.
    [[nodiscard]] CAIRN_IN_KERNELS span<T> extend(size_t count, size_t *index = nullptr) const {
        void *const first = cairn_vector_extend(detail::typed<T>(view), count, index);
        return {static_cast<T *>(first), first ? count : 0};
    }

  private:
    cairn_vector_view view{};
};

// The rows that there were at one moment: m[i][j].
template <class T> class rows_span {
  public:
    rows_span() = default;
    CAIRN_ANYWHERE explicit rows_span(cairn_rows_span given) noexcept : rows(given) {}

    template <class U, class = std::enable_if_t<std::is_same_v<const U, T>>>
    CAIRN_ANYWHERE rows_span(rows_span<U> other) noexcept : rows(other.rows) {}

    CAIRN_IN_KERNELS span<T> operator[](size_t row) const {
        return {static_cast<T *>(cairn_row(detail::typed<T>(rows), row)),
                cairn_row_length(rows, row)};
    }

    [[nodiscard]] CAIRN_ANYWHERE size_t size() const noexcept {
        return rows.count;
    }
    [[nodiscard]] CAIRN_ANYWHERE T *data() const noexcept {
        return static_cast<T *>(rows.data);
    }

    // As in CSR, for jagged rows; else null.
    [[nodiscard]] CAIRN_ANYWHERE const size_t *offsets() const noexcept {
        return rows.offsets;
    }

  private:
    template <class> friend class rows_span;

    cairn_rows_span rows{};
};

template <class T> class rows_view {
  public:
    rows_view() = default;
    CAIRN_ANYWHERE explicit rows_view(cairn_rows_view given) noexcept : view(given) {}

    // A row for the caller to write. Its data() is null when memory is gone.
    [[nodiscard]] CAIRN_IN_KERNELS cairn::span<T> add(size_t length,
                                                      size_t *index = nullptr) const {
        void *const first = cairn_rows_add(detail::typed<T>(view), length, index);
        return {static_cast<T *>(first), first ? length : 0};
    }

    // Its size means nothing while rows are being added.
    [[nodiscard]] CAIRN_IN_KERNELS rows_span<T> span() const {
        return rows_span<T>(cairn_rows_span_of(view));
    }

    CAIRN_IN_KERNELS cairn::span<T> operator[](size_t row) const {
        return span()[row];
    }

  private:
    cairn_rows_view view{};
};

// a[y][x] with two dimensions, and a[z][y][x] with three.
template <class T, int dimensions> class array_view {
  public:
    array_view() = default;
    CAIRN_ANYWHERE explicit array_view(cairn_array given) noexcept : array(given) {}

    template <class U, class = std::enable_if_t<std::is_same_v<const U, T>>>
    CAIRN_ANYWHERE array_view(array_view<U, dimensions> other) noexcept : array(other.array) {}

    CAIRN_IN_KERNELS auto operator[](size_t index) const {
        if constexpr (dimensions == 2) {
            return span<T>(static_cast<T *>(cairn_array_row(array, index, 0)), array.width);
        } else {
            cairn_array slice = array;
            slice.data = cairn_array_row(array, 0, index);
            slice.depth = 1;
            return array_view<T, 2>(slice);
        }
    }

    [[nodiscard]] CAIRN_ANYWHERE size_t width() const noexcept {
        return array.width;
    }
    [[nodiscard]] CAIRN_ANYWHERE size_t height() const noexcept {
        return array.height;
    }
    [[nodiscard]] CAIRN_ANYWHERE size_t depth() const noexcept {
        return array.depth;
    }

  private:
    template <class, int> friend class array_view;

    cairn_array array{};
};

class arena_view {
  public:
    arena_view() = default;
    CAIRN_ANYWHERE explicit arena_view(cairn_arena_view given) noexcept : view(given) {}

    // Not initialised. Null when memory is gone.
    template <class T> [[nodiscard]] CAIRN_IN_KERNELS T *allocate(size_t count = 1) const {
        const size_t size = count > SIZE_MAX / sizeof(T) ? SIZE_MAX : count * sizeof(T);
        return static_cast<T *>(cairn_arena_take_aligned(view, size, alignof(T)));
    }

  private:
    cairn_arena_view view{};
};

class flag_view {
  public:
    flag_view() = default;
    CAIRN_ANYWHERE explicit flag_view(cairn_flag given) noexcept : flag(given) {}

    CAIRN_IN_KERNELS void set(uint64_t value = 1) const {
        cairn_flag_set(flag, value);
    }

    CAIRN_IN_KERNELS void arrive(uint64_t value, unsigned *arrivals, unsigned callers) const {
        cairn_flag_arrive(flag, value, arrivals, callers);
    }

  private:
    cairn_flag flag{};
};

} // namespace cairn

#endif
