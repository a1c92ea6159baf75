// Turns the CUDA runtime's errors into the harness's exceptions.
#ifndef CAIRN_BENCH_POOL_SUBJECTS_RUNTIME_CHECK_HPP
#define CAIRN_BENCH_POOL_SUBJECTS_RUNTIME_CHECK_HPP

#include "harness/worker.hpp"

#include <cuda_runtime_api.h>

namespace bench::subject {

inline void check(cudaError_t error) {
    if (error == cudaSuccess) [[likely]] {
        return;
    }
    cudaGetLastError(); // or a later call would report it again
    if (error == cudaErrorMemoryAllocation) {
        throw OutOfMemory(cudaGetErrorString(error));
    }
    throw std::runtime_error(cudaGetErrorString(error));
}

} // namespace bench::subject

#endif
