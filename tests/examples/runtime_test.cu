// cairn beside the real CUDA runtime, with real kernels. Built twice: once for each meaning of
// the default stream.
#include "check.h"
#include "runtime_checks.hpp"

#include <cairn.h>
#include <cuda.h>

#include <thread>

namespace {

constexpr size_t block_bytes = size_t{8} << 20;
constexpr unsigned block_words = block_bytes / sizeof(unsigned);
constexpr unsigned grid = 16; // small, so that two kernels run side by side
constexpr unsigned threads = 256;

// In mapped host memory.
struct findings {
    volatile bool has_started;
    volatile bool saw_other_value;
};

__global__ void fill_kernel(unsigned *block, unsigned value) {
    for (unsigned i = blockIdx.x * threads + threadIdx.x; i < block_words; i += grid * threads) {
        block[i] = value;
    }
}

// Reads the block at least once, and over and over for that many clock cycles.
__global__ void watch_kernel(const volatile unsigned *block, unsigned value, long long cycles,
                             findings *found) {
    const long long start = clock64();
    found->has_started = true;
    do {
        for (unsigned i = blockIdx.x * threads + threadIdx.x; i < block_words;
             i += grid * threads) {
            if (block[i] != value) {
                found->saw_other_value = true;
                return;
            }
        }
    } while (clock64() - start < cycles);
}

void fill(void *block, unsigned value, cudaStream_t stream) {
    fill_kernel<<<grid, threads, 0, stream>>>(static_cast<unsigned *>(block), value);
    CUDA(cudaGetLastError());
}

void watch(void *block, unsigned value, long long cycles, findings *found, cudaStream_t stream) {
    watch_kernel<<<grid, threads, 0, stream>>>(static_cast<unsigned *>(block), value, cycles,
                                               found);
    CUDA(cudaGetLastError());
}

findings *new_findings() {
    findings *found = nullptr;
    CUDA(cudaHostAlloc(&found, sizeof *found, cudaHostAllocMapped));
    found->has_started = false;
    found->saw_other_value = false;
    return found;
}

// Waits for the device, and frees the findings.
bool saw_other_value(findings *found) {
    CUDA(cudaDeviceSynchronize());
    CHECK(found->has_started);
    const bool saw = found->saw_other_value;
    CUDA(cudaFreeHost(found));
    return saw;
}

void expect_filled(void *block, unsigned value, cudaStream_t stream) {
    findings *found = new_findings();
    watch(block, value, 0, found, stream);
    CHECK(!saw_other_value(found));
}

void expect_usable(void *block, unsigned value) {
    fill(block, value, nullptr);
    expect_filled(block, value, nullptr);
    unsigned last = 0;
    CUDA(cudaMemcpy(&last, static_cast<unsigned *>(block) + block_words - 1, sizeof last,
                    cudaMemcpyDeviceToHost));
    CHECK_EQ(last, value);
}

cudaStream_t new_stream() {
    cudaStream_t stream = nullptr;
    CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

cairn_pool new_pool(cairn_backing backing, size_t limit) {
    cairn_pool_options options = {};
    options.backing = backing;
    options.limit = limit;
    cairn_pool pool = nullptr;
    OK(cairn_pool_create(&pool, 0, &options));
    return pool;
}

// From the default pool, if none is named.
void *new_block(cudaStream_t stream, cairn_pool pool = nullptr) {
    void *block = nullptr;
    OK(pool ? cairn_pool_alloc(pool, &block, block_bytes, 0, stream)
            : cairn_alloc(&block, block_bytes, stream));
    return block;
}

// ---- One context ----

void expect_shared_context() {
    decltype(&cuCtxGetCurrent) current_context = nullptr;
    decltype(&cuPointerGetAttribute) pointer_attribute = nullptr;
    OK(cairn_get_driver_function(&current_context, "cuCtxGetCurrent"));
    OK(cairn_get_driver_function(&pointer_attribute, "cuPointerGetAttribute"));

    CUcontext before = nullptr;
    CUcontext after = nullptr;
    CUDA(current_context(&before));
    void *block = new_block(nullptr);
    void *plain = new_block(nullptr, new_pool(CAIRN_BACKING_PLAIN, 0)); // belongs to a context
    CUDA(current_context(&after));
    CHECK(after == before);

    expect_usable(block, 1);
    expect_usable(plain, 2);
    CUcontext runtimes = nullptr;
    CUcontext cairns = nullptr;
    CUDA(current_context(&runtimes));
    CUDA(pointer_attribute(&cairns, CU_POINTER_ATTRIBUTE_CONTEXT,
                           reinterpret_cast<CUdeviceptr>(plain)));
    CHECK(runtimes && cairns == runtimes);
    OK(cairn_free(block, nullptr));
    OK(cairn_free(plain, nullptr));
}

void context_is_shared_when_cairn_is_first() {
    expect_shared_context();
}

void context_is_shared_when_the_runtime_is_first() {
    CUDA(cudaFree(nullptr));
    expect_shared_context();
}

// ---- A kernel that is still running ----

// A block that a kernel keeps reading for about half a second. Its pool has room for no other,
// so the next allocation has to take the same memory.
struct busy_block {
    cairn_pool pool;
    void *block;
    findings *found;
};

busy_block start_busy_block(cudaStream_t allocator, cudaStream_t reader) {
    busy_block busy = {new_pool(CAIRN_BACKING_DEFAULT, block_bytes), nullptr, new_findings()};
    busy.block = new_block(allocator, busy.pool);
    // This loads both kernels too: a first launch may wait for the device, and hide an overlap.
    fill(busy.block, 1, allocator);
    expect_filled(busy.block, 1, allocator);

    watch(busy.block, 1, 1000000000, busy.found, reader);
    while (!busy.found->has_started) {
        CHECK(cudaStreamQuery(reader) == cudaErrorNotReady || busy.found->has_started);
    }
    cudaGetLastError(); // "not ready" is no error
    return busy;
}

void expect_reuse_without_overlap(const busy_block &busy, cudaStream_t stream) {
    void *next = new_block(stream, busy.pool);
    fill(next, 2, stream);
    CHECK(!saw_other_value(busy.found));
    expect_filled(next, 2, stream);
}

void an_overlap_would_be_seen() {
    cudaStream_t first = new_stream();
    cudaStream_t second = new_stream();
    const busy_block busy = start_busy_block(first, first);
    fill(busy.block, 2, second);
    CHECK(saw_other_value(busy.found));
}

void a_freed_block_waits_for_its_kernel() {
    cudaStream_t first = new_stream();
    cudaStream_t second = new_stream();
    const busy_block busy = start_busy_block(first, first);
    OK(cairn_free(busy.block, first));
    expect_reuse_without_overlap(busy, second);
}

void a_freed_block_waits_for_a_marked_stream() {
    cudaStream_t owner = new_stream();
    cudaStream_t reader = new_stream();
    const busy_block busy = start_busy_block(owner, reader);
    OK(cairn_mark_used(busy.block, reader));
    OK(cairn_free(busy.block, owner));
    expect_reuse_without_overlap(busy, owner);
}

// With per-thread default streams, the two threads' stream 0 are not the same stream.
void stream_0_is_that_of_the_calling_unit() {
    const busy_block busy = start_busy_block(nullptr, nullptr);
    OK(cairn_free(busy.block, nullptr));
    std::thread([&] { expect_reuse_without_overlap(busy, nullptr); }).join();
}

// ---- Graphs ----

void a_graph_keeps_its_memory() {
    cudaStream_t stream = new_stream();
    findings *found = new_findings();
    cudaGraph_t graph = nullptr;
    CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    void *temporary = new_block(stream);
    fill(temporary, 1, stream);
    watch(temporary, 1, 0, found, stream);
    OK(cairn_free(temporary, stream));
    CUDA(cudaStreamEndCapture(stream, &graph));
    cudaGraphExec_t executable = nullptr;
    CUDA(cudaGraphInstantiate(&executable, graph));
    CUDA(cudaGraphDestroy(graph));

    OK(cairn_trim());
    void *later[16];
    for (void *&block : later) {
        block = new_block(stream);
        fill(block, 2, stream);
    }
    for (int replay = 0; replay < 10; replay++) {
        CUDA(cudaGraphLaunch(executable, stream));
    }
    CHECK(!saw_other_value(found));
    for (void *block : later) {
        expect_filled(block, 2, stream);
        OK(cairn_free(block, stream));
    }
    CUDA(cudaGraphExecDestroy(executable));
}

// ---- The end of a context, and of the process ----

void use_and_reset(cairn_pool pool) {
    for (unsigned round = 1; round <= 3; round++) {
        cudaStream_t stream = new_stream();
        void *left_live = new_block(nullptr, pool);
        expect_usable(left_live, round);
        void *freed = new_block(stream, pool);
        fill(freed, 0, stream);
        expect_filled(left_live, round, stream);
        OK(cairn_free(freed, stream));
        CUDA(cudaDeviceReset());
    }
    // This time cairn is the first to touch the device.
    expect_usable(new_block(nullptr, pool), 4);
    OK(cairn_trim());
}

void the_default_pool_outlives_a_reset() {
    use_and_reset(nullptr);
}

void a_plain_pool_outlives_a_reset() {
    use_and_reset(new_pool(CAIRN_BACKING_PLAIN, 0));
}

void *blocks_for_the_exit[2];

// Constructed before CUDA starts, so destroyed after it has shut down.
const struct late_owner {
    ~late_owner() {
        const cairn_stream streams[] = {nullptr, CAIRN_ANY_STREAM};
        for (int i = 0; i < 2; i++) {
            const cairn_status status = cairn_free(blocks_for_the_exit[i], streams[i]);
            CHECK(status == CAIRN_OK || status == CAIRN_NO_DRIVER);
        }
    }
} owner;

void a_static_destructor_may_free() {
    for (void *&block : blocks_for_the_exit) {
        block = new_block(nullptr);
        expect_usable(block, 1);
    }
}

} // namespace

RUN_TESTS(TEST(context_is_shared_when_cairn_is_first),
          TEST(context_is_shared_when_the_runtime_is_first), TEST(an_overlap_would_be_seen),
          TEST(a_freed_block_waits_for_its_kernel), TEST(a_freed_block_waits_for_a_marked_stream),
          TEST(stream_0_is_that_of_the_calling_unit), TEST(a_graph_keeps_its_memory),
          TEST(the_default_pool_outlives_a_reset), TEST(a_plain_pool_outlives_a_reset),
          TEST(a_static_destructor_may_free))
