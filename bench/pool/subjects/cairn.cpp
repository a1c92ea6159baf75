// cairn's default pool, through the public calls of the shared library.
#include "harness/checks.hpp"
#include "harness/worker.hpp"
#include "pool/subject.hpp"

#include <cairn.h>

namespace bench::subject {

void start(std::string_view /*name*/) {}

void reset() {
    check(cairn_trim());
}

void *allocate(size_t size, CUstream stream) {
    void *ptr = nullptr;
    check(cairn_alloc(&ptr, size, stream));
    return ptr;
}

void deallocate(void *ptr, size_t /*size*/, CUstream stream) {
    check(cairn_free(ptr, stream));
}

void hand_off(void *ptr, size_t size, CUstream stream) {
    deallocate(ptr, size, stream);
}

} // namespace bench::subject
