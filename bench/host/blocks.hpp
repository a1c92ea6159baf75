// Ways to time and weigh pinned, managed and registered memory. Each asks the driver whether the
// memory is what it should be, and leaves the subject holding none.
#ifndef CAIRN_BENCH_HOST_BLOCKS_HPP
#define CAIRN_BENCH_HOST_BLOCKS_HPP

#include "harness/worker.hpp"
#include "host/calls.hpp"

namespace bench {

Seconds time_to_pin_cold(const Calls &calls, size_t size);

// MiB pinned beyond a request of `size` bytes. The subject's own statistics play no part.
double extra_pinned(const Calls &calls, size_t size);

// One allocation and its free, or one registration and its undoing, in a loop of them.
Seconds time_of_pinned_pair(const Calls &calls, size_t size, CUstream stream);
Seconds time_of_managed_pair(const Calls &calls, size_t size);
Seconds time_of_registration_pair(const Calls &calls, size_t size);

} // namespace bench

#endif
