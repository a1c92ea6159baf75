#include "measure.hpp"

#include "kernels.hpp"
#include "runtime.hpp"
#include "subjects.hpp"

#include <algorithm>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

namespace bench::heap {
namespace {

// ---- Checks ----

// Throws on a misaligned or damaged block. NULLs are for the caller to judge.
Tally take_tally() {
    finish_kernels();
    Tally counts{};
    const Tally zeros{};
    check(cudaMemcpyFromSymbol(&counts, tally, sizeof counts));
    check(cudaMemcpyToSymbol(tally, &zeros, sizeof zeros));
    if (counts.misaligned != 0 || counts.damaged != 0) {
        throw std::runtime_error(std::to_string(counts.misaligned) + " blocks were misaligned; " +
                                 std::to_string(counts.damaged) + " threads saw damage");
    }
    return counts;
}

void expect_no_nulls(const Tally &counts) {
    if (counts.nulls != 0) {
        throw std::runtime_error(std::to_string(counts.nulls) + " requests gave NULL");
    }
}

uint32_t grid_of(const Blocks &blocks, uint32_t threads_each = 1) {
    return grid_for(uint64_t{blocks.end - blocks.begin} * threads_each);
}

Tally count(const Blocks &blocks) {
    count_each<<<grid_of(blocks), block_threads>>>(blocks);
    return take_tally();
}

void tag(const Blocks &blocks, Pass pass) {
    tag_each<<<grid_of(blocks, warp_lanes), block_threads>>>(blocks, pass);
    take_tally();
}

void verify(const Blocks &blocks) {
    tag(blocks, Pass::write);
    tag(blocks, Pass::compare);
}

// ---- Timed rounds ----

template <uint32_t spacing = 1, class Heap> void allocate_all(Heap heap, const Blocks &blocks) {
    allocate_each<Heap, spacing><<<grid_of(blocks, spacing), block_threads>>>(heap, blocks);
}

template <uint32_t spacing = 1, class Heap> void release_all(Heap heap, const Blocks &blocks) {
    release_each<Heap, spacing><<<grid_of(blocks, spacing), block_threads>>>(heap, blocks);
}

// The first round and nine more; fewer, but at least one more, if they take over a second.
template <class Round> void run_rounds(const Round &round) {
    raise_clocks();
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    for (uint32_t number = 0; number <= 9; number++) {
        round(number);
        if (number > 0 && std::chrono::steady_clock::now() > deadline) {
            return;
        }
    }
}

constexpr uint32_t verifying_seed = 99;

Timing summarize(std::vector<double> times) {
    std::sort(times.begin() + 1, times.end());
    return {times.front(), times[1 + (times.size() - 1) / 2]};
}

DeviceArray<uint32_t> random_order(uint32_t length) {
    std::vector<uint32_t> order(length);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), std::mt19937(length));
    auto array = zeroed_array<uint32_t>(length);
    check(cudaMemcpy(array.get(), order.data(), length * sizeof(uint32_t), cudaMemcpyHostToDevice));
    return array;
}

template <uint32_t spacing, class Heap> PairTiming run_pairs(Heap heap, const Pairs &pairs) {
    const auto pointers = zeroed_array<void *>(pairs.blocks);
    const auto shuffled = zeroed_array<void *>(pairs.blocks);
    const auto order = random_order(pairs.is_shuffled ? pairs.blocks : 1);
    Blocks blocks{pointers.get(), 0, pairs.blocks, pairs.sizes};
    const Blocks to_free{pairs.is_shuffled ? shuffled.get() : pointers.get(), 0, pairs.blocks, {}};
    allocate_all<spacing>(heap, {});
    release_all<spacing>(heap, {});

    std::vector<double> allocating;
    std::vector<double> releasing;
    run_rounds([&](uint32_t number) {
        blocks.sizes.seed = number;
        allocating.push_back(microseconds_of([&] { allocate_all<spacing>(heap, blocks); }));
        expect_no_nulls(count(blocks));
        if (pairs.is_shuffled) {
            permute<<<grid_of(to_free), block_threads>>>(to_free, blocks.pointers, order.get());
        }
        releasing.push_back(microseconds_of([&] { release_all<spacing>(heap, to_free); }));
    });

    blocks.sizes.seed = verifying_seed;
    allocate_all<spacing>(heap, blocks);
    expect_no_nulls(count(blocks));
    verify(blocks);
    release_all<spacing>(heap, blocks);
    finish_kernels();
    return {summarize(allocating), summarize(releasing)};
}

template <bool verifies, class Heap> void churn_all(Heap heap, const Churn &churn) {
    churn_each<Heap, verifies><<<grid_for(churn.threads), block_threads>>>(heap, churn);
}

template <class Heap> Timing run_churn(Heap heap, Churn churn) {
    churn_all<false>(heap, {});
    std::vector<double> times;
    run_rounds([&](uint32_t number) {
        churn.sizes.seed = number;
        times.push_back(microseconds_of([&] { churn_all<false>(heap, churn); }));
        expect_no_nulls(take_tally());
    });
    churn.sizes.seed = verifying_seed;
    churn_all<true>(heap, churn);
    expect_no_nulls(take_tally());
    return summarize(times);
}

template <class Work> auto on_fresh_heap(const cairn_heap_options &options, const Work &work) {
    const FreshHeap heap(options);
    const auto result = work(heap.get());
    heap.expect_empty();
    return result;
}

template <class Work> auto on_subject(const Subject &subject, const Work &work) {
    return subject.is_builtin ? work(Builtin{}) : on_fresh_heap(subject.options, work);
}

// ---- Full heaps ----

cairn_heap_options fixed(size_t bytes) {
    cairn_heap_options options{};
    options.size = bytes;
    options.limit = bytes;
    return options;
}

// The blocks that a fixed heap gives, in batches, until most of a batch is NULL.
class Filling {
  public:
    Filling(Cairn owner, size_t heap_bytes, Sizes sizes, size_t live_bytes = 0)
        : heap(owner), pointers(zeroed_array<void *>(heap_bytes / least_mean_size)),
          blocks{pointers.get(), 0, 0, sizes} {
        const uint32_t batch_length = sizes.smallest + sizes.choices < 128 ? 65'536 : 8192;
        for (Tally counts{}; counts.nulls <= batch_length / 2; blocks.end += batch_length) {
            const Blocks batch{blocks.pointers, blocks.end, blocks.end + batch_length, sizes};
            if (batch.end > heap_bytes / least_mean_size) {
                throw std::runtime_error("the heap never became full");
            }
            allocate_all(heap, batch);
            counts = count(batch);
            live_bytes += counts.bytes;
            reached.at_end = static_cast<double>(live_bytes) / static_cast<double>(heap_bytes);
            if (counts.nulls != 0 && reached.at_first_null == 0) {
                reached.at_first_null = reached.at_end;
            }
        }
        if (live_bytes == 0) {
            throw std::runtime_error("the heap gave nothing");
        }
        verify(blocks);
    }

    Shares shares() const {
        return reached;
    }

    // Gives the bytes that stay live.
    size_t thin_out(uint32_t tenths_freed) const {
        release_some<<<grid_of(blocks), block_threads>>>(heap, blocks, tenths_freed);
        return count(blocks).bytes;
    }

    // Whatever the heap did since, the blocks that stayed live must be as they were.
    void check_and_release() const {
        tag(blocks, Pass::compare);
        release_all(heap, blocks);
        finish_kernels();
    }

  private:
    static constexpr size_t least_mean_size = 32;

    Cairn heap;
    DeviceArray<void *> pointers;
    Blocks blocks;
    Shares reached{};
};

template <class Heap> Registers registers_of() {
    cudaFuncAttributes allocating{};
    cudaFuncAttributes releasing{};
    check(cudaFuncGetAttributes(&allocating, allocate_each<Heap>));
    check(cudaFuncGetAttributes(&releasing, release_each<Heap>));
    return {allocating.numRegs, releasing.numRegs};
}

} // namespace

void size_builtin_heap(size_t bytes) {
    check(cudaDeviceSetLimit(cudaLimitMallocHeapSize, bytes));
}

PairTiming time_pairs(const Subject &subject, const Pairs &pairs) {
    return on_subject(subject, [&](auto heap) {
        return pairs.has_one_lane ? run_pairs<warp_lanes>(heap, pairs) : run_pairs<1>(heap, pairs);
    });
}

Timing time_churn(const Subject &subject, const Churn &churn) {
    return on_subject(subject, [&](auto heap) { return run_churn(heap, churn); });
}

Timing time_crowded_churn(size_t heap_bytes, const Churn &churn) {
    return on_fresh_heap(fixed(heap_bytes), [&](Cairn heap) {
        const Filling crowd(heap, heap_bytes, churn.sizes);
        crowd.thin_out(1);
        const Timing timing = run_churn(heap, churn);
        crowd.check_and_release();
        return timing;
    });
}

double time_growth(uint32_t block_count, Sizes sizes, std::chrono::milliseconds idle) {
    const auto pointers = zeroed_array<void *>(block_count);
    const Blocks blocks{pointers.get(), 0, block_count, sizes};
    allocate_all(Cairn{}, {});
    raise_clocks();
    return on_fresh_heap({}, [&](Cairn heap) {
        if (idle.count() > 0) {
            std::this_thread::sleep_for(idle);
            raise_clocks();
        }
        const double time = microseconds_of([&] { allocate_all(heap, blocks); });
        expect_no_nulls(count(blocks));
        verify(blocks);
        release_all(heap, blocks);
        finish_kernels();
        return time;
    });
}

Shares fill_fresh(size_t heap_bytes, Sizes sizes) {
    return on_fresh_heap(fixed(heap_bytes), [&](Cairn heap) {
        const Filling filling(heap, heap_bytes, sizes);
        filling.check_and_release();
        return filling.shares();
    });
}

Shares fill_again(size_t heap_bytes, Sizes before, uint32_t tenths_freed, Sizes after) {
    return on_fresh_heap(fixed(heap_bytes), [&](Cairn heap) {
        const Filling first(heap, heap_bytes, before);
        const Filling second(heap, heap_bytes, after, first.thin_out(tenths_freed));
        first.check_and_release();
        second.check_and_release();
        return second.shares();
    });
}

Registers registers_with_calls() {
    return registers_of<Cairn>();
}

Registers registers_without_calls() {
    return registers_of<NoHeap>();
}

} // namespace bench::heap
