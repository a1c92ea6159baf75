// Ways to time copies and fills. Each checks the result afterwards. Speeds are in GB/s.
#ifndef CAIRN_BENCH_HOST_COPIES_HPP
#define CAIRN_BENCH_HOST_COPIES_HPP

#include "harness/worker.hpp"
#include "host/transfer.hpp"

namespace bench {

// One copy, made after the process has slept for `idle`.
Seconds time_of_copy(const Calls &calls, const Shape &shape, Seconds idle = {});

double speed_after_idling(const Calls &calls, const Shape &shape, Seconds idle);

// A small copy is repeated, on the same buffers, until it can be timed.
double copy_speed(const Calls &calls, const Shape &shape);

// These two copy a flat shape in parts of `size` bytes, so that no part is found in a cache.
double rotated_speed(const Calls &calls, const Shape &shape, size_t size);
double threaded_speed(const Calls &calls, const Shape &shape, size_t size, size_t threads);

// To and from separately allocated rows.
double rows_up_speed(const Calls &calls);
double rows_down_speed(const Calls &calls);

double fill_speed(const Calls &calls, Kind kind, size_t size);

// cairn's time over the runtime's, on the same buffers, in alternating turns.
double time_over_cuda(const Shape &shape);

} // namespace bench

#endif
