// The heaps that kernels are instantiated for. Each is passed by value.
#ifndef CAIRN_BENCH_HEAP_SUBJECTS_HPP
#define CAIRN_BENCH_HEAP_SUBJECTS_HPP

#include <cairn/device.h>

#include <cstdlib>
#include <stdexcept>
#include <string>

namespace bench::heap {

class Cairn {
  public:
    explicit Cairn(cairn_heap heap = {}) : handle(heap) {}

    __device__ void *allocate(size_t size) const {
        return cairn_heap_alloc(handle, size);
    }
    __device__ void release(void *block) const {
        cairn_heap_free(handle, block);
    }

  private:
    cairn_heap handle;
};

struct Builtin {
    static __device__ void *allocate(size_t size) {
        return malloc(size);
    }
    static __device__ void release(void *block) {
        free(block);
    }
};

// Never launched. It uses its arguments and no more, to show the registers of a kernel's own work.
class NoHeap {
  public:
    __device__ void *allocate(size_t size) const {
        return base + size;
    }
    static __device__ void release(void *block) {
        *static_cast<char *>(block) = 0;
    }

  private:
    char *base = nullptr;
};

class FreshHeap {
  public:
    explicit FreshHeap(const cairn_heap_options &options) {
        check_status(cairn_heap_create(&handle, 0, &options));
    }
    ~FreshHeap() {
        cairn_heap_destroy(handle);
    }
    FreshHeap(const FreshHeap &) = delete;
    FreshHeap &operator=(const FreshHeap &) = delete;

    Cairn get() const {
        return Cairn(handle);
    }

    // A free that did not happen would be fast.
    void expect_empty() const {
        cairn_heap_stats stats{};
        check_status(cairn_heap_get_stats(handle, &stats));
        if (stats.live_blocks != 0 || stats.bad_frees != 0) {
            throw std::runtime_error("at the end " + std::to_string(stats.live_blocks) +
                                     " blocks were live, and " + std::to_string(stats.bad_frees) +
                                     " frees had been refused");
        }
    }

  private:
    static void check_status(cairn_status status) {
        if (status != CAIRN_OK) {
            throw std::runtime_error(cairn_last_error());
        }
    }

    cairn_heap handle{};
};

} // namespace bench::heap

#endif
