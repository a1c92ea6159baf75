// The memory that copies are measured on. None of it is cairn's, so every subject gets the same.
#ifndef CAIRN_BENCH_HOST_MEMORY_HPP
#define CAIRN_BENCH_HOST_MEMORY_HPP

#include <cstddef>
#include <memory>

namespace bench {

enum class Kind {
    pageable, // from malloc, with no advice
    fresh,    // the same, but new and never touched
    pinned,   // from cudaHostAlloc
    device    // from cudaMalloc
};

using Memory = std::shared_ptr<std::byte>;

Memory allocate(Kind kind, size_t size);

// As allocate, but pageable and pinned memory is slow to get, so all callers share one buffer of
// each. A new one replaces it when it is too small.
Memory borrow(Kind kind, size_t size);

} // namespace bench

#endif
