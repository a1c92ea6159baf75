// The containers' cases. Those under "wide." vary the inputs, to show what tuning for the others
// hides.
#include "containers/measure.hpp"
#include "harness/gpu.hpp"
#include "harness/worker.hpp"

#include <algorithm>

namespace bench {
namespace {

using namespace containers;

constexpr Rounds thrice{.least = 3, .most = 3, .seconds = 0};
constexpr Rounds often{.least = 9, .most = 15, .seconds = 0.3};

double held() {
    const double by_host = held_when_the_host_grows(64 * MiB, 8 * GiB);
    const double by_kernels = held_when_kernels_grow(64 * MiB, 8 * GiB);
    report_part("host", by_host);
    report_part("kernels", by_kernels);
    return std::max(by_host, by_kernels);
}

} // namespace

std::vector<Case> family_cases(std::string_view subject) {
    const bool is_cairn = subject == "cairn";
    const bool is_cuda = subject == "cuda";
    const bool is_flat = subject == "flat";
    const bool is_thrust = subject == "thrust";

    const auto pushing = [=](const char *name, Rounds rounds, Pushes pushes, Room room) {
        return Case{name, "G/s", rounds, [=] { return push_rate(pushes, room); }, is_cairn};
    };
    const auto resizing = [=](const char *name, size_t size, size_t step) {
        return Case{name, "ms", often,
                    [=] { return (is_cairn ? resize_time : thrust_resize_time)(size, step); },
                    is_cairn || is_thrust};
    };
    const auto looping = [=](const char *name, Wrapper ours, size_t count, int calls) {
        return Case{name, "us", often,
                    [=] { return wrapper_time(is_cairn ? ours : Wrapper::plain, count, calls); },
                    is_cairn || is_cuda};
    };
    const auto passing = [=](const char *name, Teller teller) {
        return Case{name, "us", often,
                    [=] { return is_cairn ? row_pass_time(teller) : plain_row_pass_time(); },
                    is_cairn || is_cuda};
    };
    const auto sorting = [=](const char *name, size_t count) {
        return Case{name, "us", often,
                    [=] { return sort_time(is_cairn ? Policy::cairns : Policy::thrusts, count); },
                    is_cairn || is_thrust};
    };
    const auto reading = [=](const char *name, Layout ours) {
        return Case{name, "GB/s", thrice,
                    [=] { return row_read_rate(is_cairn ? ours : Layout::flat); },
                    is_cairn || is_flat};
    };

    return {
        looping("loop.small", Wrapper::pooled, 50, 200),
        looping("loop.large", Wrapper::pooled, 4'194'304, 5),
        looping("loop.zero_copy", Wrapper::zero_copy, 50, 200),
        passing("rows.grow", Teller::first_thread),
        reading("rows.read", Layout::equal),
        pushing("vector.push", often, Pushes::singly, Room::empty),
        pushing("vector.push_many", often, Pushes::by_sixteen, Room::empty),
        resizing("vector.resize", 4 * GiB, 4 * MiB),
        {"vector.held", "ratio", once, held, is_cairn},
        pushing("cpp.push", often, Pushes::through_cpp, Room::empty),
        sorting("cpp.sort", 100'000),

        looping("wide.loop.medium", Wrapper::pooled, 30'000, 50),
        looping("wide.loop.zero_copy_medium", Wrapper::zero_copy, 30'000, 50),
        passing("wide.rows.grow_whole_grid", Teller::whole_grid),
        reading("wide.rows.read_jagged", Layout::jagged),
        {"wide.rows.add_jagged", "G/s", thrice, jagged_add_rate, is_cairn},
        {"wide.vector.push_reserved", "G/s", thrice,
         [=] { return is_cairn ? push_rate(Pushes::singly, Room::reserved) : flat_push_rate(); },
         is_cairn || is_flat},
        pushing("wide.vector.push_many_reserved", thrice, Pushes::by_sixteen, Room::reserved),
        pushing("wide.vector.push_divergent", thrice, Pushes::divergently, Room::empty),
        pushing("wide.vector.push_old_view", thrice, Pushes::singly, Room::empty_with_old_view),
        resizing("wide.vector.resize_small_steps", 16 * MiB, 12'000),
        sorting("wide.cpp.sort_small", 1000),
        sorting("wide.cpp.sort_large", 10'000'000),
        {"wide.arena.take", "G/s", thrice, arena_take_rate, is_cairn},
    };
}

void start_family(std::string_view /*subject*/) {}

} // namespace bench
