// Vectors and arenas: growth under kernels and from the host.
#include "kernels.hpp"

#include <cairn/cairn.hpp>

#include <algorithm>
#include <memory>
#include <thread>

namespace bench::containers {
namespace {

constexpr unsigned per_thread = 256;
constexpr size_t all_pushes = grid_threads * per_thread;
constexpr size_t mib = size_t{1} << 20;

// Each of these four pushes every number below all_pushes once.

__global__ void push_singly(cairn_vector_view vector) {
    for (unsigned i = 0; i < per_thread; i++) {
        const Word value = thread_number() * per_thread + i;
        cairn_vector_push(vector, &value);
    }
}

__global__ void push_through_cpp(cairn_vector_view untyped) {
    const cairn::vector_view<Word> vector(untyped);
    for (unsigned i = 0; i < per_thread; i++) {
        vector.push_back(thread_number() * per_thread + i);
    }
}

__global__ void push_by_sixteen(cairn_vector_view vector) {
    for (unsigned i = 0; i < per_thread; i += 16) {
        Word values[16];
        for (unsigned j = 0; j < 16; j++) {
            values[j] = thread_number() * per_thread + i + j;
        }
        cairn_vector_push_many(vector, values, 16);
    }
}

// In each turn a thread pushes 0 to 3 elements.
__global__ void push_divergently(cairn_vector_view vector) {
    for (unsigned i = 0, turn = 0; i < per_thread; turn++) {
        const unsigned count = min(scramble(thread_number() << 16 | turn) % 4, per_thread - i);
        auto *slots = static_cast<Word *>(cairn_vector_extend(vector, count, nullptr));
        for (unsigned j = 0; slots && j < count; j++) {
            slots[j] = thread_number() * per_thread + i + j;
        }
        i += count;
    }
}

__global__ void push_flat(Word *array, Word *size) {
    for (unsigned i = 0; i < per_thread; i++) {
        const Word first = threadIdx.x % 32 == 0 ? atomicAdd(size, 32) : 0;
        array[__shfl_sync(~0U, first, 0) + threadIdx.x % 32] = thread_number() * per_thread + i;
    }
}

// Gives 0 if the array has every number below `count`, in any order.
__global__ void compare_with_all_numbers(const Word *array, size_t count, Word *difference) {
    Word own = 0;
    for (size_t i = thread_number(); i < count; i += grid_threads) {
        own += Word{scramble(array[i])} - scramble(i);
    }
    add_up(difference, own);
}

void require_all_numbers(const void *array) {
    const auto difference = zeroed_array<Word>(1);
    compare_with_all_numbers<<<full_grid, block_threads>>>(static_cast<const Word *>(array),
                                                           all_pushes, difference.get());
    require(read_one(difference.get()) == 0);
}

__global__ void push_zeros(cairn_vector_view vector, size_t count) {
    const Word zeros[16] = {};
    for (size_t i = thread_number() * 16; i < count; i += grid_threads * 16) {
        cairn_vector_push_many(vector, zeros, 16);
    }
}

constexpr unsigned takes_per_thread = 32;

__global__ void take_blocks(cairn_arena_view arena, Word *bytes) {
    Word own = 0;
    for (unsigned i = 0; i < takes_per_thread; i++) {
        const unsigned size = 16 * (1 + scramble(thread_number() << 16 | i) % 8);
        if (auto *block = static_cast<unsigned *>(cairn_arena_take(arena, size))) {
            *block = size;
            own += size;
        }
    }
    add_up(bytes, own);
}

class Vector {
  public:
    explicit Vector(size_t element_size) {
        must(cairn_vector_create(&handle, element_size, CAIRN_CURRENT_DEVICE, nullptr));
    }
    ~Vector() {
        cairn_vector_destroy(handle, CAIRN_ANY_STREAM);
    }
    Vector(const Vector &) = delete;
    Vector &operator=(const Vector &) = delete;

    cairn_vector get() const {
        return handle;
    }
    cairn_vector_view view() const {
        cairn_vector_view taken{};
        must(cairn_vector_get_view(handle, &taken, nullptr));
        return taken;
    }
    cairn_vector_span span() const {
        cairn_vector_span taken{};
        must(cairn_vector_get_span(handle, &taken, nullptr));
        return taken;
    }

  private:
    cairn_vector handle = nullptr;
};

size_t free_bytes() {
    size_t available = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&available, &total));
    return available;
}

// From here on, all that cairn takes is counted: the pool's memory too.
size_t free_bytes_after_trim() {
    must(cairn_trim());
    return free_bytes();
}

double held_ratio(size_t free_before, size_t used) {
    return static_cast<double>(free_before - free_bytes()) / static_cast<double>(used);
}

double push_and_measure(const Vector &vector, size_t bytes, size_t free_before) {
    const size_t count = bytes / (16 * sizeof(Word)) * 16;
    const size_t size_before = vector.span().size;
    push_zeros<<<full_grid, block_threads>>>(vector.view(), count);
    const size_t size = vector.span().size;
    require(size == size_before + count);
    return held_ratio(free_before, size * sizeof(Word));
}

} // namespace

double push_rate(Pushes pushes, Room room) {
    auto *kernel = pushes == Pushes::singly ? push_singly : push_by_sixteen;
    kernel = pushes == Pushes::through_cpp ? push_through_cpp : kernel;
    kernel = pushes == Pushes::divergently ? push_divergently : kernel;
    load(kernel);
    const Vector vector(sizeof(Word));
    if (room == Room::reserved) {
        must(cairn_vector_reserve(vector.get(), all_pushes, nullptr));
    }
    const bool is_view_old = room == Room::empty_with_old_view;
    cairn_vector_view view{};
    if (is_view_old) {
        view = vector.view();
        std::this_thread::sleep_for(std::chrono::milliseconds(400));
    }
    raise_clocks();
    view = is_view_old ? view : vector.view();
    const double seconds = seconds_of([&] {
        kernel<<<full_grid, block_threads>>>(view);
        finish_kernels();
    });
    require(vector.span().size == all_pushes);
    require_all_numbers(view.data);
    return all_pushes / seconds / 1e9;
}

double flat_push_rate() {
    load(push_flat);
    const auto array = zeroed_array<Word>(all_pushes);
    const auto size = zeroed_array<Word>(1);
    raise_clocks();
    const double seconds = seconds_of([&] {
        push_flat<<<full_grid, block_threads>>>(array.get(), size.get());
        finish_kernels();
    });
    require_all_numbers(array.get());
    return all_pushes / seconds / 1e9;
}

double arena_take_rate() {
    load(take_blocks);
    const auto bytes = zeroed_array<Word>(1);
    cairn_arena arena = nullptr;
    cairn_arena_view view{};
    must(cairn_arena_create(&arena, CAIRN_CURRENT_DEVICE, nullptr));
    raise_clocks();
    must(cairn_arena_get_view(arena, &view, nullptr));
    const double seconds = seconds_of([&] {
        take_blocks<<<full_grid, block_threads>>>(view, bytes.get());
        finish_kernels();
    });
    size_t mark = 0;
    must(cairn_arena_get_mark(arena, &mark, nullptr));
    must(cairn_arena_destroy(arena, nullptr));
    require(mark == read_one(bytes.get()));
    return grid_threads * takes_per_thread / seconds / 1e9;
}

double resize_time(size_t size, size_t step) {
    std::unique_ptr<Vector> vector;
    const double seconds = seconds_of([&] {
        vector = std::make_unique<Vector>(sizeof(int));
        for (size_t bytes = step; bytes <= size; bytes += step) {
            must(cairn_vector_resize(vector->get(), bytes / sizeof(int), nullptr));
        }
        finish_kernels();
    });
    const cairn_vector_span span = vector->span();
    require(span.size == size / step * step / sizeof(int));
    require(read_one(static_cast<const int *>(span.data) + span.size - 1) == 0);
    return 1e3 * seconds;
}

// The ratio is worst with the first element past the capacity.
double held_when_the_host_grows(size_t least, size_t most) {
    const size_t free_before = free_bytes_after_trim();
    const Vector vector(1);
    double worst = 0;
    for (size_t size = 1; size <= most;) {
        must(cairn_vector_resize(vector.get(), size, nullptr));
        worst = size >= least ? std::max(worst, held_ratio(free_before, size)) : worst;
        cairn_container_stats stats{};
        must(cairn_vector_get_stats(vector.get(), &stats, nullptr));
        size = size < least ? std::min(least, stats.capacity_bytes + 1) : stats.capacity_bytes + 1;
    }
    return worst;
}

// Both by many kernels that add a little, and by one that adds all.
double held_when_kernels_grow(size_t least, size_t most) {
    load(push_zeros);
    double worst = 0;
    for (size_t size = least; size <= most; size += size / 9) {
        const size_t free_before = free_bytes_after_trim();
        worst = std::max(worst, push_and_measure(Vector(sizeof(Word)), size, free_before));
    }
    const size_t free_before = free_bytes_after_trim();
    const Vector vector(sizeof(Word));
    for (size_t size = 0, more = least; size + more <= most; more = std::max(mib, size / 100)) {
        worst = std::max(worst, push_and_measure(vector, more, free_before));
        size += more;
    }
    return worst;
}

} // namespace bench::containers
