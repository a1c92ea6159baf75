// Containers, their views, and heaps. Compiled by nvcc the bodies run as kernels; otherwise the
// host runs them, on the simulated driver's memory.
#include "support.hpp"

#include <algorithm>

#ifdef __CUDACC__
#define BODY [=] __device__(unsigned i)
#else
#define BODY [=](unsigned i)
#endif

namespace {

#ifdef __CUDACC__
template <class Body> __global__ void each(unsigned count, Body body) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) {
        body(i);
    }
}

template <class Body> void launch(unsigned count, const Body &body) {
    each<<<(count + 127) / 128, 128>>>(count, body);
    CHECK_EQ(cudaDeviceSynchronize(), cudaSuccess);
}
#else
template <class Body> void launch(unsigned count, const Body &body) {
    cairn::device_buffer<char> waits_for_the_device(1);
    waits_for_the_device = {};
    for (unsigned i = 0; i < count; i++) {
        body(i);
    }
}
#endif

void a_vector_grows_from_both_sides() {
    cairn::vector<int> vector;
    vector.push_back(0);
    vector.append(numbers(9, 1));
    const cairn::vector_view<int> view = vector.view();
    launch(
        1000, BODY {
            const int first = view[9] + 1 + 5 * static_cast<int>(i);
            const int two[] = {first + 1, first + 2};
            view.push_back(first);
            view.append(two, 2);
            int next = first + 3;
            for (int &element : view.extend(2)) {
                element = next++;
            }
        });
    std::vector<int> all = vector.to_host();
    std::sort(all.begin(), all.end());
    CHECK(all == numbers(5010));

    vector.resize(3);
    vector.write(1, numbers(2, 40));
    const cairn::span<int> span = vector.span();
    launch(1, BODY { span[i] = static_cast<int>(view.size() + span.size()); });
    CHECK((vector.to_host() == std::vector<int>{6, 40, 41}));
    vector.clear();
    vector.shrink_to_fit();
    vector.reserve(5'000'000);
    CHECK(vector.size() == 0 && vector.stats().capacity_bytes >= 20'000'000);
}

void a_refused_push_throws_at_the_next_call() {
    cairn_container_options options{};
    options.limit = 100 * sizeof(int);
    cairn::vector<int> vector(options);
    const cairn::vector_view<int> view = vector.view();
    launch(130, BODY { view.push_back(static_cast<int>(i)); });
    CHECK(runs_out([&] { static_cast<void>(vector.size()); }));
    CHECK_EQ(vector.size(), 100);
}

void check_rows(size_t row_length) {
    cairn::rows<int> rows(row_length);
    rows.push_back(numbers(3, 10));
    rows.push_blank(3);
    const cairn::rows_view<int> view = rows.view();
    launch(
        50, BODY {
            size_t index = 0;
            const cairn::span<int> row = view.add(row_length == cairn::jagged ? i % 4 : 3, &index);
            for (int &element : row) {
                element = static_cast<int>(index) + view[0][2];
            }
        });
    const cairn::rows_span<int> m = rows.span();
    CHECK(m.size() == 52 && (m.offsets() != nullptr) == (row_length == cairn::jagged));
    launch(3, BODY { m[1][i] = -m[0][i] * static_cast<int>(m[1].size()); });
    CHECK((rows.to_host(1) == std::vector<int>{-30, -33, -36}));
    size_t elements = 0;
    for (size_t i = 2; i < rows.size(); i++) {
        const std::vector<int> row = rows.to_host(i);
        CHECK(row == std::vector<int>(row.size(), static_cast<int>(i) + 12));
        elements += row.size();
    }
    CHECK_EQ(elements, row_length == cairn::jagged ? 73 : 150);
    rows.truncate(1);
    CHECK_EQ(rows.stats().used_bytes, 3 * sizeof(int));
}

void rows_are_indexed_twice() {
    check_rows(3);
    check_rows(cairn::jagged);
    cairn::rows<int> equal(3);
    CHECK_EQ(refusal_of([&] { equal.push_back(numbers(2)); }, "2 elements"), CAIRN_BAD_ARGUMENT);
    CHECK_EQ(refusal_of([&] { equal.push_blank(2); }, "another length"), CAIRN_BAD_ARGUMENT);
}

void pitched_arrays_are_indexed_by_dimension() {
    cairn::array_2d<int> plane(5, 3);
    cairn::array_3d<int> volume(5, 3, 2, CAIRN_LEGACY_STREAM);
    plane.write(numbers(15));
    const auto a = plane.view();
    const auto b = volume.view();
    launch(
        30, BODY {
            const size_t x = i % b.width();
            const size_t y = i / b.width() % b.height();
            b[i / 15][y][x] = a[y][x] + static_cast<int>((b.depth() - 1) * 15 * (i / 15));
        });
    std::vector<int> flat(volume.size());
    volume.read(flat);
    CHECK(flat == numbers(30));
    CHECK_EQ(refusal_of([&] { plane.read(flat); }, "where 15"), CAIRN_BAD_ARGUMENT);
}

class metres {
  public:
    explicit metres(int given) : value(given) {}

    bool operator==(const metres &other) const {
        return value == other.value;
    }

  private:
    int value;
};

void elements_need_no_default_constructor() {
    cairn::vector<metres> vector;
    cairn::rows<metres> rows(cairn::jagged);
    vector.push_back(metres(7));
    rows.push_back(vector.span());
    CHECK(vector.to_host() == std::vector{metres(7)} && rows.to_host(0) == vector.to_host());
}

struct ticket {
    int number;
};
void operator&(const ticket &) = delete;

void kernels_push_an_element_whatever_its_address_operator_does() {
    cairn::vector<ticket> tickets;
    const cairn::vector_view<ticket> view = tickets.view();
    launch(1, BODY { view.push_back(ticket{static_cast<int>(i) + 7}); });
    CHECK_EQ(tickets.to_host().at(0).number, 7);
}

struct frame {
    char pixels[12 << 20];
};
void operator&(const frame &) = delete;

void elements_may_be_bools_or_larger_than_the_stack() {
    cairn::vector<bool> flags;
    cairn::rows<bool> rows(2);
    flags.append({true, false});
    rows.push_back(flags.span());
    CHECK((flags.to_host() == std::vector{true, false}) && rows.to_host(0) == flags.to_host());

    static frame shown;
    shown.pixels[sizeof shown.pixels - 1] = 7;
    cairn::vector<frame> frames;
    frames.push_back(shown);
    CHECK_EQ(frames.to_host()[0].pixels[sizeof shown.pixels - 1], 7);
}

void lists_go_in_and_const_owners_are_read() {
    cairn::vector<int> vector;
    cairn::rows<int> rows(2);
    cairn::array_2d<int> plane(1, 2);
    vector.append({0, 0});
    vector.write(1, {1});
    rows.push_back({0, 20});
    plane.write({0, 300});
    const int table[] = {0, 4000};
    const cairn::once uploaded(table);

    const cairn::span<const int> v = std::as_const(vector).span();
    const cairn::rows_span<const int> m = std::as_const(rows).span();
    const cairn::array_view<const int, 2> a = std::as_const(plane).view();
    const cairn::rows_span<const int> same_m = rows.span();
    const cairn::array_view<const int, 2> same_a = plane.view();
    const cairn::span<const int> t = uploaded.span();
    const cairn::span<int> out = vector.span();
    launch(1, BODY { out[i] = v[1] + m[0][1] + a[1][0] + t[1] + same_m[0][1] + same_a[1][0]; });
    CHECK_EQ(vector.to_host()[0], 4641);
}

struct alignas(64) cell {
    int value;
    cell *next;
};

struct counted {
    CAIRN_ANYWHERE explicit counted(int *counter) : lives(counter) {
        *lives += 1;
    }
    CAIRN_ANYWHERE ~counted() {
        *lives += 10;
    }
    static void *operator new(size_t size) = delete;
    counted(const counted &) = delete;
    counted &operator=(const counted &) = delete;

  private:
    int *lives;
};

void heaps_and_arenas_give_typed_memory() {
    cairn::heap heap;
    cairn::arena arena;
    cairn::pinned_vector<int> results(64);
    const cairn::span<int> out = results;
    const cairn::span<int> table = arena.allocate<int>(64);
    cairn::copy(table, numbers(64));
    const size_t mark = arena.mark();
    const cairn::heap_view nodes = heap.view();
    const cairn::arena_view scratch = arena.view();
    launch(
        64, BODY {
            const cell *const made = nodes.create<cell>(table[i], scratch.allocate<cell>(2));
            const bool is_aligned =
                (reinterpret_cast<uintptr_t>(made) | reinterpret_cast<uintptr_t>(made->next)) %
                    64 ==
                0;
            out[i] = is_aligned ? made->value : -100;
            nodes.destroy(nodes.create<counted>(&out[i]));
        });
    heap.check();
    CHECK(std::vector<int>(results.begin(), results.end()) == numbers(64, 11));
    CHECK_EQ(heap.stats().live_blocks, 64);
    CHECK(arena.mark() >= mark + 64 * sizeof(cell) * 2);
    arena.rewind(mark);
    CHECK_EQ(arena.stats().used_bytes, mark);

    launch(1, BODY { out[i] = nodes.allocate<cell>(SIZE_MAX / 64 + 2) == nullptr; });
    CHECK_EQ(results[0], 1);
    CHECK_EQ(refusal_of([&] { heap.check(); }, ""), CAIRN_BAD_ARGUMENT);
    heap.clear();
    CHECK_EQ(heap.stats().live_blocks, 0);
}

void a_flag_reports_a_table_that_was_uploaded_once() {
    int table[] = {5, 6, 7};
    cairn::once uploaded(table);
    cairn::flag flag;
    const cairn::flag_view done = flag.view();
    const cairn::span<const int> on_device = uploaded.span();
    for (const int expected : {7, 8}) {
        CHECK(uploaded.span().data() == on_device.data());
        launch(1, BODY { done.set(static_cast<uint64_t>(on_device[i + 2])); });
        CHECK_EQ(flag.wait(), expected);
        table[2]++;
        uploaded.refresh();
    }
    launch(100, BODY { done.set((i / 100) + 9); });
    CHECK_EQ(flag.collect(), 9);
    CHECK_EQ(refusal_of([&] { flag.wait_for(std::chrono::hours(1000)); }, ""), CAIRN_NEVER_SET);
}

} // namespace

RUN_TESTS(TEST(a_vector_grows_from_both_sides), TEST(a_refused_push_throws_at_the_next_call),
          TEST(rows_are_indexed_twice), TEST(pitched_arrays_are_indexed_by_dimension),
          TEST(elements_need_no_default_constructor),
          TEST(kernels_push_an_element_whatever_its_address_operator_does),
          TEST(elements_may_be_bools_or_larger_than_the_stack),
          TEST(lists_go_in_and_const_owners_are_read), TEST(heaps_and_arenas_give_typed_memory),
          TEST(a_flag_reports_a_table_that_was_uploaded_once))
