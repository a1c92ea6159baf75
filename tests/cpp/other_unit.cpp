// Compiled with per-thread default streams, unlike the file that it is linked with.
#define CUDA_API_PER_THREAD_DEFAULT_STREAM
#include "other_unit.hpp"

cairn_stream default_stream_of_other_unit() {
    return resolve();
}
