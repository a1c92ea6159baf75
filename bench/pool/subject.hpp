// The allocator under test. Each file in subjects/ defines these functions and is linked with the
// same compiled cases, so every subject is one direct call away from the same timed loop.
// A failure throws: OutOfMemory where the device has no room.
#ifndef CAIRN_BENCH_POOL_SUBJECT_HPP
#define CAIRN_BENCH_POOL_SUBJECT_HPP

#include <cuda.h>

#include <cstddef>
#include <string_view>

namespace bench::subject {

void start(std::string_view name);

// Gives all memory back to the driver. No block is live, and the device is idle.
void reset();

void *allocate(size_t size, CUstream stream);

// Frees on the stream that allocated.
void deallocate(void *ptr, size_t size, CUstream stream);

// Frees on another stream, which was the last to use the block.
void hand_off(void *ptr, size_t size, CUstream stream);

} // namespace bench::subject

#endif
