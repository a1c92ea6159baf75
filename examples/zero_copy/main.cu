// "I already own the host buffer. Can kernels use it where it is?"
//
// Register it, at any address and of any length. Registrations are counted, so a routine can
// register its argument without asking whether its caller has.
#include <cairn.h>

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

namespace {

void expect(bool holds, const char *otherwise) {
    if (!holds) {
        fprintf(stderr, "zero_copy: %s\n", otherwise);
        exit(EXIT_FAILURE);
    }
}

void ok(cairn_status status) {
    if (status != CAIRN_OK) {
        expect(false, cairn_last_error());
    }
}

void ok(cudaError_t error) {
    expect(error == cudaSuccess, cudaGetErrorString(error));
}

// Each access crosses the bus, so this suits data that a kernel touches once.
__global__ void scale(int *values, size_t count, int factor) {
    const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < count) {
        values[i] *= factor;
    }
}

void scale_in_place(int *values, size_t count, int factor) {
    ok(cairn_register(values, count * sizeof(int)));
    void *on_device = nullptr;
    ok(cairn_get_device_pointer(&on_device, values));

    constexpr unsigned threads = 256;
    const auto blocks = static_cast<unsigned>((count + threads - 1) / threads);
    scale<<<blocks, threads>>>(static_cast<int *>(on_device), count, factor);
    ok(cudaGetLastError());
    ok(cudaStreamSynchronize(nullptr));
    ok(cairn_unregister(values, count * sizeof(int)));
}

} // namespace

int main() {
    constexpr int count = 1'000'003;
    constexpr int split = 333'333;
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), 0);

    // This call pins the buffer and unpins it.
    scale_in_place(values.data(), count, 2);

    // Pinned once here, its parts cost the routine only a count.
    ok(cairn_register(values.data(), count * sizeof(int)));
    scale_in_place(values.data(), split, 3);
    scale_in_place(&values[split], count - split, 5);
    ok(cairn_unregister(values.data(), count * sizeof(int)));

    for (int i = 0; i < count; i++) {
        expect(values[i] == i * (i < split ? 6 : 10), "the GPU's result is wrong");
    }
    printf("Kernels changed %d values in the program's own vector, and nothing was copied.\n",
           count);
    return EXIT_SUCCESS;
}
