// cudaMallocAsync, told to keep its idle memory: by default it empties itself at every wait.
#include "harness/checks.hpp"
#include "pool/subject.hpp"

#include <cstdint>

namespace bench::subject {
namespace {

cudaMemPool_t pool;

} // namespace

void start(std::string_view /*name*/) {
    uint64_t threshold = UINT64_MAX;
    check(cudaDeviceGetDefaultMemPool(&pool, 0));
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
}

void reset() {
    check(cudaMemPoolTrimTo(pool, 0));
}

void *allocate(size_t size, CUstream stream) {
    void *ptr = nullptr;
    check(cudaMallocAsync(&ptr, size, stream));
    return ptr;
}

void deallocate(void *ptr, size_t /*size*/, CUstream stream) {
    check(cudaFreeAsync(ptr, stream));
}

void hand_off(void *ptr, size_t size, CUstream stream) {
    deallocate(ptr, size, stream);
}

} // namespace bench::subject
