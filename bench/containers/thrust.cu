// Growth from the host, by thrust::device_vector.
#include "kernels.hpp"

// From CUDA 13 on, only nvcc finds Thrust by itself, and a linter does not.
#if __has_include(<thrust/device_vector.h>)
#include <thrust/device_vector.h>

namespace bench::containers {

double thrust_resize_time(size_t size, size_t step) {
    thrust::device_vector<int> vector;
    const double seconds = seconds_of([&] {
        for (size_t bytes = step; bytes <= size; bytes += step) {
            vector.resize(bytes / sizeof(int));
        }
        finish_kernels();
    });
    require(vector.size() == size / step * step / sizeof(int) &&
            read_one(thrust::raw_pointer_cast(vector.data()) + vector.size() - 1) == 0);
    return 1e3 * seconds;
}

} // namespace bench::containers

#endif
