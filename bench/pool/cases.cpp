// The pool's cases. Those under "wide." vary the inputs, to show what tuning for the others hides.
#include "harness/gpu.hpp"
#include "pool/measure.hpp"
#include "pool/subject.hpp"
#include "pool/traces.hpp"

namespace bench {
namespace {

// Plans are large, so a case makes its own when it runs.
using Planner = std::function<Plan()>;

Planner pairs(size_t size, size_t count) {
    return [=] { return plan_pairs(size, count); };
}

Planner churn(const Churn &shape) {
    return [=] { return plan_churn(shape); };
}

Planner handoff(size_t count, size_t swap_after) {
    return [=] { return plan_handoff(count, swap_after); };
}

Planner fill(size_t total, size_t smallest, size_t largest) {
    return [=] { return plan_fill(total, smallest, largest); };
}

Planner on_legacy_stream(const Planner &planner) {
    return [=] {
        Plan plan = planner();
        plan.on_legacy_stream = true;
        return plan;
    };
}

Case per_pair(const char *name, Rounds rounds, const Planner &planner) {
    return {name, "ns", rounds, [=] { return 1e9 * time_per_unit(planner()).count(); }};
}

Case in_all(const char *name, Rounds rounds, const Planner &planner) {
    return {name, "ms", rounds, [=] { return 1e3 * time_per_unit(planner()).count(); }};
}

Case held(const char *name, const Planner &planner) {
    return {name, "ratio", once, [=] { return held_over_live(planner()); }};
}

Case threaded(const char *name, Rounds rounds, size_t threads, const Churn &each) {
    return {name, "Mpairs/s", rounds, [=] {
                std::vector<Plan> plans;
                for (Churn shape = each; plans.size() < threads; shape.seed++) {
                    plans.push_back(plan_churn(shape));
                }
                return units_per_second(plans) / 1e6;
            }};
}

Case only_if(bool applies, Case entry) {
    entry.applies = applies;
    return entry;
}

} // namespace

// Cases on one stream come first, while the subject has never seen a second.
std::vector<Case> family_cases(std::string_view subject) {
    const bool hands_off = subject != "cub";
    const bool scales_to_a_million = subject != "cub" && subject != "rmm";
    const bool is_ours = subject == "cairn";

    const Churn large{.live = 1000, .largest = 64 * MiB, .pairs = 50'000};
    const Churn large_for_longer{.live = 1000, .largest = 64 * MiB, .pairs = 100'000};
    const Churn small{.live = 100'000, .largest = 64 * KiB, .pairs = 20'000};
    const Churn million{.live = 1'000'000, .largest = 64 * KiB, .pairs = 20'000};
    const Churn streams_16{.live = 200, .largest = MiB, .pairs = 10'000, .streams = 16};
    const Churn streams_1000{.live = 4, .largest = MiB, .pairs = 5000, .streams = 1000};
    const Churn streams_8_large{.live = 200, .largest = 64 * MiB, .pairs = 10'000, .streams = 8};
    const Planner both_ways = handoff(20'000, 100);
    const Planner one_way = handoff(10'000, SIZE_MAX);

    return {
        per_pair("pool.pair", carefully, pairs(MiB, 50'000)),
        per_pair("pool.random_large", carefully, churn(large)),
        held("pool.random_large.held", churn(large_for_longer)),
        per_pair("pool.random_small", carefully, churn(small)),
        in_all("pool.cold", carefully, fill(8 * GiB, MiB, 64 * MiB)),
        held("pool.growing.held", plan_growing_buffer),
        {"pool.traces.time", "ns", carefully, traces_time},
        {"pool.traces.held", "ratio", once, traces_held},
        {"pool.least", "ratio", once, [=] { return traces_least(is_ours); }},
        per_pair("wide.pair_256B", briefly, pairs(256, 10'000)),
        per_pair("wide.pair_64KiB", briefly, pairs(64 * KiB, 10'000)),
        per_pair("wide.pair_1GiB", briefly, pairs(GiB, 10'000)),
        only_if(scales_to_a_million, per_pair("wide.random_million", briefly, churn(million))),
        in_all("wide.first_40GiB", briefly, fill(40 * GiB, 40 * GiB, 40 * GiB)),

        only_if(hands_off, per_pair("pool.handoff", carefully, both_ways)),
        threaded("pool.threads", carefully, 8, {.live = 200, .largest = MiB, .pairs = 10'000}),
        per_pair("wide.pair_legacy", briefly, on_legacy_stream(pairs(MiB, 10'000))),
        only_if(hands_off, held("wide.handoff.held", both_ways)),
        only_if(hands_off, per_pair("wide.one_way", briefly, one_way)),
        only_if(hands_off, held("wide.one_way.held", one_way)),
        threaded("wide.threads_large", briefly, 8,
                 {.live = 200, .largest = 64 * MiB, .pairs = 2000}),
        threaded("wide.threads_16", briefly, 16, {.live = 200, .largest = MiB, .pairs = 1500}),
        held("wide.streams_8_large.held", churn(streams_8_large)),
        per_pair("wide.streams_16", briefly, churn(streams_16)),
        held("wide.streams_16.held", churn(streams_16)),
        per_pair("wide.streams_1000", briefly, churn(streams_1000)),
        held("wide.streams_1000.held", churn(streams_1000)),
    };
}

void start_family(std::string_view subject) {
    subject::start(subject);
    // What a subject sets up once in a process is no part of any case.
    if (!finishes(plan_pairs(MiB, 1))) {
        throw std::runtime_error("could not allocate 1 MiB");
    }
}

} // namespace bench
