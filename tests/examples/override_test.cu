// <cairn/override.h> in a program of two files. Built twice: without -rdc and with it.
#include "check.h"
#include "override_forms.hpp"
#include "runtime_checks.hpp"

#include <cairn/override.h>

#include <array>
#include <cstring>
#include <memory>
#include <vector>

namespace {

struct Constructed {
    int value = 7;
};

struct alignas(Aligned) AlignedConstructed : Constructed {};

struct NothrowBlocks {
    Constructed *single;
    Constructed *array;
    AlignedConstructed *aligned;
    AlignedConstructed *aligned_array;
};

__global__ void allocate_nothrow(NothrowBlocks *blocks, size_t length) {
    blocks->single = new (std::nothrow_t{}) Constructed;
    blocks->array = new (std::nothrow_t{}) Constructed[length];
    blocks->aligned = new (std::nothrow_t{}) AlignedConstructed;
    blocks->aligned_array = new (std::nothrow_t{}) AlignedConstructed[length];
}

__global__ void free_nothrow(const NothrowBlocks *blocks) {
    delete blocks->single;
    delete[] blocks->array;
    delete blocks->aligned;
    delete[] blocks->aligned_array;
}

void allocate_in_this_file(Blocks *blocks) {
    allocate_every_form<<<1, 1>>>(blocks, Blocks::array_length);
}

void free_in_this_file(const Blocks *blocks) {
    free_every_form<<<1, 1>>>(blocks);
}

void finish_kernels() {
    CUDA(cudaGetLastError());
    CUDA(cudaDeviceSynchronize());
}

// For kernels and the host alike. No byte is zero, so a NULL in it was put there by a kernel.
template <class T> T *shared_record() {
    void *record = nullptr;
    CUDA(cudaHostAlloc(&record, sizeof(T), cudaHostAllocMapped));
    return static_cast<T *>(memset(record, 0xff, sizeof(T)));
}

std::array<const void *, Blocks::count> all_of(const Blocks &blocks) {
    return {blocks.from_malloc,   blocks.from_aligned_malloc, blocks.single,
            blocks.array,         blocks.empty_array,         blocks.aligned,
            blocks.aligned_array, blocks.counted_array};
}

bool is_aligned(const void *block) {
    return reinterpret_cast<uintptr_t>(block) % alignof(Aligned) == 0;
}

uint64_t live_blocks(cairn_heap heap) {
    finish_kernels();
    cairn_heap_stats stats{};
    OK(cairn_heap_get_stats(heap, &stats));
    return stats.live_blocks;
}

int value_on_device(const Constructed *object) {
    int value = 0;
    CUDA(cudaMemcpy(&value, object, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

void check_every_request_gives_null() {
    for (const auto allocate : {allocate_in_this_file, allocate_in_other_file}) {
        auto *blocks = shared_record<Blocks>();
        allocate(blocks);
        free_in_this_file(blocks);
        finish_kernels();
        for (const void *block : all_of(*blocks)) {
            CHECK(!block);
        }
    }
    auto *blocks = shared_record<NothrowBlocks>();
    allocate_nothrow<<<1, 1>>>(blocks, 3);
    finish_kernels();
    CHECK(!blocks->single && !blocks->array && !blocks->aligned && !blocks->aligned_array);
}

void check_hand_over(cairn_heap heap, void (*allocate)(Blocks *), void (*release)(const Blocks *)) {
    auto *blocks = shared_record<Blocks>();
    blocks->destroyed = 0;
    allocate(blocks);
    CHECK_EQ(live_blocks(heap), Blocks::count);
    for (const void *block : all_of(*blocks)) {
        CHECK(block);
    }
    CHECK(is_aligned(blocks->from_aligned_malloc));
    CHECK(is_aligned(blocks->aligned) && is_aligned(blocks->aligned_array));
    release(blocks);
    CHECK_EQ(live_blocks(heap), 0);
    CHECK_EQ(blocks->destroyed, Blocks::array_length);
    OK(cairn_heap_status(heap));
}

// Needs no GPU. A replacement that reached the host would end the process here.
void the_host_keeps_its_own_heap() {
    const std::unique_ptr<void, void (*)(void *)> bytes(malloc(100), free);
    const std::unique_ptr<Constructed> single(new (std::nothrow) Constructed);
    const std::vector<AlignedConstructed> aligned(3);
    const std::vector<Constructed> many(1000);
    CHECK(bytes && is_aligned(aligned.data()));
    CHECK_EQ(single->value + aligned.back().value + many.back().value, 21);
}

void requests_give_null_before_set_up() {
    check_every_request_gives_null();
}

void one_line_serves_both_files() {
    cairn_heap heap{};
    OK(cairn_override_start(&heap));
    check_hand_over(heap, allocate_in_this_file, free_in_other_file);
    check_hand_over(heap, allocate_in_other_file, free_in_this_file);
}

void another_heap_or_none_can_be_chosen() {
    cairn_heap first{};
    cairn_heap second{};
    OK(cairn_override_start(&first));
    OK(cairn_heap_create(&second, CAIRN_CURRENT_DEVICE, nullptr));
    OK(cairn_override_use(second));
    OK(cairn_heap_destroy(first));
    check_hand_over(second, allocate_in_other_file, free_in_this_file);
    OK(cairn_override_use(cairn_heap{}));
    check_every_request_gives_null();
}

void nothrow_new_constructs_only_what_fits() {
    cairn_heap_options options{};
    options.size = options.limit = size_t{32} << 20;
    cairn_heap heap{};
    OK(cairn_override_start(&heap, &options));
    auto *blocks = shared_record<NothrowBlocks>();

    allocate_nothrow<<<1, 1>>>(blocks, 3);
    CHECK_EQ(live_blocks(heap), 4);
    CHECK(is_aligned(blocks->aligned) && is_aligned(blocks->aligned_array));
    CHECK_EQ(value_on_device(blocks->array + 2), 7);
    CHECK_EQ(value_on_device(blocks->aligned_array + 2), 7);
    free_nothrow<<<1, 1>>>(blocks);
    CHECK_EQ(live_blocks(heap), 0);

    allocate_nothrow<<<1, 1>>>(blocks, options.limit);
    CHECK_EQ(live_blocks(heap), 2);
    CHECK(!blocks->array && !blocks->aligned_array);
    CHECK_EQ(value_on_device(blocks->single), 7);
    CHECK(cairn_heap_status(heap) != CAIRN_OK);
}

} // namespace

RUN_TESTS(TEST(the_host_keeps_its_own_heap), TEST(requests_give_null_before_set_up),
          TEST(one_line_serves_both_files), TEST(another_heap_or_none_can_be_chosen),
          TEST(nothrow_new_constructs_only_what_fits))
