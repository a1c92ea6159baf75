#include "host/pattern.hpp"

#include "harness/checks.hpp"

#include <algorithm>
#include <cstring>

namespace bench::pattern {
namespace {

// A prime, so that no chunk or pitch is a multiple of it.
constexpr size_t period = 262'139;

const std::byte *one_period() {
    static const std::vector<std::byte> bytes = [] {
        std::vector<std::byte> made(period);
        uint64_t state = 1;
        for (std::byte &byte : made) {
            state = state * 6364136223846793005U + 1;
            byte = static_cast<std::byte>(1 + (state >> 32) % 255);
        }
        return made;
    }();
    return bytes.data();
}

// Calls visit(bytes done, the pattern from there, length) until `size` bytes are covered.
template <class Visit> void for_each_run(size_t size, size_t offset, const Visit &visit) {
    for (size_t done = 0; done < size;) {
        const size_t phase = (offset + done) % period;
        const size_t length = std::min(size - done, period - phase);
        visit(done, one_period() + phase, length);
        done += length;
    }
}

} // namespace

void write(void *bytes, size_t size, size_t offset) {
    for_each_run(size, offset, [&](size_t done, const std::byte *run, size_t length) {
        std::memcpy(static_cast<std::byte *>(bytes) + done, run, length);
    });
}

void expect(const void *bytes, size_t size, size_t offset) {
    for_each_run(size, offset, [&](size_t done, const std::byte *run, size_t length) {
        if (std::memcmp(static_cast<const std::byte *>(bytes) + done, run, length) != 0) {
            throw std::runtime_error("the copy is wrong within the " + std::to_string(length) +
                                     " bytes from offset " + std::to_string(offset + done) +
                                     " of its source");
        }
    });
}

void write_on_device(std::byte *bytes, size_t size) {
    check(cudaMemcpy(bytes, one_period(), std::min(size, period), cudaMemcpyHostToDevice));
    for (size_t done = period; done < size; done *= 2) {
        check(
            cudaMemcpy(bytes + done, bytes, std::min(done, size - done), cudaMemcpyDeviceToDevice));
    }
}

} // namespace bench::pattern
