// The wrapper keeps the shape in which anyone would first write it: allocate, upload, launch,
// download, free. It keeps no buffers between calls, and needs none.
#include "wrapper.h"

#include <cairn/device.h>

namespace {

constexpr unsigned threads = 256;

cairn_once table_once;

// Its kernels are on the default stream, so one at a time counts here.
__device__ unsigned finished_blocks;

__global__ void add(int *out, const int *in, const int *table, size_t count) {
    const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < count) {
        out[i] = in[i] + table[i];
    }
}

__global__ void add_and_tell(int *out, const int *in, const int *table, size_t count,
                             cairn_flag done) {
    const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < count) {
        out[i] = in[i] + table[i];
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        cairn_flag_arrive(done, 1, &finished_blocks, gridDim.x);
    }
}

unsigned blocks_for(size_t count) {
    return static_cast<unsigned>((count + threads - 1) / threads);
}

const char *error_of(cairn_status status) {
    return status == CAIRN_OK ? nullptr : cairn_last_error();
}

const char *error_of(cudaError_t error) {
    return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}

// Only the first call on each device uploads it.
const int *table_on_device(const int *table, size_t count) {
    const void *on_device = nullptr;
    cairn_once_get(&table_once, &on_device, table, count * sizeof(int), nullptr);
    return static_cast<const int *>(on_device);
}

// Ints on the device, for the length of a scope and for work on the thread's own stream.
class device_ints {
  public:
    explicit device_ints(size_t count) {
        cairn_alloc(&block, count * sizeof(int), cudaStreamPerThread);
    }
    ~device_ints() {
        cairn_free(block, cudaStreamPerThread);
    }
    device_ints(const device_ints &) = delete;
    device_ints &operator=(const device_ints &) = delete;

    int *data() const {
        return static_cast<int *>(block);
    }

  private:
    void *block = nullptr;
};

} // namespace

const char *add_table(int *out, const int *in, const int *table, size_t count) {
    if (count == 0) {
        return nullptr;
    }
    const int *device_table = table_on_device(table, count);
    const device_ints device_in(count);
    const device_ints device_out(count);
    if (!device_table || !device_in.data() || !device_out.data()) {
        return cairn_last_error();
    }
    if (cairn_copy_async(device_in.data(), in, count * sizeof(int), cudaStreamPerThread) !=
        CAIRN_OK) {
        return cairn_last_error();
    }
    add<<<blocks_for(count), threads, 0, cudaStreamPerThread>>>(device_out.data(), device_in.data(),
                                                                device_table, count);
    if (const char *error = error_of(cudaGetLastError())) {
        return error;
    }
    return error_of(cairn_copy(out, device_out.data(), count * sizeof(int), cudaStreamPerThread));
}

const char *add_table_zero_copy(int *out, const int *in, const int *table, size_t count,
                                cairn_flag done) {
    if (count == 0) {
        return nullptr;
    }
    const int *device_table = table_on_device(table, count);
    if (!device_table) {
        return cairn_last_error();
    }
    add_and_tell<<<blocks_for(count), threads>>>(out, in, device_table, count, done);
    if (const char *error = error_of(cudaGetLastError())) {
        return error;
    }
    return error_of(cairn_flag_wait(done, nullptr, CAIRN_NO_TIME_LIMIT, nullptr));
}

const char *forget_table(void) {
    return error_of(cairn_once_release(&table_once));
}
