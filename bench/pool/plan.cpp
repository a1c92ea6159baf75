#include "pool/plan.hpp"

#include "harness/gpu.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace bench {
namespace {

Step allocation(uint32_t block, size_t size, uint32_t stream = 0) {
    return {size, block, static_cast<uint16_t>(stream), Action::allocate};
}

Step release(uint32_t block, uint32_t stream = 0, Action action = Action::deallocate) {
    return {0, block, static_cast<uint16_t>(stream), action};
}

class Random {
  public:
    explicit Random(uint64_t seed) : engine(seed) {}

    uint32_t below(uint32_t bound) {
        return static_cast<uint32_t>(engine() % bound);
    }

    size_t log_uniform(size_t smallest, size_t largest) {
        const auto low = static_cast<double>(smallest);
        const double share = std::uniform_real_distribution<double>()(engine);
        return static_cast<size_t>(low * std::pow(static_cast<double>(largest) / low, share));
    }

  private:
    std::mt19937_64 engine;
};

// Calls add_pair(steps, number) for `pairs` pairs of warm-up, and for as many timed ones.
template <class AddPair> void add_pairs(Plan &plan, size_t pairs, const AddPair &add_pair) {
    for (size_t number = 0; number < 2 * pairs; number++) {
        add_pair(number < pairs ? plan.warm_up : plan.timed, number);
    }
    plan.timed_units = pairs;
}

} // namespace

size_t peak_live_bytes(const Plan &plan) {
    std::vector<size_t> sizes(plan.block_count);
    size_t live = 0;
    size_t peak = 0;
    for (const auto *steps : {&plan.warm_up, &plan.timed}) {
        for (const Step &step : *steps) {
            if (step.action == Action::allocate) {
                sizes[step.block] = step.size;
                live += step.size;
                peak = std::max(peak, live);
            } else {
                live -= sizes[step.block];
            }
        }
    }
    return peak;
}

Plan plan_pairs(size_t size, size_t pairs) {
    Plan plan;
    add_pairs(plan, pairs, [&](std::vector<Step> &steps, size_t /*number*/) {
        steps.push_back(allocation(0, size));
        steps.push_back(release(0));
    });
    return plan;
}

Plan plan_handoff(size_t pairs, size_t swap_after) {
    Plan plan;
    plan.stream_count = 2;
    add_pairs(plan, pairs, [&](std::vector<Step> &steps, size_t number) {
        const uint32_t producer = number / swap_after % 2;
        steps.push_back(allocation(0, MiB, producer));
        steps.push_back(release(0, 1 - producer, Action::hand_off));
    });
    return plan;
}

Plan plan_churn(const Churn &churn) {
    Plan plan;
    plan.stream_count = churn.streams;
    plan.block_count = churn.live * churn.streams;
    Random random(churn.seed);
    const auto allocate = [&](uint32_t block) {
        return allocation(block, random.log_uniform(256, churn.largest), block % churn.streams);
    };
    for (uint32_t block = 0; block < plan.block_count; block++) {
        plan.warm_up.push_back(allocate(block));
    }
    add_pairs(plan, churn.pairs, [&](std::vector<Step> &steps, size_t number) {
        const auto stream = static_cast<uint32_t>(number % churn.streams);
        const uint32_t block = (random.below(churn.live) * churn.streams) + stream;
        steps.push_back(release(block, stream));
        steps.push_back(allocate(block));
    });
    return plan;
}

Plan plan_fill(size_t total, size_t smallest, size_t largest) {
    Plan plan;
    plan.block_count = 0;
    Random random(1);
    for (size_t live = 0; live < total; live += plan.timed.back().size) {
        plan.timed.push_back(allocation(plan.block_count++, random.log_uniform(smallest, largest)));
    }
    return plan;
}

Plan plan_growing_buffer() {
    Plan plan;
    uint32_t buffer = 0;
    plan.timed.push_back(allocation(buffer, 64 * MiB));
    for (size_t size = 96 * MiB; size <= 2 * GiB; size += 32 * MiB) {
        const uint32_t larger = plan.block_count++;
        plan.timed.push_back(allocation(larger, size));
        plan.timed.push_back(release(buffer));
        plan.timed.push_back(allocation(plan.block_count++, 3 * MiB));
        buffer = larger;
    }
    return plan;
}

} // namespace bench
