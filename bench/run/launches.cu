#include "launches.hpp"

#include "../containers/measure.hpp"

namespace bench {
namespace {

__global__ void do_nothing() {}

} // namespace

double launch_time(int count) {
    return 1e3 * containers::seconds_of([=] {
               for (int i = 0; i < count; i++) {
                   do_nothing<<<1, 1>>>();
               }
               containers::require(cudaDeviceSynchronize() == cudaSuccess);
           });
}

double odd_sizes_time(int count) {
    static size_t size = size_t{16} << 20;
    const double seconds = containers::seconds_of([=] {
        for (int i = 0; i < count; i++) {
            void *block = nullptr;
            containers::require(cudaMalloc(&block, size += 256) == cudaSuccess);
            do_nothing<<<1, 1>>>();
            containers::require(cudaFree(block) == cudaSuccess);
        }
    });
    return 1e6 * seconds / count;
}

} // namespace bench
