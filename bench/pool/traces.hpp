// The cases on recorded traces. TRACES names a folder with pytorch/*.csv and minimalloc/*.csv.
// Each case reports its traces' own figures as parts.
#ifndef CAIRN_BENCH_POOL_TRACES_HPP
#define CAIRN_BENCH_POOL_TRACES_HPP

namespace bench {

// Nanoseconds for an operation of the second pass: the geometric mean of the PyTorch traces.
double traces_time();

// Peak held over peak live in one pass: the worst of the PyTorch traces.
double traces_held();

// The least free memory, over peak live, in which one pass finishes: the worst of all traces.
// Without `every_trace`, a trace is only searched upward from the worst figure so far. That finds
// the same worst figure sooner, but has no part for a trace that is no worse.
double traces_least(bool every_trace);

} // namespace bench

#endif
