// Thrust: growth from the host by its device_vector, and sorting with either policy.
#include "kernels.hpp"

#include <cairn/thrust.hpp>
#include <thrust/sort.h>

#include <algorithm>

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

namespace {

__global__ void shuffle(unsigned *keys, size_t count) {
    for (size_t i = thread_number(); i < count; i += grid_threads) {
        keys[i] = scramble(i);
    }
}

} // namespace

// Each sort has keys of its own, so that none finds them sorted. They are one large allocation,
// beside which the driver keeps no page for small ones.
double sort_time(Policy policy, size_t count) {
    const size_t sorts = std::clamp<size_t>(20'000'000 / count, 4, 100);
    const auto keys = zeroed_array<unsigned>(std::max<size_t>(sorts * count, 1 << 20));
    shuffle<<<full_grid, block_threads>>>(keys.get(), sorts * count);
    const auto sort = [&](size_t turn) {
        const thrust::device_ptr<unsigned> first(keys.get() + turn * count);
        if (policy == Policy::cairns) {
            thrust::sort(cairn::par(), first, first + static_cast<ptrdiff_t>(count));
        } else {
            thrust::sort(first, first + static_cast<ptrdiff_t>(count));
        }
    };
    sort(0);
    const double seconds = seconds_of([&] {
        for (size_t turn = 1; turn < sorts; turn++) {
            sort(turn);
        }
        finish_kernels();
    });
    std::vector<unsigned> last(count);
    cairn::copy(last, cairn::span<unsigned>(keys.get() + (sorts - 1) * count, count));
    require(std::is_sorted(last.begin(), last.end()) && last.front() != last.back());
    return 1e6 * seconds / static_cast<double>(sorts - 1);
}

} // namespace bench::containers
