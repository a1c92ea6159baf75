// The heap's cases. Those under "wide." vary the inputs, to show what tuning for the others hides.
//
// To run some alone: printf '%s\n' heap.64 heap.churn | bench_heap serve cairn
#include "harness/gpu.hpp"
#include "harness/worker.hpp"
#include "heap/measure.hpp"

#include <bit>

namespace bench {
namespace {

using namespace heap;
using namespace std::chrono_literals;

constexpr uint32_t full_grid = 1U << 20;
constexpr size_t roomy_heap = 8 * GiB;
constexpr size_t fixed_heap = GiB;

// A case that takes a median of its own is repeated for the sake of its first round.
constexpr Rounds up_to_thrice{.least = 1, .most = 3, .seconds = 0.15};
constexpr Rounds thrice{.least = 3, .most = 3, .seconds = 0};

Sizes exactly(uint32_t size) {
    return {.smallest = size};
}

Sizes between(uint32_t smallest, uint32_t largest) {
    return {.smallest = smallest, .choices = largest - smallest + 1};
}

Sizes powers_of_two(uint32_t smallest, uint32_t largest) {
    const auto choices = static_cast<uint32_t>(std::bit_width(largest / smallest));
    return {.smallest = smallest, .choices = choices, .doubles = true};
}

Case paired(const char *name, const Subject &subject, const Pairs &pairs) {
    return {name, "us", subject.is_builtin ? once : up_to_thrice, [=] {
                const auto [allocate, release] = time_pairs(subject, pairs);
                report_part("malloc", allocate.steady);
                report_part("free", release.steady);
                if (!subject.is_builtin) {
                    report_part("first", allocate.first + release.first);
                    report_part("first.malloc", allocate.first);
                }
                return allocate.steady + release.steady;
            }};
}

Case churned(const char *name, const std::function<Timing()> &measure) {
    return {name, "us", up_to_thrice, [=] {
                const Timing timing = measure();
                report_part("first", timing.first);
                return timing.steady;
            }};
}

Case latency(const char *name, const Subject &subject, uint32_t size) {
    const Churn alone{.threads = 1, .sizes = exactly(size), .turns = 500};
    return {name, "ns", once,
            [=] { return 1e3 * time_churn(subject, alone).steady / alone.turns; }};
}

Case growing(const char *name, Rounds rounds, std::chrono::milliseconds idle) {
    return {name, "us", rounds, [=] { return time_growth(full_grid, exactly(1024), idle); }};
}

Case filled(const char *name, const std::function<Shares()> &measure) {
    return {name, "%", once, [=] {
                const Shares shares = measure();
                report_part("first_null", 100 * shares.at_first_null);
                return 100 * shares.at_end;
            }};
}

Case registers(const char *name, int Registers::*kernel) {
    return {name, "registers", once, [=] {
                report_part("without_call", registers_without_calls().*kernel);
                return static_cast<double>(registers_with_calls().*kernel);
            }};
}

} // namespace

std::vector<Case> family_cases(std::string_view subject) {
    Subject mapped{.is_builtin = subject == "builtin"};
    mapped.options.size = roomy_heap;
    const Case few = paired("heap.few", mapped, {.blocks = 1024, .sizes = exactly(64)});
    const Case some = paired("wide.heap.some", mapped, {.blocks = 16'384, .sizes = exactly(64)});
    const Case one_thread = latency("wide.heap.one_thread", mapped, 64);
    if (mapped.is_builtin) {
        return {few, some, one_thread}; // a full grid takes it half a second a round
    }

    const Subject by_default;
    const Sizes mixed = between(16, 4096);
    const Churn churn{.threads = full_grid, .sizes = between(16, 256)};
    const Churn lighter_churn{.threads = full_grid / 4, .sizes = churn.sizes};
    const auto on_full_grid = [](Sizes sizes) {
        return Pairs{.blocks = full_grid, .sizes = sizes};
    };

    return {
        registers("heap.registers.malloc", &Registers::allocate),
        registers("heap.registers.free", &Registers::release),
        few,
        paired("heap.16", mapped, on_full_grid(exactly(16))),
        paired("heap.64", mapped, on_full_grid(exactly(64))),
        paired("heap.256", mapped, on_full_grid(exactly(256))),
        paired("heap.1024", mapped, on_full_grid(exactly(1024))),
        paired("heap.4096", mapped, on_full_grid(exactly(4096))),
        paired("heap.powers", mapped, on_full_grid(powers_of_two(16, 4096))),
        paired("heap.mixed", mapped, on_full_grid(mixed)),
        paired("heap.shuffled", mapped, {.blocks = full_grid, .sizes = mixed, .is_shuffled = true}),
        churned("heap.churn", [=] { return time_churn(mapped, churn); }),
        paired("heap.large", mapped, {.blocks = 4096, .sizes = between(64 * KiB, MiB)}),
        growing("heap.growing", carefully, 0ms),
        growing("heap.growing.idle", thrice, 1s),
        filled("heap.fill.48", [] { return fill_fresh(fixed_heap, exactly(48)); }),
        filled("heap.fill.1050",
               [] { return fill_again(fixed_heap, exactly(48), 10, exactly(1050)); }),
        filled("heap.fill.mixed", [=] { return fill_fresh(fixed_heap, mixed); }),
        filled("heap.holes", [] { return fill_again(fixed_heap, exactly(48), 9, exactly(48)); }),

        some,
        one_thread,
        paired("wide.heap.one_lane", mapped,
               {.blocks = full_grid / 32, .sizes = exactly(64), .has_one_lane = true}),
        paired("wide.heap.1_to_64KiB", mapped, {.blocks = 65'536, .sizes = between(KiB, 64 * KiB)}),
        paired("wide.heap.4MiB", mapped, {.blocks = 1000, .sizes = exactly(4 * MiB)}),
        paired("wide.heap.default_64", by_default, on_full_grid(exactly(64))),
        paired("wide.heap.default_mixed", by_default, on_full_grid(mixed)),
        churned("wide.heap.crowded_churn",
                [=] { return time_crowded_churn(fixed_heap, lighter_churn); }),
    };
}

void start_family(std::string_view subject) {
    if (subject == "builtin") {
        size_builtin_heap(roomy_heap);
    }
}

} // namespace bench
