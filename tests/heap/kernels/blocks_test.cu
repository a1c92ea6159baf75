// Blocks are ordinary device memory, for any translation unit, copy or size.
#include "fixture.h"

#include <cstdio>
#include <ctime>
#include <numeric>
#include <unistd.h>
#include <vector>

namespace {

__device__ cairn_heap heap_in_a_variable;

__global__ void free_from_this_unit_kernel(void **blocks, unsigned count) {
    for (unsigned i = thread_number(); i < count; i += thread_count()) {
        cairn_heap_free(heap_in_a_variable, blocks[i]);
    }
}

// On a GPU the classes and slots come from a division in floating point.
__global__ void every_size_kernel(cairn_heap heap, findings *found) {
    const unsigned size = thread_number() + 1;
    auto *block = static_cast<char *>(cairn_heap_alloc(heap, size));
    if (note_answer(found, block)) {
        const size_t room = cairn_heap_block_size(heap, block);
        expect(found, room >= size && room <= 2 * size + 16);
        expect(found, cairn_heap_block_size(heap, block + 8) == 0);
        write_tag(block, room, scramble(size));
        expect(found, has_tag(block, room, scramble(size)));
        cairn_heap_free(heap, block);
    }
}

void every_small_size_fits() {
    start_test();
    const cairn_heap heap = new_heap();
    every_size_kernel<<<64 * kib / block_threads, block_threads>>>(heap, device_findings());
    check_all_went_well(heap);
    end_heap(heap);
}

// The batch's kernels are in another translation unit.
void another_unit_frees_blocks_and_bad_frees_are_counted() {
    start_test();
    const cairn_heap heap = new_heap();
    CUDA(cudaMemcpyToSymbol(heap_in_a_variable, &heap, sizeof heap));
    constexpr unsigned count = 1000;
    uint64_t bad_frees = 0;
    for (const size_t size : {size_t{48}, 256 * kib}) {
        const batch all = new_batch(heap, count, size);
        allocate(all);
        verify(all);
        CHECK_EQ(collect_findings().nulls, 0);

        // In each warp, lanes free the same block at once, beside one with a foreign pointer.
        std::vector<void *> blocks(count);
        std::vector<void *> repeated;
        CUDA(cudaMemcpy(blocks.data(), all.blocks, count * sizeof(void *), cudaMemcpyDefault));
        for (void *block : blocks) {
            repeated.insert(repeated.end(), {block, block, all.found, block});
        }
        auto **pointers = zeroed_on_device<void *>(repeated.size());
        CUDA(cudaMemcpy(pointers, repeated.data(), repeated.size() * sizeof(void *),
                        cudaMemcpyDefault));
        free_from_this_unit_kernel<<<16, block_threads>>>(pointers, 4 * count);
        collect_findings();
        bad_frees += repeated.size() - count;
        CHECK_EQ(heap_stats(heap).bad_frees, bad_frees);
        CHECK_EQ(heap_stats(heap).live_blocks, 0);
    }
    CHECK_EQ(cairn_heap_status(heap), CAIRN_BAD_ARGUMENT);
    end_heap(heap);
}

__global__ void expect_words_kernel(const char *bytes, size_t size, unsigned word,
                                    findings *found) {
    for (size_t i = size_t{thread_number()} * 16; i < size; i += size_t{thread_count()} * 16) {
        expect(found, has_tag(bytes + i, 16, word));
    }
}

void a_block_of_several_gibibytes_can_be_filled_and_copied() {
    start_test();
    const cairn_heap heap = new_heap();
    batch one = new_batch(heap, 1, 5 * gib + 16);
    one.tags_ends_only = true;
    allocate(one);
    check_all_went_well(heap);
    char *block = nullptr;
    CUDA(cudaMemcpy(&block, one.blocks, sizeof block, cudaMemcpyDeviceToHost));
    CUDA(cudaMemset(block + 16, 0x5a, one.size - 32));
    expect_words_kernel<<<full_grid, block_threads>>>(block + 16, one.size - 32, 0x5a5a5a5a,
                                                      device_findings());

    // Across the end of the heap's first mapping, and across 4 GiB.
    constexpr size_t bytes = 64 * mib;
    std::vector<unsigned> sent(bytes / sizeof(unsigned));
    std::vector<unsigned> received(sent.size());
    std::iota(sent.begin(), sent.end(), 1U);
    char *high = block + 4 * gib - bytes / 2;
    CUDA(cudaMemcpy(block + 16, sent.data(), bytes, cudaMemcpyHostToDevice));
    CUDA(cudaMemcpy(high, block + 16, bytes, cudaMemcpyDeviceToDevice));
    CUDA(cudaMemcpy(received.data(), high, bytes, cudaMemcpyDefault));
    CHECK(sent == received);

    verify(one);
    release(one);
    check_all_went_well(heap);
    OK(cairn_heap_trim(heap));
    CHECK_LE(heap_stats(heap).held_bytes, 32 * mib);
    end_heap(heap);
}

// The whole process is counted, so the driver's own threads are too.
void an_idle_service_does_not_spin() {
    start_test();
    const cairn_heap heap = new_heap();
    usleep(500000);
    const std::clock_t used_before = std::clock();
    const double start = seconds_now();
    sleep(1);
    const double used = static_cast<double>(std::clock() - used_before) / CLOCKS_PER_SEC;
    const double percent = 100 * used / (seconds_now() - start);
    std::printf("      an idle process with a growing heap uses %.2f%% of a core\n", percent);
    CHECK_LE(percent, 25);
    end_heap(heap);
}

} // namespace

RUN_TESTS(TEST(every_small_size_fits), TEST(another_unit_frees_blocks_and_bad_frees_are_counted),
          TEST(a_block_of_several_gibibytes_can_be_filled_and_copied),
          TEST(an_idle_service_does_not_spin))
