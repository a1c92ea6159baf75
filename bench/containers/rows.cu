// Rows: adding one on each pass, adding them in kernels, and reading them.
#include "kernels.hpp"

#include <algorithm>
#include <vector>

namespace bench::containers {
namespace {

constexpr unsigned row_length = 16'384;
constexpr size_t row_bytes = row_length * sizeof(int);
constexpr int passes = 1000;

// A pass makes its row from the one before, and says whether it was the last.
enum Verdict : int { go_on = 1, finished };

constexpr unsigned pass_blocks = row_length / block_threads;

__device__ unsigned finished_blocks;

__device__ int *row_of(cairn_rows_span rows, size_t i) {
    return static_cast<int *>(cairn_row(rows, i));
}

template <Teller teller> __global__ void pass(cairn_rows_span rows, cairn_flag flag) {
    const size_t i = rows.count - 1;
    const size_t j = thread_number();
    const int value = i > 0 ? row_of(rows, i - 1)[j] + 1 : 1;
    row_of(rows, i)[j] = value;
    const Verdict verdict = value == passes ? finished : go_on;
    if constexpr (teller == Teller::whole_grid) {
        __syncthreads();
        if (threadIdx.x == 0) {
            cairn_flag_arrive(flag, verdict, &finished_blocks, gridDim.x);
        }
    } else if (j == 0) {
        cairn_flag_set(flag, verdict);
    }
}

__global__ void plain_pass(int *const *rows, size_t i, int *flag) {
    const size_t j = thread_number();
    const int value = i > 0 ? rows[i - 1][j] + 1 : 1;
    rows[i][j] = value;
    if (j == 0) {
        *flag = value == passes ? finished : go_on;
    }
}

constexpr unsigned read_rows = 16'384;

// A block sums a row.
__global__ void sum_rows(cairn_rows_span rows, Word *total) {
    const size_t length = cairn_row_length(rows, blockIdx.x);
    unsigned own = 0;
#pragma unroll 8
    for (size_t j = threadIdx.x; j < length; j += block_threads) {
        own += row_of(rows, blockIdx.x)[j];
    }
    add_up(total, own);
}

__global__ void sum_flat(const int *array, size_t length, Word *total) {
    unsigned own = 0;
#pragma unroll 8
    for (size_t j = threadIdx.x; j < length; j += block_threads) {
        own += array[blockIdx.x * length + j];
    }
    add_up(total, own);
}

__global__ void fill_randomly(int *array, size_t count, Word *total) {
    Word own = 0;
    for (size_t i = thread_number(); i < count; i += grid_threads) {
        array[i] = static_cast<int>(scramble(i) >> 8);
        own += array[i];
    }
    add_up(total, own);
}

// `sum` launches a kernel that adds the elements at `data` to its argument.
template <class Sum> double read_rate(void *data, const Sum &sum) {
    constexpr int launches = 20;
    const auto expected = zeroed_array<Word>(1);
    const auto total = zeroed_array<Word>(1);
    fill_randomly<<<full_grid, block_threads>>>(static_cast<int *>(data),
                                                size_t{read_rows} * row_length, expected.get());
    sum(total.get());
    raise_clocks();
    const double seconds = seconds_of([&] {
        for (int i = 0; i < launches; i++) {
            sum(total.get());
        }
        finish_kernels();
    });
    require(read_one(total.get()) == (launches + 1) * read_one(expected.get()));
    return row_bytes * read_rows * launches / seconds / 1e9;
}

constexpr unsigned rows_per_thread = 32;

__global__ void add_jagged(cairn_rows_view rows) {
    for (unsigned i = 0; i < rows_per_thread; i++) {
        const unsigned length = scramble(thread_number() << 16 | i) % 16;
        auto *row = static_cast<unsigned *>(cairn_rows_add(rows, length, nullptr));
        for (unsigned j = 0; row && j < length; j++) {
            row[j] = length;
        }
    }
}

} // namespace

double row_pass_time(Teller teller) {
    auto *kernel =
        teller == Teller::whole_grid ? pass<Teller::whole_grid> : pass<Teller::first_thread>;
    load(kernel);
    cairn_rows rows = nullptr;
    cairn_rows_span span{};
    cairn_flag flag{};
    const double seconds = seconds_of([&] {
        must(cairn_rows_create(&rows, sizeof(int), row_length, CAIRN_CURRENT_DEVICE, nullptr));
        must(cairn_flag_create(&flag));
        for (uint64_t said = go_on; said != finished;) {
            must(cairn_rows_append_blank(rows, nullptr, 1, nullptr));
            must(cairn_rows_get_span(rows, &span, nullptr));
            kernel<<<pass_blocks, block_threads>>>(span, flag);
            must(cairn_flag_wait(flag, &said, CAIRN_NO_TIME_LIMIT, nullptr));
        }
        finish_kernels();
    });
    require(span.count == passes &&
            read_one(static_cast<int *>(span.data) + size_t{passes} * row_length - 1) == passes);
    must(cairn_flag_destroy(flag, nullptr));
    must(cairn_rows_destroy(rows, nullptr));
    return 1e6 * seconds / passes;
}

// Only the new pointer is uploaded, into a table that is large enough from the start.
double plain_row_pass_time() {
    load(plain_pass);
    std::vector<int *> rows;
    int **table = nullptr;
    int *flag = nullptr;
    const double seconds = seconds_of([&] {
        check(cudaMalloc(&table, passes * sizeof *table));
        check(cudaMalloc(&flag, sizeof *flag));
        for (int said = go_on; said != finished; said = read_one(flag)) {
            const size_t i = rows.size();
            check(cudaMalloc(&rows.emplace_back(), row_bytes));
            check(cudaMemcpy(table + i, &rows[i], sizeof *table, cudaMemcpyHostToDevice));
            plain_pass<<<pass_blocks, block_threads>>>(table, i, flag);
        }
        finish_kernels();
    });
    require(rows.size() == passes && read_one(rows.back() + row_length - 1) == passes);
    std::for_each(rows.begin(), rows.end(), cudaFree);
    check(cudaFree(table));
    check(cudaFree(flag));
    return 1e6 * seconds / passes;
}

double row_read_rate(Layout layout) {
    if (layout == Layout::flat) {
        const auto array = zeroed_array<int>(size_t{read_rows} * row_length);
        return read_rate(array.get(), [&](Word *total) {
            sum_flat<<<read_rows, block_threads>>>(array.get(), row_length, total);
        });
    }
    const bool is_jagged = layout == Layout::jagged;
    cairn_rows rows = nullptr;
    must(cairn_rows_create(&rows, sizeof(int), is_jagged ? CAIRN_JAGGED : row_length,
                           CAIRN_CURRENT_DEVICE, nullptr));
    for (size_t i = 0; i < read_rows; i++) {
        // Pairs of jagged rows differ from the equal ones by as much, either way.
        const size_t difference = i / 2 * 37 % (row_length / 2);
        const size_t length = i % 2 == 0 ? row_length - difference : row_length + difference;
        must(cairn_rows_append_blank(rows, is_jagged ? &length : nullptr, 1, nullptr));
    }
    cairn_rows_span span{};
    must(cairn_rows_get_span(rows, &span, nullptr));
    const double rate = read_rate(
        span.data, [&](Word *total) { sum_rows<<<read_rows, block_threads>>>(span, total); });
    must(cairn_rows_destroy(rows, nullptr));
    return rate;
}

double jagged_add_rate() {
    load(add_jagged);
    cairn_rows rows = nullptr;
    cairn_rows_view view{};
    must(cairn_rows_create(&rows, sizeof(int), CAIRN_JAGGED, CAIRN_CURRENT_DEVICE, nullptr));
    raise_clocks();
    must(cairn_rows_get_view(rows, &view, nullptr));
    const double seconds = seconds_of([&] {
        add_jagged<<<full_grid, block_threads>>>(view);
        finish_kernels();
    });
    cairn_rows_span span{};
    must(cairn_rows_get_span(rows, &span, nullptr));
    must(cairn_rows_check(rows, nullptr));
    must(cairn_rows_destroy(rows, nullptr));
    require(span.count == grid_threads * rows_per_thread);
    return static_cast<double>(span.count) / seconds / 1e9;
}

} // namespace bench::containers
