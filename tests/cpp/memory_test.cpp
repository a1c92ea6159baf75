// Owning types, errors and allocators.
#include "../../sim/control.h"
#include "other_unit.hpp"
#include "support.hpp"

#include <array>
#include <list>
#include <map>

namespace {

using cairn::span;

static_assert(std::is_convertible_v<cairn::pinned_vector<int> &, span<int>>);
static_assert(std::is_convertible_v<const cairn::managed_vector<int> &, span<const int>>);
static_assert(std::is_convertible_v<span<int>, span<const int>>);
static_assert(!std::is_convertible_v<std::vector<int> &, span<int>>);
static_assert(!std::is_convertible_v<const cairn::pinned_vector<int> &, span<int>>);
static_assert(!std::is_convertible_v<const cairn::device_buffer<int> &, span<int>>);
static_assert(!std::is_copy_constructible_v<cairn::device_buffer<int>>);
static_assert(std::is_nothrow_move_assignable_v<cairn::device_buffer<int>>);
static_assert(std::is_trivially_copyable_v<span<int>>);

struct alignas(4096) page {
    char bytes[4096];
};

void stream_zero_is_settled_by_the_callers_file() {
    CHECK(resolve() == CAIRN_LEGACY_STREAM);
    CHECK(default_stream_of_other_unit() == CAIRN_PER_THREAD_STREAM);
    CHECK(resolve(CAIRN_ANY_STREAM) == CAIRN_ANY_STREAM);
}

template <cairn_kind kind> void check_buffers() {
    const std::vector<int> sent = numbers(100'000);
    {
        cairn::buffer<int, kind> first(sent.size(), CAIRN_PER_THREAD_STREAM);
        CHECK_EQ(kind_of(first.data()), kind);
        cairn::copy_async(first, sent, CAIRN_PER_THREAD_STREAM);
        cairn::buffer<int, kind> second(7);
        second = std::move(first);
        CHECK_EQ(stats_of(kind).live_blocks, 1);
        std::array<int, 2> tail{};
        cairn::copy(tail, second.span().subspan(sent.size() - 2, 2), CAIRN_PER_THREAD_STREAM);
        CHECK(tail[0] == 99'998 && tail[1] == 99'999);

        cairn::buffer<page, kind> pages(3);
        CHECK_EQ(reinterpret_cast<uintptr_t>(pages.data()) % alignof(page), 0);
        pages.mark_used(CAIRN_PER_THREAD_STREAM);
        pages.reset(nullptr);
        CHECK(!pages.data() && pages.size() == 0);
        CHECK(!(cairn::buffer<int, kind>(0).data()));
    }
    CHECK_EQ(stats_of(kind).live_blocks, 0);
}

void buffers_of_each_kind_own_their_block() {
    check_buffers<CAIRN_KIND_DEVICE>();
    check_buffers<CAIRN_KIND_PINNED>();
    check_buffers<CAIRN_KIND_MANAGED>();

    cairn::pinned_buffer<int> on_host(4);
    std::iota(on_host.begin(), on_host.end(), 1);
    CHECK_EQ(std::accumulate(std::cbegin(on_host), std::cend(on_host), 0), 10);
}

void failures_are_exceptions_that_name_the_cause() {
    cairn_pool_options options{};
    options.limit = 4 << 20;
    cairn::pool small(options);
    try {
        const cairn::device_buffer<char> large(small, 5 << 20);
        CHECK(!large.data());
    } catch (const cairn::out_of_memory &failure) {
        CHECK(strstr(failure.what(), "limit 4 MiB"));
    }
    CHECK_EQ(small.stats().failures, 1);
    try {
        const cairn::device_buffer<int> overflowing(SIZE_MAX / 4 + 2);
        fail_test(__FILE__, __LINE__, "%zu elements were allocated", overflowing.size());
    } catch (const cairn::out_of_memory &failure) {
        CHECK(strstr(failure.what(), "elements of 4 bytes overflows"));
    }
    CHECK_EQ(refusal_of([&] { const cairn::pinned_buffer<int> wrong(small, 1); }, "another kind"),
             CAIRN_BAD_ARGUMENT);
    cairn::device_buffer<int> three(small, 3);
    CHECK_EQ(refusal_of([&] { cairn::copy(three, numbers(4)); }, "3 elements, where 4"),
             CAIRN_BAD_ARGUMENT);
    CHECK_EQ(refusal_of([&] { small.reset(nullptr); }, "live blocks"), CAIRN_BUSY);
    three = {};
    small.trim();
    CHECK_EQ(small.stats().held_bytes, 0);
}

template <cairn_kind kind> void check_containers(std::pmr::memory_resource *resource) {
    {
        std::vector<int, cairn::allocator<int, kind>> grown;
        std::pmr::vector<page> pages(2, resource);
        std::list<int, cairn::allocator<int, kind>> nodes;
        for (int i = 0; i < 1000; i++) {
            grown.push_back(i);
            nodes.push_back(i);
        }
        CHECK(kind_of(grown.data()) == kind && kind_of(&nodes.back()) == kind &&
              kind_of(pages.data()) == kind);
        CHECK_EQ(reinterpret_cast<uintptr_t>(pages.data()) % alignof(page), 0);
        const span<const int> all = grown;
        CHECK_EQ(std::accumulate(all.begin(), all.end(), 0), 499'500);
        CHECK(runs_out([&] { grown.reserve(size_t{1} << 50); }) && grown[999] == 999);
        void *const nothing = resource->allocate(0);
        CHECK(nothing);
        resource->deallocate(nothing, 0);
    }
    CHECK_EQ(stats_of(kind).live_blocks, 0);
}

void a_damaged_buffer_is_given_up_by_the_reset_that_throws() {
    setenv("CAIRN_CHECK", "1", 1);
    cairn::pinned_buffer<char> damaged(100);
    *damaged.end() = 0;
    CHECK_EQ(refusal_of([&] { damaged.reset(nullptr); }, "at offset 100"), CAIRN_CORRUPTED);
    CHECK(!damaged.data() && damaged.size() == 0);
}

void standard_containers_take_pinned_and_managed_memory() {
    check_containers<CAIRN_KIND_PINNED>(cairn::pmr::pinned_resource());
    check_containers<CAIRN_KIND_MANAGED>(cairn::pmr::managed_resource());
    CHECK(*cairn::pmr::pinned_resource() != *cairn::pmr::managed_resource());
}

// They are destroyed after main has returned.
void static_containers_end_quietly() {
    static std::pmr::vector<int> late(cairn::pmr::pinned_resource());
    static cairn::device_buffer<int> block;
    late.resize(1000, 7);
    block = cairn::device_buffer<int>(late.size());
    cairn::copy(block, late);
    CHECK_EQ(stats_of(CAIRN_KIND_DEVICE).live_bytes, 4000);
}

void a_registration_lasts_for_its_scope() {
    std::vector<int> own = numbers(5000);
    void *on_device = nullptr;
    {
        const cairn::registration pinned(own);
        CHECK_EQ(cairn_get_device_pointer(&on_device, own.data()), CAIRN_OK);
        CHECK(pinned.span().data() == on_device && pinned.span().size() == own.size());
    }
    CHECK_EQ(cairn_get_device_pointer(&on_device, own.data()), CAIRN_BAD_ARGUMENT);
    CHECK_EQ(cairn::registration(span(own.data(), own.size())).span().size(), own.size());
    const std::vector<int> none;
    CHECK(cairn::registration(none).span().empty());
}

// Another test runs this one with a trace, and looks for its name there.
[[gnu::noinline]] void a_label_lasts_for_its_scope() {
    {
        const cairn::label outer("outer");
        const cairn::label inner(std::string("inner"));
        const cairn::device_buffer<int> block(10);
        std::vector<int, cairn::pinned_allocator<int>> grown;
        grown.resize(1000);
    }
    CHECK_EQ(refusal_of([] { const cairn::label none(nullptr); }, "`text` is NULL"),
             CAIRN_BAD_ARGUMENT);
    CHECK_EQ(cairn_label_pop(), CAIRN_BAD_ARGUMENT);
}

void an_imported_buffer_outlives_the_exported_one() {
    cairn_pool_options options{};
    options.backing = CAIRN_BACKING_SHAREABLE;
    const cairn::pool pool(options);
    const std::vector<int> sent = numbers(1000);
    cairn::device_buffer<int> exported(pool, sent.size());
    cairn::copy_async(exported, sent);
    const cairn::device_buffer<int> imported(exported.share());
    exported.reset(nullptr);
    std::vector<int> received(imported.size());
    cairn::copy(received, imported);
    CHECK(received == sent);
}

template <class Work> uint64_t driver_calls_of(const Work &work) {
    void (*get_counts)(cairn_sim_counts *) = nullptr;
    if (cairn_get_driver_function(static_cast<void *>(&get_counts), "cairn_sim_get_counts") !=
        CAIRN_OK) {
        skip_test("only the simulated driver counts its calls");
    }
    cairn_sim_counts before;
    cairn_sim_counts after;
    work(); // whose first time may differ
    get_counts(&before);
    work();
    get_counts(&after);
    return after.calls - before.calls;
}

void the_wrappers_add_no_driver_calls() {
    std::vector<int> host = numbers(4);
    const size_t bytes = host.size() * sizeof(int);
    cairn::rows<int> rows(host.size());
    rows.push_back(host);
    const uint64_t in_c = driver_calls_of([&] {
        void *block = nullptr;
        cairn::check(cairn_alloc(&block, bytes, nullptr));
        cairn::check(cairn_copy(block, host.data(), bytes, nullptr));
        cairn::check(cairn_rows_read(rows.get(), host.data(), 0, 1, nullptr));
        cairn::check(cairn_free(block, nullptr));
    });
    const uint64_t wrapped = driver_calls_of([&] {
        cairn::device_buffer<int> made(host.size(), nullptr);
        cairn::device_buffer<int> moved = std::move(made);
        cairn::copy(moved, host);
        CHECK(rows.to_host(0) == host);
    });
    CHECK_EQ(wrapped, in_c);
}

} // namespace

RUN_TESTS(TEST(the_wrappers_add_no_driver_calls), TEST(stream_zero_is_settled_by_the_callers_file),
          TEST(buffers_of_each_kind_own_their_block),
          TEST(failures_are_exceptions_that_name_the_cause),
          TEST(a_damaged_buffer_is_given_up_by_the_reset_that_throws),
          TEST(standard_containers_take_pinned_and_managed_memory),
          TEST(static_containers_end_quietly), TEST(a_registration_lasts_for_its_scope),
          TEST(an_imported_buffer_outlives_the_exported_one), TEST(a_label_lasts_for_its_scope))
