// Turns the errors of cairn and of the CUDA runtime into the harness's exceptions.
#ifndef CAIRN_BENCH_HARNESS_CHECKS_HPP
#define CAIRN_BENCH_HARNESS_CHECKS_HPP

#include "worker.hpp"

#include <cairn.h>
#include <cuda_runtime_api.h>

namespace bench {

[[noreturn]] inline void fail(const char *why, bool is_out_of_memory) {
    if (is_out_of_memory) {
        throw OutOfMemory(why);
    }
    throw std::runtime_error(why);
}

inline void check(cairn_status status) {
    if (status != CAIRN_OK) {
        fail(cairn_last_error(), status == CAIRN_OUT_OF_MEMORY);
    }
}

inline void check(cudaError_t error) {
    if (error != cudaSuccess) {
        cudaGetLastError(); // or a later call would report it again
        fail(cudaGetErrorString(error), error == cudaErrorMemoryAllocation);
    }
}

} // namespace bench

#endif
