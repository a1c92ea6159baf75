// The bytes that sources hold. Each follows from its offset and none is zero, so a byte that was
// misplaced, or never arrived in a cleared destination, is noticed.
#ifndef CAIRN_BENCH_HOST_PATTERN_HPP
#define CAIRN_BENCH_HOST_PATTERN_HPP

#include <cstddef>

namespace bench::pattern {

// These two take host memory, and the offset in the pattern at which it begins.
void write(void *bytes, size_t size, size_t offset);
void expect(const void *bytes, size_t size, size_t offset); // throws if they differ

void write_on_device(std::byte *bytes, size_t size);

} // namespace bench::pattern

#endif
