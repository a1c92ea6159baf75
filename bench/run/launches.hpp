#ifndef CAIRN_BENCH_RUN_LAUNCHES_HPP
#define CAIRN_BENCH_RUN_LAUNCHES_HPP

namespace bench {

// Milliseconds for that many short kernels.
double launch_time(int count);

// Microseconds to allocate a block, run a kernel and free the block, at sizes that never repeat.
double odd_sizes_time(int count);

} // namespace bench

#endif
