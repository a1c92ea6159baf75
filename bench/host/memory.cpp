#include "host/memory.hpp"

#include "harness/checks.hpp"

#include <cstdlib>
#include <cstring>
#include <map>

namespace bench {

Memory allocate(Kind kind, size_t size) {
    void *ptr = nullptr;
    if (kind == Kind::device) {
        check(cudaMalloc(&ptr, size));
        return {static_cast<std::byte *>(ptr), cudaFree};
    }
    if (kind == Kind::pinned) {
        check(cudaHostAlloc(&ptr, size, cudaHostAllocDefault));
        return {static_cast<std::byte *>(ptr), cudaFreeHost};
    }
    ptr = std::malloc(size);
    if (!ptr) {
        throw std::bad_alloc();
    }
    if (kind == Kind::pageable) {
        std::memset(ptr, 1, size); // with 0, the compiler would call calloc and touch nothing
    }
    return {static_cast<std::byte *>(ptr), std::free};
}

Memory borrow(Kind kind, size_t size) {
    if (kind == Kind::device || kind == Kind::fresh) {
        return allocate(kind, size);
    }
    struct Kept {
        Memory memory;
        size_t size;
    };
    // Never destroyed: the runtime may be gone by then.
    static auto &buffers = *new std::map<Kind, Kept>;
    Kept &kept = buffers[kind];
    if (kept.size < size) {
        kept = {.memory = allocate(kind, size), .size = size};
    }
    return kept.memory;
}

} // namespace bench
