// Workloads, written out step by step before any clock starts. A plan depends on its arguments
// alone, so every subject is given the same one.
#ifndef CAIRN_BENCH_POOL_PLAN_HPP
#define CAIRN_BENCH_POOL_PLAN_HPP

#include <cstddef>
#include <cstdint>
#include <vector>

namespace bench {

enum class Action : uint8_t { allocate, deallocate, hand_off };

struct Step {
    size_t size; // of an allocation
    uint32_t block;
    uint16_t stream;
    Action action;
};

struct Plan {
    std::vector<Step> warm_up;
    std::vector<Step> timed;
    size_t timed_units = 1; // what the time is divided by: pairs, or operations
    uint32_t block_count = 1;
    uint32_t stream_count = 1;
    bool on_legacy_stream = false;
};

// The most bytes that are live at once, from the first step to the last.
size_t peak_live_bytes(const Plan &plan);

// In the next three, the warm-up has as many pairs as the timed part.

// One block, allocated and freed at once.
Plan plan_pairs(size_t size, size_t pairs);

// Blocks of 1 MiB, each allocated on one stream and at once freed on a second. The two swap roles
// after every `swap_after` blocks.
Plan plan_handoff(size_t pairs, size_t swap_after);

// A random live block is freed and replaced, the streams taking turns, each with blocks of its own.
struct Churn {
    uint32_t live;  // on each stream
    size_t largest; // sizes are log-uniform from 256 B
    size_t pairs;
    uint32_t streams = 1;
    uint64_t seed = 1;
};
Plan plan_churn(const Churn &churn);

// The last two have no warm-up.

// Blocks of log-uniform size, allocated until they add up to `total`.
Plan plan_fill(size_t total, size_t smallest, size_t largest);

// A buffer reallocated from 64 MiB to 2 GiB in steps of 32 MiB, 3 MiB being left behind at each.
Plan plan_growing_buffer();

} // namespace bench

#endif
