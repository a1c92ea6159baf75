// "My class holds std::vectors, and a kernel needs them."
//
// Give the vectors cairn's managed allocator, and the kernel spans of them. For a result whose size
// only the kernel knows, give it a vector that it can grow.
#include <cairn/cairn.hpp>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace {

struct Particles {
    cairn::managed_vector<float> position;
    cairn::managed_vector<float> velocity;
};

// What a kernel takes. Like iterators, it lasts until a vector reallocates.
struct ParticlesView {
    cairn::span<float> position;
    cairn::span<const float> velocity;
};

__global__ void advance(ParticlesView particles, float wall, cairn::vector_view<size_t> escaped) {
    const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < particles.position.size()) {
        particles.position[i] += particles.velocity[i];
        if (particles.position[i] > wall) {
            escaped.push_back(i);
        }
    }
}

bool run() {
    constexpr size_t count = 1'000'000;
    constexpr float wall = 1000;
    Particles particles;
    for (size_t i = 0; i < count; i++) {
        particles.position.push_back(static_cast<float>(i % 1000));
        particles.velocity.push_back(static_cast<float>(i % 7));
    }

    cairn::vector<size_t> escaped;
    const ParticlesView view{particles.position, particles.velocity};
    advance<<<(count + 255) / 256, 256>>>(view, wall, escaped.view());
    std::vector<size_t> found = escaped.to_host(); // waits for the kernel
    std::sort(found.begin(), found.end());

    std::vector<size_t> expected;
    bool have_moved = true;
    for (size_t i = 0; i < count; i++) {
        have_moved &= particles.position[i] == static_cast<float>(i % 1000 + i % 7);
        if (particles.position[i] > wall) {
            expected.push_back(i);
        }
    }
    printf("moved %zu particles, of which %zu escaped\n", count, found.size());
    return have_moved && found == expected;
}

} // namespace

int main() {
    try {
        if (run()) {
            return EXIT_SUCCESS;
        }
        fputs("std_vector: the result is wrong\n", stderr);
    } catch (const std::exception &failure) {
        fprintf(stderr, "std_vector: %s\n", failure.what());
    }
    return EXIT_FAILURE;
}
