// The wrapper as anyone would first write it: allocate, upload, launch, download, free.
// Only cudaMalloc and cudaFree are replaced. It keeps no buffers between calls, and needs none.
#include "filter.h"

#include <cairn.h>

namespace {

__global__ void convolve(float *out, const float *in, size_t count, const float *taps,
                         size_t tap_count) {
    const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < count) {
        float sum = 0;
        for (size_t k = 0; k < tap_count && k <= i; k++) {
            sum += taps[k] * in[i - k];
        }
        out[i] = sum;
    }
}

// Floats on the device, for the length of a scope and for work on the default stream.
class device_floats {
  public:
    explicit device_floats(size_t count) : bytes(count * sizeof(float)) {
        status = cairn_alloc(&block, bytes, nullptr);
    }
    ~device_floats() {
        cairn_free(block, nullptr);
    }
    device_floats(const device_floats &) = delete;
    device_floats &operator=(const device_floats &) = delete;

    bool is_allocated() const {
        return status == CAIRN_OK;
    }
    float *data() const {
        return static_cast<float *>(block);
    }
    cudaError_t upload(const float *from) const {
        return cudaMemcpy(block, from, bytes, cudaMemcpyHostToDevice);
    }
    cudaError_t download(float *to) const {
        return cudaMemcpy(to, block, bytes, cudaMemcpyDeviceToHost);
    }

  private:
    void *block = nullptr;
    size_t bytes;
    cairn_status status;
};

} // namespace

const char *filter(float *out, const float *in, size_t count, const float *taps, size_t tap_count) {
    if (count == 0) {
        return nullptr;
    }
    const device_floats device_out(count);
    const device_floats device_in(count);
    const device_floats device_taps(tap_count);
    if (!device_out.is_allocated() || !device_in.is_allocated() || !device_taps.is_allocated()) {
        return cairn_last_error();
    }

    cudaError_t error = device_in.upload(in);
    if (error == cudaSuccess) {
        error = device_taps.upload(taps);
    }
    if (error == cudaSuccess) {
        constexpr unsigned threads = 256;
        const auto blocks = static_cast<unsigned>((count + threads - 1) / threads);
        convolve<<<blocks, threads>>>(device_out.data(), device_in.data(), count,
                                      device_taps.data(), tap_count);
        error = cudaGetLastError();
    }
    if (error == cudaSuccess) {
        error = device_out.download(out);
    }
    return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}
