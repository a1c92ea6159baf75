// The untimed parts of a copy: making its two sides ready, and checking what arrived.
#ifndef CAIRN_BENCH_HOST_TRANSFER_HPP
#define CAIRN_BENCH_HOST_TRANSFER_HPP

#include "host/calls.hpp"

namespace bench {

struct Layout {
    Kind kind;
    size_t pitch = 0;      // 0 for no padding
    size_t slice_rows = 0; // likewise
    size_t offset = 0;     // of the first byte in its buffer
};

struct Shape {
    Layout from;
    Layout to;
    Extent extent;
};

// The source holds the pattern, the destination is clear, and the device is idle. Host buffers are
// borrowed, so only one of these exists at a time, and its sides are not the same kind of host
// memory.
class Transfer {
  public:
    explicit Transfer(const Shape &shape);

    const Copy &whole() const {
        return copy;
    }

    // One of the equal parts of a flat transfer.
    Copy part(size_t index, size_t size) const;

    void clear_destination() const;

    // Throws unless all of the source has arrived. A pinned source may be overwritten.
    void verify() const;

  private:
    Memory source;
    Memory destination;
    Copy copy;
};

} // namespace bench

#endif
