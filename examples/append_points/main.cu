// "I have a million points on the GPU, and each kernel adds a few. I cannot know how many, and I
// cannot afford to copy them all each time."
//
// With cairn the kernel pushes, and the vector grows where it lies.
#include <cairn/device.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

struct point {
    float x;
    float y;
    int pass; // in which it was added
};

constexpr size_t first_count = 1'000'000;
constexpr int passes = 200;
constexpr unsigned threads = 256;

__host__ __device__ bool splits(size_t index, int pass) {
    return (index + static_cast<size_t>(pass) * 7) % 997 == 0;
}

// Some of the first million points each give rise to a new one.
__global__ void split(cairn_vector_view points, int pass) {
    const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < first_count && splits(i, pass)) {
        const point parent = *static_cast<const point *>(cairn_vector_at(points, i));
        const point child{parent.x, parent.y + 1, pass};
        cairn_vector_push(points, &child);
    }
}

void check(cairn_status status) {
    if (status != CAIRN_OK) {
        fprintf(stderr, "append_points: %s\n", cairn_last_error());
        exit(EXIT_FAILURE);
    }
}

// Passes come in order. Within one, the points come in any.
bool are_right(const std::vector<point> &all) {
    size_t next = first_count;
    for (int pass = 1; pass <= passes; pass++) {
        std::vector<bool> is_due(first_count);
        size_t due = 0;
        for (size_t i = 0; i < first_count; i++) {
            is_due[i] = splits(i, pass);
            due += is_due[i] ? 1 : 0;
        }
        for (; due > 0; due--, next++) {
            const auto parent = next < all.size() ? static_cast<size_t>(all[next].x) : first_count;
            if (parent >= first_count || !is_due[parent] || all[next].y != 1 ||
                all[next].pass != pass) {
                return false;
            }
            is_due[parent] = false;
        }
    }
    return next == all.size();
}

} // namespace

int main() {
    std::vector<point> on_host(first_count);
    for (size_t i = 0; i < first_count; i++) {
        on_host[i] = {static_cast<float>(i), 0, 0};
    }

    cairn_vector points = nullptr;
    check(cairn_vector_create(&points, sizeof(point), CAIRN_CURRENT_DEVICE, nullptr));
    check(cairn_vector_append(points, on_host.data(), on_host.size(), nullptr));
    cairn_vector_span before{};
    check(cairn_vector_get_span(points, &before, nullptr));

    for (int pass = 1; pass <= passes; pass++) {
        cairn_vector_view view{};
        check(cairn_vector_get_view(points, &view, nullptr));
        split<<<(first_count + threads - 1) / threads, threads>>>(view, pass);
    }

    cairn_vector_span after{};
    check(cairn_vector_get_span(points, &after, nullptr)); // waits, and reports refused pushes
    on_host.resize(after.size);
    check(cairn_vector_read(points, on_host.data(), 0, after.size, nullptr));
    check(cairn_vector_destroy(points, nullptr));
    if (after.data != before.data || !are_right(on_host)) {
        fprintf(stderr, "append_points: the points are wrong, or have moved\n");
        return EXIT_FAILURE;
    }
    printf("%d kernels added %zu points to %zu, and none was copied.\n", passes,
           after.size - first_count, first_count);
    return EXIT_SUCCESS;
}
