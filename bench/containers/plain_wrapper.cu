#include "plain_wrapper.h"

namespace {

__global__ void add(int *out, const int *in, const int *table, size_t count) {
    const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < count) {
        out[i] = in[i] + table[i];
    }
}

} // namespace

const char *plain_add_table(int *out, const int *in, const int *table, size_t count) {
    constexpr unsigned threads = 256;
    const size_t bytes = count * sizeof(int);
    int *device_in = nullptr;
    int *device_out = nullptr;
    int *device_table = nullptr;
    cudaMalloc(&device_in, bytes);
    cudaMalloc(&device_out, bytes);
    cudaMalloc(&device_table, bytes);
    cudaMemcpy(device_table, table, bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(device_in, in, bytes, cudaMemcpyHostToDevice);
    add<<<static_cast<unsigned>((count + threads - 1) / threads), threads>>>(device_out, device_in,
                                                                             device_table, count);
    cudaMemcpy(out, device_out, bytes, cudaMemcpyDeviceToHost);
    cudaFree(device_in);
    cudaFree(device_out);
    cudaFree(device_table);
    const cudaError_t error = cudaGetLastError();
    return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}
