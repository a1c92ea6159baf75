#include "fixture.h"

#include <chrono>
#include <unistd.h>

namespace {

findings *process_findings;

__device__ char *last_16_bytes(const batch &all, void *block) {
    return static_cast<char *>(block) + all.size - 16;
}

__global__ void allocate_kernel(batch all) {
    for (size_t i = thread_number(); i < all.count; i += thread_count()) {
        void *block = cairn_heap_alloc(all.heap, all.size);
        all.blocks[i] = block;
        if (note_answer(all.found, block)) {
            write_tag(block, all.tags_ends_only ? 16 : all.size, static_cast<unsigned>(i + 1));
            write_tag(last_16_bytes(all, block), 16, static_cast<unsigned>(i + 1));
        }
    }
}

__global__ void verify_kernel(batch all) {
    for (size_t i = thread_number(); i < all.count; i += thread_count()) {
        void *block = all.blocks[i];
        const auto tag = static_cast<unsigned>(i + 1);
        expect(all.found, !block || (has_tag(block, all.tags_ends_only ? 16 : all.size, tag) &&
                                     has_tag(last_16_bytes(all, block), 16, tag)));
    }
}

// From the other end, so that a thread frees what others allocated.
__global__ void release_kernel(batch all) {
    for (size_t i = thread_number(); i < all.count; i += thread_count()) {
        cairn_heap_free(all.heap, all.blocks[all.count - 1 - i]);
    }
}

void launch(void (*kernel)(batch), const batch &all) {
    kernel<<<all.grid, block_threads, 0, all.stream>>>(all);
    CUDA(cudaGetLastError());
}

} // namespace

void start_test(unsigned seconds) {
    alarm(seconds);
    process_findings = zeroed_on_device<findings>(1);
}

double seconds_now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
}

void *zeroed_device_bytes(size_t size) {
    void *bytes = nullptr;
    CUDA(cudaMalloc(&bytes, size));
    CUDA(cudaMemset(bytes, 0, size));
    CUDA(cudaDeviceSynchronize());
    return bytes;
}

findings *device_findings() {
    return process_findings;
}

findings collect_findings() {
    findings found{};
    CUDA(cudaGetLastError());
    CUDA(cudaDeviceSynchronize());
    CUDA(cudaMemcpy(&found, process_findings, sizeof found, cudaMemcpyDeviceToHost));
    CUDA(cudaMemset(process_findings, 0, sizeof found));
    CUDA(cudaDeviceSynchronize());
    CHECK_EQ(found.bad_blocks, 0);
    return found;
}

cairn_heap new_heap(size_t size, size_t limit) {
    cairn_heap_options options{};
    options.size = size;
    options.limit = limit;
    cairn_heap heap{};
    OK(cairn_heap_create(&heap, CAIRN_CURRENT_DEVICE, &options));
    return heap;
}

cairn_heap_stats heap_stats(cairn_heap heap) {
    cairn_heap_stats stats{};
    OK(cairn_heap_get_stats(heap, &stats));
    return stats;
}

void end_heap(cairn_heap heap) {
    OK(cairn_heap_check(heap));
    const cairn_heap_stats stats = heap_stats(heap);
    CHECK_EQ(stats.live_blocks, 0);
    CHECK_EQ(stats.live_bytes, 0);
    OK(cairn_heap_destroy(heap));
}

findings check_all_went_well(cairn_heap heap) {
    const findings found = collect_findings();
    OK(cairn_heap_status(heap));
    CHECK_EQ(found.nulls, 0);
    return found;
}

batch new_batch(cairn_heap heap, size_t count, size_t size) {
    for (const auto kernel : {allocate_kernel, verify_kernel, release_kernel}) {
        cudaFuncAttributes attributes{};
        CUDA(cudaFuncGetAttributes(&attributes, kernel));
    }
    return {heap,  count,     size,   zeroed_on_device<void *>(count), process_findings,
            false, full_grid, nullptr};
}

void allocate(const batch &all) {
    launch(allocate_kernel, all);
}

void verify(const batch &all) {
    launch(verify_kernel, all);
}

void release(const batch &all) {
    launch(release_kernel, all);
}
