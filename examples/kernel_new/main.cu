// "Each thread needs an array whose length only it knows. `new int[n]` in my kernel is slow, and
// gives NULL unless I guess the size of the heap before the program starts."
//
// With cairn the kernels stay as they are. Include one header, and make one call.
#include <cairn/override.h>

#include <cstdio>
#include <cstdlib>

namespace {

constexpr int threads = 256;
constexpr int row_count = 1024 * threads;

__device__ int *rows[row_count];
__device__ int right_rows;

__device__ int length_of(int row) {
    return 1 + row * 37 % 500;
}

__global__ void make_rows() {
    const auto row = static_cast<int>(blockIdx.x * threads + threadIdx.x);
    int *values = new int[length_of(row)];
    for (int i = 0; values && i < length_of(row); i++) {
        values[i] = row + i;
    }
    rows[row] = values;
}

// Blocks outlive their kernel, and any thread may delete them.
__global__ void check_and_delete_rows() {
    const auto row = row_count - 1 - static_cast<int>(blockIdx.x * threads + threadIdx.x);
    const int *values = rows[row];
    bool is_right = values != nullptr;
    for (int i = 0; is_right && i < length_of(row); i++) {
        is_right = values[i] == row + i;
    }
    atomicAdd(&right_rows, is_right ? 1 : 0);
    delete[] values;
}

int fail(const char *why) {
    fprintf(stderr, "kernel_new: %s\n", why);
    return EXIT_FAILURE;
}

} // namespace

int main() {
    cairn_heap heap{};
    if (cairn_override_start(&heap) != CAIRN_OK) {
        return fail(*cairn_last_error() ? cairn_last_error()
                                        : cudaGetErrorString(cudaGetLastError()));
    }

    make_rows<<<row_count / threads, threads>>>();
    check_and_delete_rows<<<row_count / threads, threads>>>();
    int right = 0;
    cudaMemcpyFromSymbol(&right, right_rows, sizeof right);
    if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
        return fail(cudaGetErrorString(error));
    }

    cairn_heap_stats stats{};
    if (cairn_heap_status(heap) != CAIRN_OK || cairn_heap_get_stats(heap, &stats) != CAIRN_OK) {
        return fail(cairn_last_error());
    }
    if (right != row_count || stats.live_blocks != 0) {
        return fail("every row should hold its own values, and then be deleted");
    }
    printf("%d arrays from new were right. The heap grew to %zu MiB with no size given.\n", right,
           stats.held_bytes >> 20);
    return EXIT_SUCCESS;
}
