// Heaps on a GPU: checks of the host's side, and blocks whose bytes follow from a tag.
#ifndef CAIRN_TESTS_HEAP_FIXTURE_H
#define CAIRN_TESTS_HEAP_FIXTURE_H

#include "check.h"

#include <cairn/device.h>

#define CUDA(call) CHECK_EQ(call, 0)
#define OK(call)                                                                                   \
    ((call) == CAIRN_OK ? (void)0                                                                  \
                        : fail_test(__FILE__, __LINE__, "%s: %s", #call, cairn_last_error()))

constexpr size_t kib = size_t{1} << 10;
constexpr size_t mib = size_t{1} << 20;
constexpr size_t gib = size_t{1} << 30;
constexpr unsigned block_threads = 256;
constexpr unsigned full_grid = 1024;

// What kernels saw. In device memory.
struct findings {
    unsigned long long operations;
    unsigned long long nulls;
    unsigned long long bad_blocks; // misaligned, too small, or with bytes that are not their own
};

// Starts the runtime. The process is ended if it is still there after that many seconds.
void start_test(unsigned seconds = 30);
double seconds_now();

void *zeroed_device_bytes(size_t size);

template <typename T> T *zeroed_on_device(size_t count) {
    return static_cast<T *>(zeroed_device_bytes(count * sizeof(T)));
}

findings *device_findings();

// Waits for the device, fails if a block was bad, and starts the counts afresh.
findings collect_findings();

cairn_heap new_heap(size_t size = 0, size_t limit = 0);
cairn_heap_stats heap_stats(cairn_heap heap);

// Nothing is live and the records are sound; destroys it.
void end_heap(cairn_heap heap);

// Waits for the device. No request failed, in the kernels' eyes or in the heap's.
findings check_all_went_well(cairn_heap heap);

inline __device__ unsigned thread_number() {
    const unsigned within = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    return blockIdx.x * blockDim.x * blockDim.y * blockDim.z + within;
}

inline __device__ unsigned thread_count() {
    return gridDim.x * blockDim.x * blockDim.y * blockDim.z;
}

inline __device__ unsigned scramble(uint64_t value) {
    value *= 0x9e3779b97f4a7c15U;
    return static_cast<unsigned>((value ^ value >> 32) * 0xbf58476d1ce4e5b9U >> 32);
}

inline __device__ unsigned draw(uint64_t &seed) {
    return scramble(++seed);
}

// From `least` up, with each of the doublings equally likely.
inline __device__ unsigned draw_size(uint64_t &seed, unsigned least, unsigned doublings) {
    const unsigned base = least << draw(seed) % doublings;
    return base + draw(seed) % base;
}

inline __device__ void write_tag(void *block, size_t size, unsigned tag) {
    for (size_t i = 0; i < size / 16; i++) {
        static_cast<uint4 *>(block)[i] = uint4{tag, tag, tag, tag};
    }
    for (size_t i = size / 16 * 16; i < size; i++) {
        static_cast<unsigned char *>(block)[i] = static_cast<unsigned char>(tag >> i % 4 * 8);
    }
}

// Volatile, since the compiler or the multiprocessor's cache could hide another's writes.
inline __device__ uint4 read_16_bytes(const uint4 *at) {
    uint4 words{};
    asm volatile("ld.volatile.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "l"(at)
                 : "memory");
    return words;
}

inline __device__ bool has_tag(const void *block, size_t size, unsigned tag) {
    unsigned differences = 0;
    for (size_t i = 0; i < size / 16; i++) {
        const uint4 words = read_16_bytes(static_cast<const uint4 *>(block) + i);
        differences |= (words.x ^ tag) | (words.y ^ tag) | (words.z ^ tag) | (words.w ^ tag);
    }
    for (size_t i = size / 16 * 16; i < size; i++) {
        const unsigned byte = static_cast<const volatile unsigned char *>(block)[i];
        differences |= byte ^ (tag >> i % 4 * 8 & 0xff);
    }
    return differences == 0;
}

inline __device__ void expect(findings *found, bool block_is_good) {
    if (!block_is_good) {
        atomicAdd(&found->bad_blocks, 1ULL);
    }
}

// True if there is a block.
inline __device__ bool note_answer(findings *found, const void *block, size_t alignment = 16) {
    if (!block) {
        atomicAdd(&found->nulls, 1ULL);
    }
    expect(found, reinterpret_cast<uintptr_t>(block) % alignment == 0);
    return block != nullptr;
}

// Blocks of one size, a multiple of 16, that one kernel makes and others check and free.
struct batch {
    cairn_heap heap;
    size_t count;
    size_t size;
    void **blocks;
    findings *found;
    bool tags_ends_only;
    unsigned grid;
    cudaStream_t stream;
};

// Its kernels are loaded, so that launching them waits for nothing.
batch new_batch(cairn_heap heap, size_t count, size_t size);
void allocate(const batch &all);
void verify(const batch &all);
void release(const batch &all);

#endif
