// The kernels that are timed, and those that check what the timed ones were given.
#ifndef CAIRN_BENCH_HEAP_KERNELS_HPP
#define CAIRN_BENCH_HEAP_KERNELS_HPP

#include "measure.hpp"

namespace bench::heap {

constexpr uint32_t block_threads = 256;
constexpr uint32_t warp_lanes = 32;

// At least one, so that a launch with nothing to do still loads its kernel.
inline uint32_t grid_for(uint64_t threads) {
    return threads == 0 ? 1 : static_cast<uint32_t>((threads - 1) / block_threads + 1);
}

struct Tally {
    unsigned long long nulls;
    unsigned long long misaligned;
    unsigned long long damaged;
    unsigned long long bytes;
};

static __device__ Tally tally;

// Block `i` was asked for with the size size_of(sizes, i). Kernels take those from `begin` to
// `end`.
struct Blocks {
    void **pointers;
    uint32_t begin;
    uint32_t end;
    Sizes sizes;
};

// The finalizer of MurmurHash3.
__device__ inline uint32_t scramble(uint32_t value) {
    value = (value ^ (value >> 16)) * 0x85ebca6bU;
    value = (value ^ (value >> 13)) * 0xc2b2ae35U;
    return value ^ (value >> 16);
}

__device__ inline uint32_t size_of(const Sizes &sizes, uint32_t index) {
    const uint32_t choice = __umulhi(scramble(index + sizes.seed * 0x9e3779b9U), sizes.choices);
    return sizes.doubles ? sizes.smallest << choice : sizes.smallest + choice;
}

__device__ inline uint32_t thread_number() {
    return blockIdx.x * block_threads + threadIdx.x;
}

// One thread in every `spacing` has a block. For the others this is past the end.
template <uint32_t spacing = 1> __device__ uint32_t own_index(const Blocks &blocks) {
    return thread_number() % spacing == 0 ? blocks.begin + thread_number() / spacing : blocks.end;
}

// Counts a NULL or a misaligned block.
__device__ inline bool is_usable(const void *block) {
    const bool is_aligned = reinterpret_cast<uintptr_t>(block) % 16 == 0;
    if (!block || !is_aligned) {
        atomicAdd(block ? &tally.misaligned : &tally.nulls, 1ULL);
    }
    return block && is_aligned;
}

enum class Pass { write, compare };

// Covers every byte of a block, when it is called for each `lane` below `lanes`.
__device__ inline void apply_tag(Pass pass, void *block, uint32_t size, uint32_t tag, uint32_t lane,
                                 uint32_t lanes) {
    bool is_damaged = false;
    const auto apply = [&](auto *at, auto value) {
        if (pass == Pass::write) {
            *at = value;
        } else {
            is_damaged |= *at != value;
        }
    };
    for (uint32_t word = lane; word < size / 4; word += lanes) {
        apply(static_cast<volatile uint32_t *>(block) + word, tag);
    }
    for (uint32_t byte = size / 4 * 4 + lane; byte < size; byte += lanes) {
        apply(static_cast<volatile uint8_t *>(block) + byte, static_cast<uint8_t>(tag));
    }
    if (is_damaged) {
        atomicAdd(&tally.damaged, 1ULL);
    }
}

template <class Heap, uint32_t spacing = 1>
__global__ void allocate_each(Heap heap, Blocks blocks) {
    const uint32_t i = own_index<spacing>(blocks);
    if (i < blocks.end) {
        blocks.pointers[i] = heap.allocate(size_of(blocks.sizes, i));
    }
}

template <class Heap, uint32_t spacing = 1> __global__ void release_each(Heap heap, Blocks blocks) {
    const uint32_t i = own_index<spacing>(blocks);
    if (i < blocks.end && blocks.pointers[i]) {
        heap.release(blocks.pointers[i]);
    }
}

template <class Heap> __global__ void release_some(Heap heap, Blocks blocks, uint32_t tenths) {
    const uint32_t i = own_index(blocks);
    if (i < blocks.end && scramble(~i) % 10 < tenths) {
        heap.release(blocks.pointers[i]);
        blocks.pointers[i] = nullptr;
    }
}

template <class Heap, bool verifies> __global__ void churn_each(Heap heap, Churn churn) {
    if (thread_number() >= churn.threads) {
        return;
    }
#pragma unroll 1
    for (uint32_t turn = 0; turn < churn.turns; turn++) {
        const uint32_t id = turn * churn.threads + thread_number();
        const uint32_t size = size_of(churn.sizes, id);
        void *block = heap.allocate(size);
        if (!is_usable(block)) {
            continue;
        }
        *static_cast<volatile uint32_t *>(block) = id;
        if constexpr (verifies) {
            apply_tag(Pass::write, block, size, id, 0, 1);
            __threadfence();
            apply_tag(Pass::compare, block, size, id, 0, 1);
        }
        heap.release(block);
    }
}

static __global__ void count_each(Blocks blocks) {
    const uint32_t i = own_index(blocks);
    if (i < blocks.end && is_usable(blocks.pointers[i])) {
        atomicAdd(&tally.bytes, static_cast<unsigned long long>(size_of(blocks.sizes, i)));
    }
}

// A warp for each block.
static __global__ void tag_each(Blocks blocks, Pass pass) {
    const uint32_t i = blocks.begin + thread_number() / warp_lanes;
    if (i < blocks.end && blocks.pointers[i]) {
        // From where the pointer is kept, so that blocks of different arrays differ too.
        const auto place = reinterpret_cast<uintptr_t>(&blocks.pointers[i]) / sizeof(void *);
        apply_tag(pass, blocks.pointers[i], size_of(blocks.sizes, i),
                  scramble(static_cast<uint32_t>(place)), threadIdx.x % warp_lanes, warp_lanes);
    }
}

static __global__ void permute(Blocks to, void *const *from, const uint32_t *order) {
    const uint32_t i = own_index(to);
    if (i < to.end) {
        to.pointers[i] = from[order[i]];
    }
}

} // namespace bench::heap

#endif
