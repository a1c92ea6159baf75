// Each of the host's calls at a tiny, an odd and a huge size. The figure is the mean time of a
// call, until its work has run. Its parts are the first call at that size, the 99.9th percentile
// (under 1,000 calls, the slowest), and the time for each call when 16 threads make them at once.
#include "calls/operations.hpp"
#include "calls/plain.hpp"
#include "harness/gpu.hpp"

#include <algorithm>
#include <deque>
#include <future>
#include <latch>

namespace bench {
namespace {

using namespace calls;

constexpr size_t threads = 16;
constexpr size_t huge = (256 * MiB) + 4;

// The desks of the size in hand are kept, since making them takes longer than most cases. Size 0
// has none.
std::deque<Desk> &desks_for(size_t size) {
    static std::deque<Desk> desks;
    if (desks.empty() || desks.front().size != size) {
        std::ranges::for_each(desks, clear_away);
        desks.clear();
        while (size > 0 && desks.size() < (size == huge ? 1 : threads)) {
            furnish(desks.emplace_back(), size);
        }
    }
    return desks;
}

// Waits now and then, or calls that only queue work could queue minutes of it.
std::vector<double> repeat(Call call, Desk &desk) {
    std::vector<double> times;
    const auto end = Clock::now() + Seconds(0.02);
    while (times.size() < 3 || (times.size() < 20'000 && Clock::now() < end)) {
        times.push_back(1e6 * time_of([&] { call(desk); }).count());
        if (desk.size == huge || times.size() % 256 == 0) {
            check(cudaStreamSynchronize(desk.stream));
        }
    }
    check(cudaStreamSynchronize(desk.stream));
    return times;
}

double time_together(Call call, std::deque<Desk> &desks) {
    std::latch ready(static_cast<ptrdiff_t>(desks.size()) + 1);
    std::vector<std::future<size_t>> counts;
    counts.reserve(desks.size());
    for (Desk &desk : desks) {
        counts.push_back(std::async(std::launch::async, [&] {
            gpu::attach_thread();
            ready.arrive_and_wait();
            return repeat(call, desk).size();
        }));
    }
    size_t total = 0;
    ready.arrive_and_wait();
    const Seconds time = time_of([&] {
        for (auto &count : counts) {
            total += count.get();
        }
    });
    return 1e6 * time.count() / static_cast<double>(total);
}

double measure(const Operation &operation, bool by_cairn, size_t size) {
    const Call call = by_cairn ? operation.by_cairn : operation.by_cuda;
    std::deque<Desk> &desks = desks_for(size);
    gpu::synchronize();
    const Seconds first = time_of([&] { call(desks.front()); });
    std::vector<double> times;
    gpu::synchronize();
    const Seconds time = time_of([&] { times = repeat(call, desks.front()); });
    if (operation.to != Place::none) {
        check_result(call, by_cairn, desks.front(), operation.from, operation.to);
    }
    std::ranges::sort(times);
    report_part("first", 1e6 * first.count());
    report_part("tail", times[times.size() * 999 / 1000]);
    if (desks.size() > 1) {
        report_part("threads", time_together(call, desks));
    }
    return 1e6 * time.count() / static_cast<double>(times.size());
}

} // namespace

std::vector<Case> family_cases(std::string_view subject) {
    const bool by_cairn = subject == "cairn";
    std::vector<Case> cases;
    const auto add = [&](const std::string &name, const std::function<double()> &how) {
        cases.push_back({"calls." + name, "us", once, how});
    };
    for (const auto &[label, size] : {std::pair{".huge", huge}, {".odd", 300'007}, {".tiny", 8}}) {
        // Trims come last, or they would leave the others a colder start.
        for (const auto group : {allocations, copies, containers, wrappers, questions, trims}) {
            for (const Operation &operation : group()) {
                if ((operation.has_size || size == 8) && (by_cairn || operation.by_cuda)) {
                    add(operation.name + std::string(label),
                        [=, bytes = size] { return measure(operation, by_cairn, bytes); });
                }
            }
        }
    }
    const auto add_crowd = [&](const std::string &name, const std::function<double()> &how) {
        add(name, [=] {
            desks_for(0);
            return how();
        });
    };
    for (const size_t count : {200, 2000}) {
        const std::string number = std::to_string(count);
        add_crowd("vectors." + number, [=] { return time_vectors(by_cairn, count, 0); });
        add_crowd("vectors.small_size." + number,
                  [=] { return time_vectors(by_cairn, count, MiB); });
        add_crowd("heaps." + std::to_string(count / 10),
                  [=] { return time_heaps(by_cairn, count / 10); });
    }
    add_crowd("nearly_full.3GiB", [=] { return time_when_nearly_full(by_cairn, 3 * GiB); });
    add_crowd("nearly_full", [=] { return time_when_nearly_full(by_cairn, 2 * GiB); });
    return cases;
}

// As the peer is best used: by default its pool empties itself at every wait.
void start_family(std::string_view /*subject*/) {
    uint64_t all = UINT64_MAX;
    check(cudaMemPoolSetAttribute(plain_default_pool(), cudaMemPoolAttrReleaseThreshold, &all));
}

} // namespace bench
