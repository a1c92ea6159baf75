// What the measurements with kernels share.
#ifndef CAIRN_BENCH_CONTAINERS_KERNELS_HPP
#define CAIRN_BENCH_CONTAINERS_KERNELS_HPP

#include "../heap/runtime.hpp"
#include "measure.hpp"

#include <cairn/device.h>

namespace bench::containers {

using heap::check;
using heap::finish_kernels;
using heap::raise_clocks;
using heap::zeroed_array;

using Word = unsigned long long;

constexpr unsigned block_threads = 256;
constexpr unsigned full_grid = 4096;
constexpr size_t grid_threads = size_t{full_grid} * block_threads;

inline __device__ size_t thread_number() {
    return size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

inline __device__ unsigned scramble(Word value) {
    value *= 0x9e3779b97f4a7c15U;
    return static_cast<unsigned>((value ^ value >> 32) * 0xbf58476d1ce4e5b9U >> 32);
}

// Adds every thread's `own` to `total`.
inline __device__ void add_up(Word *total, Word own) {
    for (int distance = 16; distance > 0; distance /= 2) {
        own += __shfl_down_sync(~0U, own, distance);
    }
    if (threadIdx.x % 32 == 0) {
        atomicAdd(total, own);
    }
}

template <class T> T read_one(const T *on_device) {
    T value{};
    check(cudaMemcpy(&value, on_device, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

// So that loading it is not timed, nor its memory counted.
template <class Kernel> void load(Kernel *kernel) {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel));
}

} // namespace bench::containers

#endif
