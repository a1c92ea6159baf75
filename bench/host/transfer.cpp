#include "host/transfer.hpp"

#include "harness/gpu.hpp"
#include "host/pattern.hpp"

#include <algorithm>
#include <cstring>
#include <future>
#include <thread>
#include <vector>

namespace bench {
namespace {

// Calls work(begin, end) on shares of `size` bytes, or a run would be spent mostly outside its
// timed parts. A small buffer stays with this thread and its cache, as in a real program.
template <class Work> void in_shares(size_t size, const Work &work) {
    const size_t cores = std::max(1U, std::thread::hardware_concurrency());
    const size_t count = std::clamp<size_t>(size / (16 * MiB), 1, cores);
    std::vector<std::future<void>> others;
    for (size_t i = 1; i < count; i++) {
        others.push_back(
            std::async(std::launch::async, work, size * i / count, size * (i + 1) / count));
    }
    work(0, size / count);
    for (auto &other : others) {
        other.get();
    }
}

// Rows are numbered on through the slices.
size_t offset_of_row(const Region &region, const Extent &extent, size_t row) {
    return (row / extent.rows * region.slice_rows + row % extent.rows) * region.pitch;
}

size_t span_of(const Region &region, const Extent &extent) {
    return offset_of_row(region, extent, extent.rows * extent.slices - 1) + extent.row_bytes;
}

// The region is valid while `memory` is held.
Region place(const Layout &layout, const Extent &extent, Memory &memory) {
    Region region{.kind = layout.kind,
                  .start = nullptr,
                  .pitch = std::max(layout.pitch, extent.row_bytes),
                  .slice_rows = std::max(layout.slice_rows, extent.rows)};
    memory = borrow(layout.kind, layout.offset + region.pitch * region.slice_rows * extent.slices);
    region.start = memory.get() + layout.offset;
    return region;
}

void write_pattern(const Region &region, const Extent &extent) {
    if (region.kind == Kind::device) {
        pattern::write_on_device(region.start, span_of(region, extent));
        return;
    }
    in_shares(span_of(region, extent), [&](size_t begin, size_t end) {
        pattern::write(region.start + begin, end - begin, begin);
    });
}

} // namespace

Transfer::Transfer(const Shape &shape)
    : copy{.to = place(shape.to, shape.extent, destination),
           .from = place(shape.from, shape.extent, source),
           .extent = shape.extent} {
    write_pattern(copy.from, copy.extent);
    clear_destination();
    gpu::synchronize();
}

Copy Transfer::part(size_t index, size_t size) const {
    Copy result = copy;
    result.to.start += index * size;
    result.from.start += index * size;
    result.extent.row_bytes = size;
    return result;
}

void Transfer::clear_destination() const {
    const size_t span = span_of(copy.to, copy.extent);
    if (copy.to.kind == Kind::device) {
        cuda_calls.fill(copy.to.start, 0, span);
    } else if (copy.to.kind != Kind::fresh) {
        in_shares(span, [&](size_t begin, size_t end) {
            std::memset(copy.to.start + begin, 0, end - begin);
        });
    }
}

void Transfer::verify() const {
    const Extent &extent = copy.extent;
    Region result = copy.to;
    Memory fetched;
    if (result.kind == Kind::device) {
        result = place({.kind = Kind::pinned}, extent, fetched);
        cuda_calls.copy({.to = result, .from = copy.to, .extent = extent});
    }
    in_shares(bytes_of(extent), [&](size_t begin, size_t end) {
        for (size_t done = begin; done < end;) {
            const size_t row = done / extent.row_bytes;
            const size_t column = done % extent.row_bytes;
            const size_t length = std::min(extent.row_bytes - column, end - done);
            pattern::expect(result.start + offset_of_row(result, extent, row) + column, length,
                            offset_of_row(copy.from, extent, row) + column);
            done += length;
        }
    });
}

} // namespace bench
