// Grows a default heap to 1 GiB and checks the blocks, in the way that the argument names.
// It stays in one process, so that NVIDIA's tools follow it.
#include "fixture.h"

#include <cstdio>
#include <cstring>

namespace {

void check_whole(const batch &all) {
    check_all_went_well(all.heap);
    CHECK_EQ(heap_stats(all.heap).live_bytes, gib);
}

void plainly(batch all) {
    allocate(all);
    verify(all);
    check_whole(all);
    release(all);
}

// Tools slow every access down.
void lightly(batch all) {
    all.grid = 4;
    all.tags_ends_only = true;
    plainly(all);
}

void as_a_graph(batch all) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    CUDA(cudaStreamCreateWithFlags(&all.stream, cudaStreamNonBlocking));
    CUDA(cudaStreamBeginCapture(all.stream, cudaStreamCaptureModeGlobal));
    allocate(all);
    verify(all);
    CUDA(cudaStreamEndCapture(all.stream, &graph));
    CUDA(cudaGraphInstantiate(&executable, graph, 0));
    for (int replay = 0; replay < 3; replay++) {
        CHECK_LE(heap_stats(all.heap).held_bytes, 32 * mib);
        CUDA(cudaGraphLaunch(executable, all.stream));
        check_whole(all);
        release(all);
        OK(cairn_heap_trim(all.heap));
    }
}

// What the pool leaves is too little, so its memory must be taken back under the kernel.
void after_a_pool(batch all) {
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    CUDA(cudaMemGetInfo(&free_bytes, &total_bytes));
    void *most = nullptr;
    OK(cairn_alloc(&most, free_bytes - 768 * mib, all.stream));
    CUDA(cudaMemsetAsync(most, 0xff, mib, all.stream));
    OK(cairn_free(most, all.stream));
    plainly(all);
}

struct way {
    const char *name;
    void (*run)(batch all);
};

constexpr way ways[] = {TEST(plainly), TEST(lightly), TEST(as_a_graph), TEST(after_a_pool)};

} // namespace

int main(int argc, char **argv) {
    for (const way &chosen : ways) {
        if (argc == 2 && std::strcmp(argv[1], chosen.name) == 0) {
            start_test(60);
            const cairn_heap heap = new_heap();
            chosen.run(new_batch(heap, gib / (16 * kib), 16 * kib));
            check_all_went_well(heap);
            end_heap(heap);
            std::printf("ok    %s\n", chosen.name);
            return 0;
        }
    }
    std::fprintf(stderr, "usage: %s plainly|lightly|as_a_graph|after_a_pool\n", argv[0]);
    return 2;
}
