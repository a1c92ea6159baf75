// A worker measures one family of cases on one subject. It stays alive for a whole run, since
// starting CUDA is slow, and takes its turn when the runner names a case.
#ifndef CAIRN_BENCH_HARNESS_WORKER_HPP
#define CAIRN_BENCH_HARNESS_WORKER_HPP

#include <chrono>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

// How often the runner repeats a case for its median: `least` times, and then up to `most` times
// while the subject has spent under `seconds` on it.
struct Rounds {
    int least;
    int most;
    double seconds;
};

inline constexpr Rounds once{.least = 1, .most = 1, .seconds = 0};
inline constexpr Rounds briefly{.least = 1, .most = 5, .seconds = 0.05};
inline constexpr Rounds carefully{.least = 3, .most = 15, .seconds = 0.3};

struct Case {
    std::string name;
    std::string unit;
    Rounds rounds;
    std::function<double()> measure;
    bool applies = true; // to this worker's subject
};

// The case lacks an input.
struct Skipped : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// The case does not fit the device: a finding about the subject, not a fault.
struct OutOfMemory : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Each family defines these two. The cases are listed without a GPU, in the order to run them.
std::vector<Case> family_cases(std::string_view subject);
void start_family(std::string_view subject);

// Adds the row CASE.PART, in the unit of the case being measured.
void report_part(std::string_view part, double value);

// Something that the reader of the figures should know.
void report_note(std::string_view text);

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

template <class Work> Seconds time_of(const Work &work) {
    const auto start = Clock::now();
    work();
    return Clock::now() - start;
}

} // namespace bench

#endif
