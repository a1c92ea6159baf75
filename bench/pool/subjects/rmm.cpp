// RMM's pool resource over cudaMalloc. It starts empty, like every subject, and has no maximum.
#include "harness/worker.hpp"
#include "pool/subject.hpp"

#include <rmm/error.hpp>
#include <rmm/logger.hpp>
#include <rmm/version_config.hpp>

#if RMM_VERSION_MAJOR < 26
#include <rmm/mr/device/cuda_memory_resource.hpp>
#include <rmm/mr/device/pool_memory_resource.hpp>
using Pool = rmm::mr::pool_memory_resource<rmm::mr::cuda_memory_resource>;
#else
#include <rmm/aligned.hpp>
#include <rmm/mr/cuda_memory_resource.hpp>
#include <rmm/mr/pool_memory_resource.hpp>
using Pool = rmm::mr::pool_memory_resource;
#endif

namespace bench::subject {
namespace {

Pool *pool; // the last is never destroyed: CUDA may be gone by then

} // namespace

void start(std::string_view /*name*/) {
    // It would log each allocation that the ballast makes fail.
    rmm::default_logger().set_level(rapids_logger::level_enum::off);
    reset();
}

// The pool cannot shrink, so it is replaced.
void reset() {
    static rmm::mr::cuda_memory_resource upstream;
    delete pool;
    pool = new Pool(upstream, 0);
}

void *allocate(size_t size, CUstream stream) {
    try {
#if RMM_VERSION_MAJOR < 26
        return pool->allocate(size, rmm::cuda_stream_view(stream));
#else
        return pool->allocate(cuda::stream_ref(stream), size, rmm::CUDA_ALLOCATION_ALIGNMENT);
#endif
    } catch (const rmm::out_of_memory &error) {
        throw OutOfMemory(error.what());
    }
}

void deallocate(void *ptr, size_t size, CUstream stream) {
#if RMM_VERSION_MAJOR < 26
    pool->deallocate(ptr, size, rmm::cuda_stream_view(stream));
#else
    pool->deallocate(cuda::stream_ref(stream), ptr, size, rmm::CUDA_ALLOCATION_ALIGNMENT);
#endif
}

void hand_off(void *ptr, size_t size, CUstream stream) {
    deallocate(ptr, size, stream);
}

} // namespace bench::subject
