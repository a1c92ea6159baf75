// The device, as the harness sees it. Only driver calls are used, so that no subject is measured
// with a runtime that it does not need itself.
#ifndef CAIRN_BENCH_HARNESS_GPU_HPP
#define CAIRN_BENCH_HARNESS_GPU_HPP

#include <cuda.h>

#include <cstddef>
#include <string>

namespace bench {

inline constexpr size_t KiB = 1024;
inline constexpr size_t MiB = 1024 * KiB;
inline constexpr size_t GiB = 1024 * MiB;

namespace gpu {

// Makes device 0 current and describes it. Refuses the simulated driver.
std::string open();

// Makes that device current in another thread.
void attach_thread();

void synchronize();
size_t free_bytes();
CUstream create_stream();

void find_function(void *function, const char *name);
[[noreturn]] void fail(CUresult result, const char *name);

// A driver function that throws when it fails.
template <class Signature> class Function {
  public:
    explicit Function(const char *exported_name) : name(exported_name) {
        find_function(static_cast<void *>(&function), name);
    }

    template <class... Arguments> void operator()(Arguments... arguments) const {
        if (const CUresult result = function(arguments...); result != CUDA_SUCCESS) {
            fail(result, name);
        }
    }

  private:
    const char *name;
    Signature *function = nullptr;
};

} // namespace gpu
} // namespace bench

// DRIVER(cuMemFree)(address). The name is expanded before it is quoted, because cuda.h maps names
// to their versioned exports with macros.
#define DRIVER_QUOTE(name) #name
#define DRIVER(name)                                                                               \
    ([]() -> const auto & {                                                                        \
        static const bench::gpu::Function<decltype(name)> function(DRIVER_QUOTE(name));            \
        return function;                                                                           \
    }())

#endif
