#include "host/copies.hpp"

#include "harness/gpu.hpp"
#include "host/pattern.hpp"

#include <algorithm>
#include <cstring>
#include <future>
#include <thread>

namespace bench {
namespace {

double speed_of(size_t bytes, Seconds time) {
    return static_cast<double>(bytes) / time.count() / 1e9;
}

template <class Work> double repeated_speed(size_t bytes, const Work &work) {
    const size_t repeats = std::clamp<size_t>(16 * MiB / bytes, 1, 200);
    const Seconds time = time_of([&] {
        for (size_t i = 0; i < repeats; i++) {
            work();
        }
    });
    return speed_of(bytes * repeats, time);
}

Seconds median_of(std::vector<Seconds> times) {
    std::ranges::sort(times);
    return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
}

constexpr size_t row_count = 100'000;
constexpr size_t row_bytes = 2664;
constexpr size_t all_rows_bytes = row_count * row_bytes;

Rows separate_rows() {
    static std::vector<void *> rows;
    while (rows.size() < row_count) {
        if (!rows.emplace_back(std::malloc(row_bytes))) {
            throw std::bad_alloc();
        }
    }
    return rows;
}

} // namespace

Seconds time_of_copy(const Calls &calls, const Shape &shape, Seconds idle) {
    const Transfer transfer(shape);
    std::this_thread::sleep_for(idle);
    const Seconds time = time_of([&] { calls.copy(transfer.whole()); });
    transfer.verify();
    return time;
}

double speed_after_idling(const Calls &calls, const Shape &shape, Seconds idle) {
    return speed_of(bytes_of(shape.extent), time_of_copy(calls, shape, idle));
}

double copy_speed(const Calls &calls, const Shape &shape) {
    const Transfer transfer(shape);
    const double speed =
        repeated_speed(bytes_of(shape.extent), [&] { calls.copy(transfer.whole()); });
    transfer.verify();
    return speed;
}

double rotated_speed(const Calls &calls, const Shape &shape, size_t size) {
    const Transfer transfer(shape);
    const size_t total = bytes_of(shape.extent);
    const Seconds time = time_of([&] {
        for (size_t i = 0; i < total / size; i++) {
            calls.copy(transfer.part(i, size));
        }
    });
    transfer.verify();
    return speed_of(total, time);
}

double threaded_speed(const Calls &calls, const Shape &shape, size_t size, size_t threads) {
    static std::vector<CUstream> streams;
    while (streams.size() < threads) {
        streams.push_back(gpu::create_stream());
    }
    const Transfer transfer(shape);
    const size_t total = bytes_of(shape.extent);
    const auto copy_share = [&](size_t thread) {
        gpu::attach_thread();
        for (size_t i = thread; i < total / size; i += threads) {
            Copy copy = transfer.part(i, size);
            copy.stream = streams[thread];
            calls.copy(copy);
        }
    };
    const Seconds time = time_of([&] {
        std::vector<std::future<void>> shares;
        while (shares.size() < threads) {
            shares.push_back(std::async(std::launch::async, copy_share, shares.size()));
        }
        for (auto &share : shares) {
            share.get();
        }
    });
    transfer.verify();
    return speed_of(total, time);
}

double rows_up_speed(const Calls &calls) {
    const Rows rows = separate_rows();
    for (size_t i = 0; i < row_count; i++) {
        pattern::write(rows[i], row_bytes, i * row_bytes);
    }
    // The rows stand in for the source of this transfer.
    const Transfer transfer(
        {.from = {Kind::device}, .to = {Kind::device}, .extent = {all_rows_bytes}});
    const Seconds time =
        time_of([&] { calls.upload_rows(transfer.whole().to.start, rows, row_bytes); });
    transfer.verify();
    return speed_of(all_rows_bytes, time);
}

double rows_down_speed(const Calls &calls) {
    const Rows rows = separate_rows();
    for (void *row : rows) {
        std::memset(row, 0, row_bytes);
    }
    const Memory source = allocate(Kind::device, all_rows_bytes);
    pattern::write_on_device(source.get(), all_rows_bytes);
    gpu::synchronize();
    const Seconds time = time_of([&] { calls.download_rows(rows, source.get(), row_bytes); });
    for (size_t i = 0; i < row_count; i++) {
        pattern::expect(rows[i], row_bytes, i * row_bytes);
    }
    return speed_of(all_rows_bytes, time);
}

double fill_speed(const Calls &calls, Kind kind, size_t size) {
    constexpr int byte = 0x5a;
    const Memory memory = borrow(kind, size);
    cuda_calls.fill(memory.get(), 0, size);
    const double speed = repeated_speed(size, [&] { calls.fill(memory.get(), byte, size); });

    const Memory result = borrow(Kind::pageable, size);
    cuda_calls.copy({.to = {Kind::pageable, result.get(), size, 1},
                     .from = {kind, memory.get(), size, 1},
                     .extent = {size}});
    if (*result != std::byte{byte} || std::memcmp(result.get(), result.get() + 1, size - 1) != 0) {
        throw std::runtime_error("the fill left other bytes");
    }
    return speed;
}

// A turn is a burst of copies, most of which find the caches as their own subject left them.
double time_over_cuda(const Shape &shape) {
    constexpr size_t least_turns = 5;
    constexpr Seconds least_time{0.05};
    const size_t burst = std::clamp<size_t>(64 * MiB / bytes_of(shape.extent), 1, 16);

    const Transfer transfer(shape);
    const auto take_turn = [&](const Calls &calls, std::vector<Seconds> &times) {
        for (size_t i = 0; i < burst; i++) {
            times.push_back(time_of([&] { calls.copy(transfer.whole()); }));
        }
    };
    std::vector<Seconds> ours;
    std::vector<Seconds> theirs;
    const auto start = Clock::now();
    for (size_t turn = 0; turn < least_turns || Clock::now() - start < least_time; turn++) {
        take_turn(cuda_calls, theirs);
        take_turn(cairn_calls, ours);
    }

    transfer.clear_destination(); // or the runtime's work would pass for ours
    cairn_calls.copy(transfer.whole());
    transfer.verify();
    return median_of(ours) / median_of(theirs);
}

} // namespace bench
