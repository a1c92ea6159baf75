// PyTorch's caching allocator, called from C++ with no tensor around the block. It reads from the
// environment, as its library loads, whether to use expandable segments.
#include "harness/worker.hpp"
#include "pool/subject.hpp"

#include <c10/cuda/CUDACachingAllocator.h>

// Exported by libc10_cuda, but declared in no header.
namespace c10::cuda::_internal {
void setHasPrimaryContext(bool (*function)(DeviceIndex));
} // namespace c10::cuda::_internal

namespace bench::subject {

namespace caching = c10::cuda::CUDACachingAllocator;

void start(std::string_view name) {
    // recordStream needs this hook, which the rest of PyTorch would have set.
    c10::cuda::_internal::setHasPrimaryContext([](c10::DeviceIndex device) { return device == 0; });
    caching::init(c10::cuda::device_count());
    if (caching::snapshot().config_metadata.expandable_segments != (name == "torch_expandable")) {
        throw std::runtime_error("PyTorch's allocator is not in the mode that was asked for");
    }
}

void reset() {
    caching::emptyCache();
}

void *allocate(size_t size, CUstream stream) {
    try {
        return caching::raw_alloc_with_stream(size, stream);
    } catch (const c10::OutOfMemoryError &error) {
        throw OutOfMemory(error.what_without_backtrace());
    }
}

void deallocate(void *ptr, size_t /*size*/, CUstream /*stream*/) {
    caching::raw_delete(ptr);
}

void hand_off(void *ptr, size_t /*size*/, CUstream stream) {
    // recordStream ignores a pointer with any other deleter. The owner frees the block.
    const c10::DataPtr owner(ptr, ptr, caching::get()->raw_deleter(), {c10::kCUDA, 0});
    caching::recordStream(owner, c10::cuda::getStreamFromExternal(stream, 0));
}

} // namespace bench::subject
