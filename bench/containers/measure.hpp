// The measurements of containers. Each checks its result, outside the time, and throws if it is
// wrong. Times are by the host's clock, and run until the work has finished.
#ifndef CAIRN_BENCH_CONTAINERS_MEASURE_HPP
#define CAIRN_BENCH_CONTAINERS_MEASURE_HPP

#include <cairn.h>

#include <chrono>
#include <cstddef>
#include <stdexcept>

namespace bench::containers {

inline void must(cairn_status status) {
    if (status != CAIRN_OK) {
        throw std::runtime_error(cairn_last_error());
    }
}

inline void require(bool is_right) {
    if (!is_right) {
        throw std::runtime_error("the result is wrong");
    }
}

template <class Work> double seconds_of(const Work &work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// ---- vector.cu: rates are in billions a second ----

enum class Pushes { singly, through_cpp, by_sixteen, divergently };
enum class Room { empty, reserved, empty_with_old_view };

double push_rate(Pushes pushes, Room room);

// One atomic addition for each warp, into an array that is large enough.
double flat_push_rate();

double arena_take_rate();

// Milliseconds to grow to `size` bytes of zeros, `step` bytes at a time.
double resize_time(size_t size, size_t step);

// Memory that left the device over memory in use, the worst from `least` to `most` bytes.
double held_when_the_host_grows(size_t least, size_t most);
double held_when_kernels_grow(size_t least, size_t most);

// ---- thrust.cu ----

double thrust_resize_time(size_t size, size_t step);

enum class Policy { thrusts, cairns };

// Microseconds to sort random 32-bit keys, in a loop.
double sort_time(Policy policy, size_t count);

// ---- rows.cu ----

// Who sets the flag. In the plain program it is the first thread.
enum class Teller { first_thread, whole_grid };

// Microseconds for a pass.
double row_pass_time(Teller teller);
double plain_row_pass_time();

enum class Layout { flat, equal, jagged };

// In GB/s.
double row_read_rate(Layout layout);

double jagged_add_rate();

// ---- loop.cpp ----

enum class Wrapper { plain, pooled, zero_copy };

// Microseconds for a call.
double wrapper_time(Wrapper wrapper, size_t count, int calls);

} // namespace bench::containers

#endif
