// Containers on a GPU.
#ifndef CAIRN_TESTS_CONTAINER_KERNELS_H
#define CAIRN_TESTS_CONTAINER_KERNELS_H

#include "../../heap/kernels/fixture.h"

using word = unsigned long long;

inline cairn_vector new_vector(size_t element_size, size_t limit = 0) {
    cairn_container_options options{};
    options.limit = limit;
    cairn_vector vector = nullptr;
    OK(cairn_vector_create(&vector, element_size, CAIRN_CURRENT_DEVICE, &options));
    return vector;
}

inline cairn_vector_view view_of(cairn_vector vector, cudaStream_t stream = nullptr) {
    cairn_vector_view view{};
    OK(cairn_vector_get_view(vector, &view, stream));
    return view;
}

inline cairn_container_stats stats_of(cairn_vector vector) {
    cairn_container_stats stats{};
    OK(cairn_vector_get_stats(vector, &stats, CAIRN_ANY_STREAM));
    return stats;
}

inline void end_vector(cairn_vector vector) {
    OK(cairn_vector_check(vector, CAIRN_ANY_STREAM));
    OK(cairn_vector_destroy(vector, nullptr));
}

template <typename T> T read_one(const T *on_device) {
    T value{};
    CUDA(cudaMemcpy(&value, on_device, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

inline cudaStream_t new_stream() {
    cudaStream_t stream = nullptr;
    CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

// Adds a thread's own counts to what kernels saw.
inline __device__ void report(findings *found, word operations, word nulls) {
    atomicAdd(&found->operations, operations);
    atomicAdd(&found->nulls, nulls);
}

#endif
