// A wrapper called in a loop. Every subject starts and ends with its data in ordinary host arrays.
#include "../../examples/wrapper_loop/wrapper.h"
#include "containers/measure.hpp"
#include "containers/plain_wrapper.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace bench::containers {
namespace {

void succeed(const char *error) {
    if (error) {
        throw std::runtime_error(error);
    }
}

struct Arrays {
    std::vector<int> in;
    std::vector<int> out;
    std::vector<int> table;
};

// Each call's input is the last one's output, so a single wrong or stale result shows at the end.
template <class Call> double time_calls(size_t count, int calls, const Call &call) {
    Arrays arrays{std::vector<int>(count, 1), std::vector<int>(count), std::vector<int>(count)};
    std::iota(arrays.table.begin(), arrays.table.end(), 0);
    const auto once = [&] {
        succeed(call(arrays.out.data(), arrays.in.data(), arrays.table.data(), count));
        arrays.in.swap(arrays.out);
    };
    once();
    const double seconds = seconds_of([&] {
        for (int i = 0; i < calls; i++) {
            once();
        }
    });
    for (size_t i = 0; i < count; i++) {
        require(arrays.in[i] == 1 + (calls + 1) * arrays.table[i]);
    }
    succeed(forget_table());
    return 1e6 * seconds / calls;
}

double time_zero_copy(size_t count, int calls) {
    void *pinned = nullptr;
    cairn_flag done{};
    must(cairn_alloc_pinned(&pinned, 2 * count * sizeof(int)));
    must(cairn_flag_create(&done));
    int *pinned_in = static_cast<int *>(pinned);
    int *pinned_out = pinned_in + count;
    const double time =
        time_calls(count, calls, [&](int *out, const int *in, const int *table, size_t) {
            std::copy_n(in, count, pinned_in);
            const char *error = add_table_zero_copy(pinned_out, pinned_in, table, count, done);
            std::copy_n(pinned_out, count, out);
            return error;
        });
    must(cairn_flag_destroy(done, nullptr));
    must(cairn_free(pinned, nullptr));
    return time;
}

} // namespace

double wrapper_time(Wrapper wrapper, size_t count, int calls) {
    if (wrapper == Wrapper::zero_copy) {
        return time_zero_copy(count, calls);
    }
    return time_calls(count, calls, wrapper == Wrapper::plain ? plain_add_table : add_table);
}

} // namespace bench::containers
