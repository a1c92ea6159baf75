// Device arrays and the timing of kernels, on the CUDA runtime.
#ifndef CAIRN_BENCH_HEAP_RUNTIME_HPP
#define CAIRN_BENCH_HEAP_RUNTIME_HPP

#include <cstddef>
#include <memory>
#include <stdexcept>

namespace bench::heap {

inline void check(cudaError_t error) {
    if (error != cudaSuccess) {
        throw std::runtime_error(cudaGetErrorString(error));
    }
}

inline void finish_kernels() {
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
}

template <class T> using DeviceArray = std::unique_ptr<T, cudaError_t (*)(void *)>;

template <class T> DeviceArray<T> zeroed_array(size_t count) {
    void *memory = nullptr;
    check(cudaMalloc(&memory, count * sizeof(T)));
    DeviceArray<T> array(static_cast<T *>(memory), cudaFree);
    check(cudaMemset(memory, 0, count * sizeof(T)));
    return array;
}

using Event = std::unique_ptr<CUevent_st, cudaError_t (*)(cudaEvent_t)>;

inline Event make_event() {
    cudaEvent_t event = nullptr;
    check(cudaEventCreate(&event));
    return {event, cudaEventDestroy};
}

static __global__ void spin(long long cycles) {
    const long long start = clock64();
    while (clock64() - start < cycles) {
    }
}

// The spin holds the stream until both events and the kernel are queued, so the host is not timed.
template <class Launch> double microseconds_of(const Launch &launch) {
    const Event start = make_event();
    const Event end = make_event();
    spin<<<1, 1>>>(200'000);
    check(cudaEventRecord(start.get()));
    launch();
    check(cudaEventRecord(end.get()));
    finish_kernels();
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()));
    return 1e3 * milliseconds;
}

// Keeps every multiprocessor busy for about 20 ms.
inline void raise_clocks() {
    int multiprocessors = 0;
    check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    microseconds_of([=] { spin<<<multiprocessors, 256>>>(40'000'000); });
}

} // namespace bench::heap

#endif
