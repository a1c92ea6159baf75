#include "pool/measure.hpp"

#include "harness/gpu.hpp"
#include "pool/subject.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <span>
#include <thread>

namespace bench {
namespace {

using Streams = std::span<const CUstream>;

// How far free memory can move as the driver's own tables come and go.
constexpr size_t driver_noise = 16 * MiB;

// The blocks of one plan in progress.
class Replay {
  public:
    Replay(const Plan &plan, Streams plan_streams)
        : blocks(plan.block_count), streams(plan_streams) {}

    void take(const Step &step) {
        Block &block = blocks[step.block];
        if (step.action == Action::allocate) {
            block = {subject::allocate(step.size, streams[step.stream]), step.size};
            return;
        }
        if (step.action == Action::deallocate) {
            subject::deallocate(block.ptr, block.size, streams[step.stream]);
        } else {
            subject::hand_off(block.ptr, block.size, streams[step.stream]);
        }
        block.ptr = nullptr;
    }

    void take_all(const std::vector<Step> &steps) {
        for (const Step &step : steps) {
            take(step);
        }
    }

    // After a wait for the device any stream will do. Address order spares a subject with a sorted
    // free list a quadratic cost.
    void free_the_rest() {
        gpu::synchronize();
        std::erase_if(blocks, [](const Block &block) { return block.ptr == nullptr; });
        std::ranges::sort(blocks, {}, &Block::ptr);
        for (const Block &block : blocks) {
            subject::deallocate(block.ptr, block.size, streams.front());
        }
    }

  private:
    struct Block {
        void *ptr;
        size_t size;
    };
    std::vector<Block> blocks;
    Streams streams;
};

// Exactly `count` streams exist afterwards, so that a case never pays for those of an earlier one.
Streams use_streams(size_t count) {
    static std::vector<CUstream> streams;
    for (; streams.size() > count; streams.pop_back()) {
        DRIVER(cuStreamDestroy)(streams.back());
    }
    while (streams.size() < count) {
        streams.push_back(gpu::create_stream());
    }
    return streams;
}

// Memory that a subject kept would flatter its next figures, so it is pointed out.
void empty_the_pool(size_t free_before) {
    gpu::synchronize();
    subject::reset();
    if (const size_t free_now = gpu::free_bytes(); free_now + driver_noise < free_before) {
        report_note(std::to_string((free_before - free_now) / MiB) + " MiB were not given back");
    }
}

// Returns measure(replay, free bytes before the first step).
template <class Measure> auto with_replay(const Plan &plan, const Measure &measure) {
    static constexpr CUstream legacy_stream = nullptr;
    const Streams created = use_streams(plan.stream_count);
    Replay replay(plan, plan.on_legacy_stream ? Streams(&legacy_stream, 1) : created);
    const size_t free_before = gpu::free_bytes();
    const auto result = measure(replay, free_before);
    replay.free_the_rest();
    empty_the_pool(free_before);
    return result;
}

// Threads spin here: waking from a sleep can take as long as a fast subject's whole run.
class StartingLine {
  public:
    explicit StartingLine(size_t threads) : missing(threads) {}

    void arrive() {
        missing--;
    }

    void wait() const {
        while (missing != 0) {
            std::this_thread::yield();
        }
    }

  private:
    std::atomic<size_t> missing;
};

struct ThreadRun {
    Replay replay;
    Clock::time_point start;
    Clock::time_point end;
};

ThreadRun run_thread(const Plan &plan, Streams stream, StartingLine &line) {
    ThreadRun run{Replay(plan, stream), {}, {}};
    const auto wait_for_stream = [&] { DRIVER(cuStreamSynchronize)(stream.front()); };
    try {
        gpu::attach_thread();
        run.replay.take_all(plan.warm_up);
        wait_for_stream();
    } catch (...) {
        line.arrive(); // or the others would wait for ever
        throw;
    }
    line.arrive();
    line.wait();
    run.start = Clock::now();
    run.replay.take_all(plan.timed);
    wait_for_stream();
    run.end = Clock::now();
    return run;
}

} // namespace

Seconds time_per_unit(const Plan &plan) {
    return with_replay(plan, [&](Replay &replay, size_t /*free_before*/) {
        replay.take_all(plan.warm_up);
        gpu::synchronize();
        const Seconds time = time_of([&] {
            replay.take_all(plan.timed);
            gpu::synchronize();
        });
        return time / plan.timed_units;
    });
}

double units_per_second(const std::vector<Plan> &plans) {
    const Streams streams = use_streams(plans.size());
    const size_t free_before = gpu::free_bytes();
    StartingLine line(plans.size());
    std::vector<std::future<ThreadRun>> threads;
    size_t units = 0;
    for (size_t i = 0; i < plans.size(); i++) {
        threads.push_back(std::async(std::launch::async, [&, i] {
            return run_thread(plans[i], streams.subspan(i, 1), line);
        }));
        units += plans[i].timed_units;
    }

    std::vector<ThreadRun> runs;
    runs.reserve(threads.size());
    for (auto &thread : threads) {
        runs.push_back(thread.get());
    }
    auto start = Clock::time_point::max();
    auto end = Clock::time_point::min();
    for (ThreadRun &run : runs) {
        start = std::min(start, run.start);
        end = std::max(end, run.end);
        run.replay.free_the_rest();
    }
    empty_the_pool(free_before);
    return static_cast<double>(units) / Seconds(end - start).count();
}

// Asking the driver after every step would take seconds. But memory comes only from system calls
// that last tens of microseconds, so a quick step took none. The regular readings are for a subject
// that grows on a thread of its own.
double held_over_live(const Plan &plan) {
    constexpr auto too_quick_to_grow = std::chrono::microseconds(5);
    constexpr size_t steps_between_readings = 512;
    const size_t held = with_replay(plan, [&](Replay &replay, size_t free_before) {
        size_t least_free = free_before;
        size_t taken = 0;
        for (const auto *steps : {&plan.warm_up, &plan.timed}) {
            for (const Step &step : *steps) {
                const Seconds time = time_of([&] { replay.take(step); });
                if (++taken % steps_between_readings == 0 || time > too_quick_to_grow) {
                    least_free = std::min(least_free, gpu::free_bytes());
                }
            }
        }
        gpu::synchronize();
        return free_before - std::min(least_free, gpu::free_bytes());
    });
    const size_t live = peak_live_bytes(plan);
    if (held == 0 || held + driver_noise < live) {
        throw std::runtime_error("less was held than was live: the pool did not start empty, or "
                                 "another program is using the device");
    }
    return static_cast<double>(held) / static_cast<double>(live);
}

bool finishes(const Plan &plan) {
    return with_replay(plan, [&](Replay &replay, size_t /*free_before*/) {
        try {
            replay.take_all(plan.warm_up);
            replay.take_all(plan.timed);
            return true;
        } catch (const OutOfMemory &) {
            return false;
        }
    });
}

} // namespace bench
