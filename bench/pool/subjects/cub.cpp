// CUB's caching allocator, with bins that double from 256 B to 4 GiB and no cap on the cache. Its
// defaults would send every block over 2 MiB to cudaMalloc.
#include "harness/checks.hpp"
#include "pool/subject.hpp"

#include <cub/util_allocator.cuh>

namespace bench::subject {
namespace {

cub::CachingDeviceAllocator *cache; // never destroyed: CUDA may be gone by then

} // namespace

void start(std::string_view /*name*/) {
    cache = new cub::CachingDeviceAllocator(/*bin_growth=*/2, /*min_bin=*/8, /*max_bin=*/32);
}

void reset() {
    check(cache->FreeAllCached());
}

void *allocate(size_t size, CUstream stream) {
    void *ptr = nullptr;
    check(cache->DeviceAllocate(&ptr, size, stream));
    return ptr;
}

void deallocate(void *ptr, size_t /*size*/, CUstream /*stream*/) {
    check(cache->DeviceFree(ptr));
}

void hand_off(void * /*ptr*/, size_t /*size*/, CUstream /*stream*/) {
    throw std::logic_error("CUB orders a free only on the stream that allocated");
}

} // namespace bench::subject
