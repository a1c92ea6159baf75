// Owned containers. Part of <cairn/cairn.hpp>; their rules of order are in <cairn/container.h>.
// A destructor waits for the device, and reset(stream) does not. A vector or rows may read a
// pinned, managed or device range after the call has returned, in the stream's order.
#ifndef CAIRN_CPP_CONTAINERS_HPP
#define CAIRN_CPP_CONTAINERS_HPP

#include "views.hpp"

#include <chrono>
#include <climits>
#include <initializer_list>

namespace cairn {
namespace detail {

// For the C library's questions, which have the form call(handle, &answer, stream).
template <class Handle, class Answer>
Answer ask(cairn_status (*call)(Handle, Answer *, cairn_stream), Handle handle, stream on) {
    Answer answer{};
    check(call(handle, &answer, on));
    return answer;
}

// For a copy to fill. T may have no default constructor.
template <class T> std::vector<T> room_for(size_t count) {
    if constexpr (std::is_default_constructible_v<T>) {
        return std::vector<T>(count);
    } else {
        alignas(T) static const unsigned char zeros[sizeof(T)] = {};
        return std::vector<T>(count, *reinterpret_cast<const T *>(zeros));
    }
}

template <class T, class Fill> std::vector<T> filled(size_t count, const Fill &fill) {
    if constexpr (std::is_same_v<T, bool>) { // whose std::vector holds bits
        const std::vector<unsigned char> bytes = filled<unsigned char>(count, fill);
        return {bytes.begin(), bytes.end()};
    } else {
        std::vector<T> elements = room_for<T>(count);
        check(fill(elements.data()));
        return elements;
    }
}

// For the C calls that take no alignment.
template <class T> constexpr size_t block_element_size() {
    static_assert(alignof(T) <= 256, "this container aligns its elements to at most 256 bytes");
    return element_size<T>();
}

inline constexpr size_t most_on_stack = 4096;

} // namespace detail

template <class T> class vector : public detail::owner<cairn_vector, cairn_vector_destroy> {
  public:
    explicit vector(const cairn_container_options &options = {},
                    int device = CAIRN_CURRENT_DEVICE) {
        check(cairn_vector_create(&handle, detail::element_size<T>(), device, &options));
    }

    // For kernels that push, and for those that only index.
    [[nodiscard]] vector_view<T> view(stream on = nullptr) {
        return vector_view<T>(detail::ask(cairn_vector_get_view, handle, on));
    }
    [[nodiscard]] cairn::span<T> span(stream on = nullptr) {
        const cairn_vector_span all = detail::ask(cairn_vector_get_span, handle, on);
        return {static_cast<T *>(all.data), all.size};
    }
    [[nodiscard]] cairn::span<const T> span(stream on = nullptr) const {
        const cairn_vector_span all = detail::ask(cairn_vector_get_span, handle, on);
        return {static_cast<const T *>(all.data), all.size};
    }

    [[nodiscard]] size_t size(stream on = nullptr) const {
        return detail::ask(cairn_vector_get_size, handle, on);
    }
    [[nodiscard]] cairn_container_stats stats(stream on = nullptr) const {
        return detail::ask(cairn_vector_get_stats, handle, on);
    }

    void push_back(const T &element, stream on = nullptr) {
        // The element may lie in pinned memory, which would be read later.
        if constexpr (sizeof(T) <= detail::most_on_stack) {
            const T own[] = {element};
            append(own, on);
        } else {
            append(std::vector<T>(1, element), on);
        }
    }
    template <class Range = std::initializer_list<T>>
    void append(const Range &src, stream on = nullptr) {
        const size_t count = std::size(src);
        check(cairn_vector_append(handle, detail::elements_of<T>(src, count), count, on));
    }
    template <class Range = std::initializer_list<T>>
    void write(size_t first, const Range &src, stream on = nullptr) {
        const size_t count = std::size(src);
        check(cairn_vector_write(handle, first, detail::elements_of<T>(src, count), count, on));
    }
    template <class Range> void read(Range &&dst, size_t first, stream on = nullptr) const {
        const size_t count = std::size(dst);
        check(cairn_vector_read(handle, detail::elements_of<T>(dst, count), first, count, on));
    }
    [[nodiscard]] std::vector<T> to_host(stream on = nullptr) const {
        const size_t count = size(on);
        return detail::filled<T>(
            count, [&](void *dst) { return cairn_vector_read(handle, dst, 0, count, on); });
    }

    void resize(size_t size, stream on = nullptr) {
        check(cairn_vector_resize(handle, size, on));
    }
    void reserve(size_t capacity, stream on = nullptr) {
        check(cairn_vector_reserve(handle, capacity, on));
    }
    void clear(stream on = nullptr) {
        check(cairn_vector_clear(handle, on));
    }
    void shrink_to_fit(stream on = nullptr) {
        check(cairn_vector_trim(handle, on));
    }
};

inline constexpr size_t jagged = CAIRN_JAGGED;

template <class T> class rows : public detail::owner<cairn_rows, cairn_rows_destroy> {
  public:
    explicit rows(size_t row_length, const cairn_container_options &options = {},
                  int device = CAIRN_CURRENT_DEVICE)
        : length(row_length) {
        check(cairn_rows_create(&handle, detail::element_size<T>(), row_length, device, &options));
    }

    [[nodiscard]] rows_view<T> view(stream on = nullptr) {
        return rows_view<T>(detail::ask(cairn_rows_get_view, handle, on));
    }
    [[nodiscard]] rows_span<T> span(stream on = nullptr) {
        return rows_span<T>(detail::ask(cairn_rows_get_span, handle, on));
    }
    [[nodiscard]] rows_span<const T> span(stream on = nullptr) const {
        return rows_span<const T>(detail::ask(cairn_rows_get_span, handle, on));
    }

    [[nodiscard]] size_t size(stream on = nullptr) const {
        return detail::ask(cairn_rows_get_span, handle, on).count;
    }
    [[nodiscard]] cairn_container_stats stats(stream on = nullptr) const {
        return detail::ask(cairn_rows_get_stats, handle, on);
    }

    template <class Range = std::initializer_list<T>>
    void push_back(const Range &row, stream on = nullptr) {
        const size_t due = length == jagged ? std::size(row) : length;
        check(cairn_rows_append(handle, detail::elements_of<T>(row, due), lengths(due), 1, on));
    }

    // A row for a kernel or a copy to write.
    void push_blank(size_t row_length, stream on = nullptr) {
        if (length != jagged && row_length != length) {
            throw error(CAIRN_BAD_ARGUMENT, "cairn::rows: equal rows cannot take another length");
        }
        check(cairn_rows_append_blank(handle, lengths(row_length), 1, on));
    }

    [[nodiscard]] std::vector<T> to_host(size_t row, stream on = nullptr) const {
        size_t ends[2] = {0, length};
        if (length == jagged) {
            check(cairn_rows_read_offsets(handle, ends, row, 1, on));
        }
        return detail::filled<T>(
            ends[1] - ends[0], [&](void *dst) { return cairn_rows_read(handle, dst, row, 1, on); });
    }

    void reserve(size_t count, size_t elements, stream on = nullptr) {
        check(cairn_rows_reserve(handle, count, elements, on));
    }
    void truncate(size_t count, stream on = nullptr) {
        check(cairn_rows_truncate(handle, count, on));
    }
    void clear(stream on = nullptr) {
        check(cairn_rows_clear(handle, on));
    }
    void shrink_to_fit(stream on = nullptr) {
        check(cairn_rows_trim(handle, on));
    }

  private:
    [[nodiscard]] const size_t *lengths(const size_t &one) const noexcept {
        return length == jagged ? &one : nullptr;
    }

    size_t length;
};

// Pitched, and not initialised. The stream is as for a buffer.
template <class T, int dimensions>
class array : public detail::owner<cairn_array, cairn_array_free> {
    static_assert(dimensions == 2 || dimensions == 3);

  public:
    array() = default;

    template <int n = dimensions, class = std::enable_if_t<n == 2>>
    array(size_t width, size_t height, stream on = CAIRN_ANY_STREAM) : owner(on) {
        check(cairn_array_alloc_2d(&handle, detail::block_element_size<T>(), width, height, on));
    }

    template <int n = dimensions, class = std::enable_if_t<n == 3>>
    array(size_t width, size_t height, size_t depth, stream on = CAIRN_ANY_STREAM) : owner(on) {
        check(cairn_array_alloc_3d(&handle, detail::block_element_size<T>(), width, height, depth,
                                   on));
    }

    [[nodiscard]] array_view<T, dimensions> view() noexcept {
        return array_view<T, dimensions>(handle);
    }
    [[nodiscard]] array_view<const T, dimensions> view() const noexcept {
        return array_view<const T, dimensions>(handle);
    }

    // From and to a flat range of all the elements.
    template <class Range = std::initializer_list<T>>
    void write(const Range &src, stream on = nullptr) {
        check(cairn_array_write(handle, detail::elements_of<T>(src, size()), on));
    }
    template <class Range> void read(Range &&dst, stream on = nullptr) const {
        check(cairn_array_read(handle, detail::elements_of<T>(dst, size()), on));
    }

    [[nodiscard]] size_t size() const noexcept {
        return handle.width * handle.height * handle.depth;
    }
};

template <class T> using array_2d = array<T, 2>;
template <class T> using array_3d = array<T, 3>;

class arena : public detail::owner<cairn_arena, cairn_arena_destroy> {
  public:
    explicit arena(const cairn_container_options &options = {}, int device = CAIRN_CURRENT_DEVICE) {
        check(cairn_arena_create(&handle, device, &options));
    }

    [[nodiscard]] arena_view view(stream on = nullptr) {
        return arena_view(detail::ask(cairn_arena_get_view, handle, on));
    }

    // Device memory, not initialised.
    template <class T> [[nodiscard]] span<T> allocate(size_t count, stream on = nullptr) {
        void *first = nullptr;
        check(cairn_arena_alloc(handle, &first, detail::bytes_of<T>(count), alignof(T), on));
        return {static_cast<T *>(first), count};
    }

    [[nodiscard]] size_t mark(stream on = nullptr) const {
        return detail::ask(cairn_arena_get_mark, handle, on);
    }
    [[nodiscard]] cairn_container_stats stats(stream on = nullptr) const {
        return detail::ask(cairn_arena_get_stats, handle, on);
    }

    void rewind(size_t mark, stream on = nullptr) {
        check(cairn_arena_rewind(handle, mark, on));
    }
    void reserve(size_t size, stream on = nullptr) {
        check(cairn_arena_reserve(handle, size, on));
    }
    void clear(stream on = nullptr) {
        check(cairn_arena_reset(handle, on));
    }
    void shrink_to_fit(stream on = nullptr) {
        check(cairn_arena_trim(handle, on));
    }
};

class flag : public detail::owner<cairn_flag, cairn_flag_destroy> {
  public:
    flag() {
        check(cairn_flag_create(&handle));
    }

    [[nodiscard]] flag_view view() const noexcept {
        return flag_view(handle);
    }

    [[nodiscard]] uint64_t read() const noexcept {
        return cairn_flag_read(handle);
    }
    void clear() noexcept {
        cairn_flag_clear(handle);
    }

    // Gives its value, and clears it. Throws if the stream's work ends or fails without setting it.
    uint64_t wait(stream on = nullptr) {
        return wait_up_to(CAIRN_NO_TIME_LIMIT, on);
    }
    uint64_t wait_for(std::chrono::milliseconds limit, stream on = nullptr) {
        const auto count = limit.count() > 0 ? limit.count() : 0;
        return wait_up_to(count < INT_MAX ? static_cast<int>(count) : INT_MAX, on);
    }

    // Waits for all of the stream's work. Gives its value, or 0, and clears it.
    uint64_t collect(stream on = nullptr) {
        return detail::ask(cairn_flag_collect, handle, on);
    }

  private:
    uint64_t wait_up_to(int milliseconds, stream on) {
        uint64_t value = 0;
        check(cairn_flag_wait(handle, &value, milliseconds, on));
        return value;
    }
};

// A table that is uploaded on first use on each device. It must outlive this, and not move.
template <class T> class once {
  public:
    template <class Range, class = detail::element_of<const Range>>
    explicit constexpr once(const Range &range) noexcept
        : table(std::data(range), std::size(range)) {}
    template <class Range> once(const Range &&) = delete;

    once(const once &) = delete;
    once &operator=(const once &) = delete;

    ~once() {
        cairn_once_release(&handle);
    }

    [[nodiscard]] cairn::span<const T> span(stream on = nullptr) const {
        const void *on_device = nullptr;
        const size_t size = table.size() * detail::block_element_size<T>();
        check(cairn_once_get(&handle, &on_device, table.data(), size, on));
        return {static_cast<const T *>(on_device), table.size()};
    }

    void refresh() {
        check(cairn_once_refresh(&handle));
    }

  private:
    mutable cairn_once handle{};
    cairn::span<const T> table;
};

template <class Range>
once(const Range &) -> once<std::remove_const_t<detail::element_of<const Range>>>;

} // namespace cairn

#endif
