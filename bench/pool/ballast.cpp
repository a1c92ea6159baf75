#include "pool/ballast.hpp"

#include "harness/gpu.hpp"

#include <algorithm>

namespace bench {

// The driver's time grows with the bytes it hands over. In pieces, a change costs little more than
// the difference.
size_t Ballast::leave(size_t bytes) {
    constexpr size_t largest_piece = GiB;
    constexpr size_t page = 2 * MiB;
    size_t available = gpu::free_bytes();
    for (; available < bytes && !pieces.empty(); available = gpu::free_bytes()) {
        drop_piece();
    }
    for (; available > bytes; available = gpu::free_bytes()) {
        const size_t excess = (available - bytes + page - 1) / page * page;
        DRIVER(cuMemAlloc)(&pieces.emplace_back(), std::min(excess, largest_piece));
    }
    return available;
}

void Ballast::drop() {
    while (!pieces.empty()) {
        drop_piece();
    }
}

void Ballast::drop_piece() {
    DRIVER(cuMemFree)(pieces.back());
    pieces.pop_back();
}

} // namespace bench
