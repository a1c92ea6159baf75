// Unchanged CUDA programs. The worker is the same for both subjects; one is under `cairn run`.
#include "containers/measure.hpp"
#include "harness/worker.hpp"
#include "run/launches.hpp"

namespace bench {

std::vector<Case> family_cases(std::string_view /*subject*/) {
    constexpr Rounds often{.least = 9, .most = 15, .seconds = 0.3};
    const auto looping = [=](const char *name, size_t count, int calls) {
        return Case{name, "us", often, [=] {
                        return containers::wrapper_time(containers::Wrapper::plain, count, calls);
                    }};
    };
    return {
        looping("run.loop.small", 50, 200),
        looping("run.loop.large", 4'194'304, 5),
        {"run.overhead",
         "ms",
         {.least = 7, .most = 7, .seconds = 0},
         [] { return launch_time(100'000); }},

        looping("wide.run.loop.medium", 30'000, 50),
        looping("wide.run.loop.megabyte", 262'144, 20),
        {"wide.run.odd_sizes", "us", often, [] { return odd_sizes_time(200); }},
    };
}

void start_family(std::string_view /*subject*/) {}

} // namespace bench
