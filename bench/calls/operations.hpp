// The host's calls, each beside the way that plain CUDA does the same.
#ifndef CAIRN_BENCH_CALLS_OPERATIONS_HPP
#define CAIRN_BENCH_CALLS_OPERATIONS_HPP

#include "calls/desk.hpp"

namespace bench::calls {

struct Operation {
    const char *name;
    bool has_size;
    Call by_cairn;
    Call by_cuda = nullptr; // where it has nothing of the kind
    Place from = Place::none;
    Place to = Place::none;
};

std::vector<Operation> allocations();
std::vector<Operation> copies();
std::vector<Operation> containers();
std::vector<Operation> wrappers();
std::vector<Operation> questions();
std::vector<Operation> trims();

// Microseconds for each of `count` things that exist at once: to make, use and destroy it.
double time_vectors(bool by_cairn, size_t count, size_t small_size);
double time_heaps(bool by_cairn, size_t count);

// Microseconds to replace a random one of about 1.2 GiB of blocks, with `left` bytes for them all.
double time_when_nearly_full(bool by_cairn, size_t left);

} // namespace bench::calls

#endif
