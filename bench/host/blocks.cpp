#include "host/blocks.hpp"

#include "harness/checks.hpp"
#include "harness/gpu.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace bench {
namespace {

cudaMemoryType type_of(const void *ptr) {
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, ptr));
    return attributes.type;
}

void expect_type(const void *ptr, size_t size, cudaMemoryType type, const char *otherwise) {
    for (size_t offset = 0; offset < size + MiB; offset += MiB) {
        if (type_of(static_cast<const std::byte *>(ptr) + std::min(offset, size - 1)) != type) {
            throw std::runtime_error(otherwise);
        }
    }
}

void expect_pinned(const void *ptr, size_t size) {
    expect_type(ptr, size, cudaMemoryTypeHost, "the memory is not all pinned");
}

void expect_unpinned(const void *ptr, size_t size) {
    expect_type(ptr, size, cudaMemoryTypeUnregistered, "the memory is still pinned");
}

void give_back(const Calls &calls, void *ptr, size_t size) {
    expect_pinned(ptr, size);
    calls.free_pinned(ptr, nullptr);
    calls.trim();
}

double in_mebibytes(size_t bytes) {
    return static_cast<double>(bytes) / MiB;
}

double resident_mebibytes() {
    size_t mapped_pages = 0;
    size_t resident_pages = 0;
    if (!(std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages)) {
        throw std::runtime_error("could not read /proc/self/statm");
    }
    return in_mebibytes(resident_pages * sysconf(_SC_PAGESIZE));
}

// The sum of the driver's ranges that the block lies in.
size_t size_of_ranges(void *ptr, size_t size) {
    CUdeviceptr first = 0;
    DRIVER(cuMemHostGetDevicePointer)(&first, ptr, 0U);
    size_t total = 0;
    for (CUdeviceptr address = first; address < first + size;) {
        CUdeviceptr start = 0;
        size_t length = 0;
        DRIVER(cuPointerGetAttribute)(&start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address);
        DRIVER(cuPointerGetAttribute)(&length, CU_POINTER_ATTRIBUTE_RANGE_SIZE, address);
        if (address - start >= length) {
            throw std::runtime_error("the driver's range does not hold the address asked about");
        }
        total += length;
        address = start + length;
    }
    return total;
}

// Subjects differ a thousandfold, so the loop is lengthened until it can be timed. The shorter
// loops are the warm-up.
template <class Work> Seconds time_each(const Work &work) {
    constexpr Seconds long_enough{0.01};
    for (size_t count = 1;; count *= 2) {
        const Seconds time = time_of([&] {
            for (size_t i = 0; i < count; i++) {
                work();
            }
            gpu::synchronize();
        });
        if (time >= long_enough) {
            return time / count;
        }
    }
}

} // namespace

Seconds time_to_pin_cold(const Calls &calls, size_t size) {
    calls.trim();
    void *ptr = nullptr;
    const Seconds time = time_of([&] { ptr = calls.alloc_pinned(size); });
    give_back(calls, ptr, size);
    expect_unpinned(ptr, size); // or the next round would be warm
    return time;
}

// The driver's ranges are exact, but miss what was pinned apart from the block. The growth of the
// process shows that, though it also counts stacks and the driver's own tables.
double extra_pinned(const Calls &calls, size_t size) {
    constexpr double most_unrelated_growth = 16;
    calls.trim();
    const double resident_before = resident_mebibytes();
    void *ptr = calls.alloc_pinned(size);
    const double resident = resident_mebibytes() - resident_before - in_mebibytes(size);
    report_part("resident", std::max(resident, 0.0));
    const double in_ranges = in_mebibytes(size_of_ranges(ptr, size) - size);
    give_back(calls, ptr, size);
    return resident > in_ranges + most_unrelated_growth ? resident : in_ranges;
}

Seconds time_of_pinned_pair(const Calls &calls, size_t size, CUstream stream) {
    calls.free_pinned(calls.alloc_pinned(size), stream);
    const Seconds time = time_each([&] { calls.free_pinned(calls.alloc_pinned(size), stream); });
    give_back(calls, calls.alloc_pinned(size), size);
    return time;
}

Seconds time_of_managed_pair(const Calls &calls, size_t size) {
    void *ptr = calls.alloc_managed(size);
    expect_type(ptr, size, cudaMemoryTypeManaged, "the memory is not all managed");
    calls.free_managed(ptr, nullptr);
    const Seconds time = time_each([&] { calls.free_managed(calls.alloc_managed(size), nullptr); });
    calls.trim();
    return time;
}

Seconds time_of_registration_pair(const Calls &calls, size_t size) {
    const Memory memory = borrow(Kind::pageable, size);
    calls.register_range(memory.get(), size);
    expect_pinned(memory.get(), size);
    calls.unregister_range(memory.get(), size);
    const Seconds time = time_each([&] {
        calls.register_range(memory.get(), size);
        calls.unregister_range(memory.get(), size);
    });
    expect_unpinned(memory.get(), size);
    return time;
}

} // namespace bench
