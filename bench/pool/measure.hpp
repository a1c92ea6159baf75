// Runs plans on the subject. Each call starts from an empty pool and leaves it empty.
#ifndef CAIRN_BENCH_POOL_MEASURE_HPP
#define CAIRN_BENCH_POOL_MEASURE_HPP

#include "harness/worker.hpp"
#include "pool/plan.hpp"

namespace bench {

// The timed steps and the wait for the device after them, divided by the plan's units.
Seconds time_per_unit(const Plan &plan);

// One thread and one stream for each plan, all starting their timed steps together. The units of
// all, over the time from the first thread's start to the end of the last one's wait.
double units_per_second(const std::vector<Plan> &plans);

// The most memory that the driver reports as taken, over the plan's peak of live bytes.
double held_over_live(const Plan &plan);

// False if the subject runs out of memory.
bool finishes(const Plan &plan);

} // namespace bench

#endif
