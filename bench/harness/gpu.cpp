#include "harness/gpu.hpp"

#include "harness/checks.hpp"

#include <cairn.h>

#include <array>
#include <stdexcept>

namespace bench::gpu {
namespace {

CUcontext primary_context;

} // namespace

void find_function(void *function, const char *name) {
    check(cairn_get_driver_function(function, name));
}

void fail(CUresult result, const char *name) {
    throw std::runtime_error(std::string(name) + " gave CUDA error " + std::to_string(result));
}

std::string open() {
    cairn_driver_info driver{};
    check(cairn_get_driver_info(&driver));
    if (driver.simulated) {
        throw std::runtime_error("the driver is simulated, and benchmarks need a GPU");
    }
    DRIVER(cuInit)(0U);
    DRIVER(cuDevicePrimaryCtxRetain)(&primary_context, 0);
    attach_thread();

    std::array<char, 256> name{};
    DRIVER(cuDeviceGetName)(name.data(), static_cast<int>(name.size()), 0);
    return std::string(name.data()) + ", CUDA driver " + std::to_string(driver.version / 1000) +
           "." + std::to_string(driver.version % 1000 / 10);
}

void attach_thread() {
    DRIVER(cuCtxSetCurrent)(primary_context);
}

void synchronize() {
    DRIVER(cuCtxSynchronize)();
}

size_t free_bytes() {
    size_t available = 0;
    size_t total = 0;
    DRIVER(cuMemGetInfo)(&available, &total);
    return available;
}

CUstream create_stream() {
    CUstream stream = nullptr;
    DRIVER(cuStreamCreate)(&stream, CU_STREAM_NON_BLOCKING);
    return stream;
}

} // namespace bench::gpu
