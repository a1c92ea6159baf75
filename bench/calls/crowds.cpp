// Many things at once, and little room.
#include "calls/operations.hpp"
#include "calls/plain.hpp"
#include "harness/gpu.hpp"

#include <cmath>
#include <random>

namespace bench::calls {
namespace {

template <class Thing, class Make, class Destroy>
double time_each(size_t count, const Make &make, const Destroy &destroy) {
    check(cairn_trim());
    std::vector<Thing> things(count);
    const Seconds time = time_of([&] {
        for (Thing &thing : things) {
            make(thing);
        }
        for (const Thing &thing : things) {
            destroy(thing);
        }
        gpu::synchronize();
    });
    return 1e6 * time.count() / static_cast<double>(count);
}

double time_plain_blocks(size_t count, size_t size, size_t cleared) {
    return time_each<void *>(
        count,
        [=](void *&block) {
            check(cudaMalloc(&block, size));
            check(cudaMemsetAsync(block, 0, cleared));
        },
        [](void *block) { check(cudaFree(block)); });
}

} // namespace

double time_vectors(bool by_cairn, size_t count, size_t small_size) {
    if (!by_cairn) {
        return time_plain_blocks(count, MiB, MiB);
    }
    cairn_container_options options{};
    options.small_size = small_size;
    return time_each<cairn_vector>(
        count,
        [&](cairn_vector &vector) {
            check(cairn_vector_create(&vector, 1, 0, &options));
            check(cairn_vector_resize(vector, MiB, nullptr));
        },
        [](cairn_vector vector) { check(cairn_vector_destroy(vector, nullptr)); });
}

double time_heaps(bool by_cairn, size_t count) {
    if (!by_cairn) {
        return time_plain_blocks(count, 32 * MiB, 8);
    }
    return time_each<cairn_heap>(
        count, [](cairn_heap &heap) { check(cairn_heap_create(&heap, 0, nullptr)); },
        [](cairn_heap heap) { check(cairn_heap_destroy(heap)); });
}

double time_when_nearly_full(bool by_cairn, size_t left) {
    constexpr int replacements = 5000;
    check(cudaMemPoolTrimTo(plain_default_pool(), 0));
    check(cairn_trim());
    void *ballast = nullptr;
    check(cudaMalloc(&ballast, gpu::free_bytes() - left));

    std::vector<void *> blocks(700);
    std::minstd_rand random(static_cast<unsigned>(blocks.size()));
    std::uniform_real_distribution<double> exponent(10, 24);
    const auto allocate = [&](void **block) {
        const auto size = static_cast<size_t>(std::exp2(exponent(random)));
        by_cairn ? check(cairn_alloc(block, size, nullptr))
                 : check(cudaMallocAsync(block, size, nullptr));
    };
    const auto release = [&](void *block) {
        by_cairn ? check(cairn_free(block, nullptr)) : check(cudaFreeAsync(block, nullptr));
    };
    for (void *&block : blocks) {
        allocate(&block);
    }
    const auto replace_many = [&] {
        for (int i = 0; i < replacements; i++) {
            void *&block = blocks[random() % blocks.size()];
            release(block);
            allocate(&block);
        }
        gpu::synchronize();
    };
    // cairn's pool is still growing in the first round, which is the figure.
    const Seconds time = time_of(replace_many);
    replace_many();
    report_part("settled", 1e6 * time_of(replace_many).count() / replacements);
    for (void *block : blocks) {
        release(block);
    }
    check(cudaFree(ballast));
    return 1e6 * time.count() / replacements;
}

} // namespace bench::calls
