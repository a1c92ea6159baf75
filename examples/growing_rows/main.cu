// "My mem[i][j] gains a row on each pass, and the old rows must stay. Only the kernel knows when
// it is done. I allocate each row, upload a table of pointers, and copy a flag back every time."
//
// With cairn the rows lie one after another and grow in place, the host reads the flag with no
// copy, and results of unknown size go into an arena. Here each column follows the 3n + 1 rule.
#include <cairn/device.h>

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

namespace {

constexpr unsigned columns = 1024;

enum verdict : unsigned { go_on = 1, finished };

// For each column, a block of the arena with every value that it took before 1.
__device__ unsigned *paths[columns];

__host__ __device__ unsigned follow(unsigned value) {
    if (value == 1) {
        return 1;
    }
    return value % 2 == 0 ? value / 2 : 3 * value + 1;
}

__device__ unsigned *mem(cairn_rows_span rows, size_t i) {
    return static_cast<unsigned *>(cairn_row(rows, i));
}

__global__ void fill_last_row(cairn_rows_span rows, cairn_arena_view arena, cairn_flag flag) {
    const size_t last = rows.count - 1;
    const unsigned j = threadIdx.x;
    const unsigned value = follow(mem(rows, last - 1)[j]);
    mem(rows, last)[j] = value;
    if (value == 1 && !paths[j]) {
        paths[j] = static_cast<unsigned *>(cairn_arena_take(arena, last * sizeof(unsigned)));
        for (size_t i = 0; paths[j] && i < last; i++) {
            paths[j][i] = mem(rows, i)[j];
        }
    }
    const bool is_finished = __syncthreads_and(value == 1);
    if (j == 0) {
        cairn_flag_set(flag, is_finished ? finished : go_on);
    }
}

[[noreturn]] void fail(const char *why) {
    fprintf(stderr, "growing_rows: %s\n", why);
    exit(EXIT_FAILURE);
}

void check(cairn_status status) {
    if (status != CAIRN_OK) {
        fail(cairn_last_error());
    }
}

void check_results(const std::vector<unsigned> &all) {
    std::vector<unsigned *> on_device(columns);
    if (cudaMemcpyFromSymbol(static_cast<void *>(on_device.data()), paths, sizeof paths) !=
        cudaSuccess) {
        fail(cudaGetErrorString(cudaGetLastError()));
    }
    for (unsigned j = 0; j < columns; j++) {
        std::vector<unsigned> expected;
        unsigned value = j + 2;
        for (size_t at = j; at < all.size(); at += columns, value = follow(value)) {
            if (all[at] != value) {
                fail("a row is wrong");
            }
            if (value != 1) {
                expected.push_back(value);
            }
        }
        std::vector<unsigned> path(expected.size());
        check(cairn_copy(path.data(), on_device[j], path.size() * sizeof(unsigned), nullptr));
        if (path != expected || all[all.size() - columns + j] != 1) {
            fail("a path is wrong");
        }
    }
}

} // namespace

int main() {
    cairn_rows rows = nullptr;
    cairn_arena arena = nullptr;
    cairn_flag flag{};
    check(cairn_rows_create(&rows, sizeof(unsigned), columns, CAIRN_CURRENT_DEVICE, nullptr));
    check(cairn_arena_create(&arena, CAIRN_CURRENT_DEVICE, nullptr));
    check(cairn_flag_create(&flag));

    std::vector<unsigned> on_host(columns);
    std::iota(on_host.begin(), on_host.end(), 2);
    check(cairn_rows_append(rows, on_host.data(), nullptr, 1, nullptr));

    cairn_rows_span span{};
    for (uint64_t said = go_on; said != finished;) {
        cairn_arena_view view{};
        check(cairn_rows_append_blank(rows, nullptr, 1, nullptr));
        check(cairn_rows_get_span(rows, &span, nullptr));
        check(cairn_arena_get_view(arena, &view, nullptr));
        fill_last_row<<<1, columns>>>(span, view, flag);
        check(cairn_flag_wait(flag, &said, CAIRN_NO_TIME_LIMIT, nullptr));
    }

    size_t path_bytes = 0;
    check(cairn_arena_get_mark(arena, &path_bytes, nullptr)); // reports requests that failed
    on_host.resize(span.count * columns);
    check(cairn_rows_read(rows, on_host.data(), 0, span.count, nullptr));
    check_results(on_host);
    check(cairn_flag_destroy(flag, nullptr));
    check(cairn_arena_destroy(arena, nullptr));
    check(cairn_rows_destroy(rows, nullptr));
    printf(
        "The kernel asked for %zu rows, and all were right. Its paths took %zu KiB of an arena.\n",
        span.count, path_bytes >> 10);
    return EXIT_SUCCESS;
}
