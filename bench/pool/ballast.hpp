// Takes device memory out of a subject's reach, with plain driver allocations.
#ifndef CAIRN_BENCH_POOL_BALLAST_HPP
#define CAIRN_BENCH_POOL_BALLAST_HPP

#include <cuda.h>

#include <cstddef>
#include <vector>

namespace bench {

class Ballast {
  public:
    // Leaves at most `bytes` free, and returns how much the driver then reports as free.
    size_t leave(size_t bytes);

    void drop();

  private:
    void drop_piece();

    std::vector<CUdeviceptr> pieces;
};

} // namespace bench

#endif
