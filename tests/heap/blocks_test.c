/* What one call gives: sizes, alignment, zeroing and reallocation. */
#include "heaps.h"

static cairn_heap start_with_a_default_heap(void) {
    start_device_of("1GiB");
    cairn_heap heap;
    CHECK_OK(cairn_heap_create(&heap, 0, NULL));
    return heap;
}

static void end_without_failures(cairn_heap heap) {
    CHECK_OK(cairn_heap_status(heap));
    end_heap(heap);
}

static void every_small_size_fits_with_little_waste(void) {
    const cairn_heap heap = start_with_a_default_heap();
    size_t last_room = 0;
    for (size_t size = 1; size <= PAGE / 2; size++) {
        char *block = cairn_heap_alloc(heap, size);
        const size_t room = cairn_heap_block_size(heap, block);
        CHECK_EQ((uintptr_t)block % 16, 0);
        CHECK_LE(size, room);
        CHECK_LE(last_room, room);
        CHECK_LE((uintptr_t)block % PAGE + room, PAGE);
        if (size <= 4 * KIB) {
            CHECK_LE(room, size + size / 16 + 15);
        } else {
            CHECK_EQ(PAGE / room, PAGE / ((size + 255) / 256 * 256));
        }
        last_room = room;
        cairn_heap_free(heap, block);
    }
    end_without_failures(heap);
}

static void neighbours_can_use_all_of_their_room(void) {
    const cairn_heap heap = start_with_a_default_heap();
    for (size_t size = 1; size <= 3 * PAGE;) {
        tagged blocks[5];
        size_t room = 0;
        for (size_t i = 0; i < COUNT_OF(blocks); i++) {
            void *ptr = cairn_heap_alloc(heap, size);
            room = cairn_heap_block_size(heap, ptr);
            CHECK_LE(size, room);
            blocks[i] = tag_block(ptr, room, size + i);
        }
        CHECK_EQ(heap_stats(heap).live_bytes, COUNT_OF(blocks) * room);
        for (size_t i = 0; i < COUNT_OF(blocks); i++) {
            free_tagged(heap, &blocks[i]);
        }
        size = room + 1;
    }
    end_without_failures(heap);
}

static void large_blocks_take_whole_pages(void) {
    const cairn_heap heap = start_with_a_default_heap();
    const size_t sizes[] = {PAGE / 2 + 1, PAGE,      PAGE + 1,      GROUP / 2,    GROUP / 2 + 1,
                            GROUP,        GROUP + 1, 3 * GROUP - 1, 100 * MIB + 1};
    char *blocks[COUNT_OF(sizes)];
    size_t live = 0;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const size_t room = (sizes[i] + PAGE - 1) / PAGE * PAGE;
        blocks[i] = cairn_heap_alloc(heap, sizes[i]);
        CHECK_EQ(cairn_heap_block_size(heap, blocks[i]), room);
        CHECK(is_usable(blocks[i], room, NULL));
        for (size_t j = 0; j < i; j++) {
            CHECK(!overlap(blocks[i], room, blocks[j], sizes[j]));
        }
        live += room;
        check_live(heap, i + 1, live);
    }
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        cairn_heap_free(heap, blocks[i]);
    }
    end_without_failures(heap);
}

/* Several at once, since the first slot of a page is aligned whatever its size. */
static void check_aligned(cairn_heap heap, size_t size, size_t alignment) {
    void *blocks[3];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = cairn_heap_alloc_aligned(heap, size, alignment);
        const size_t room = cairn_heap_block_size(heap, blocks[i]);
        if (room < size || (uintptr_t)blocks[i] % alignment || room % alignment) {
            fail_test(__FILE__, __LINE__, "%zu bytes aligned to %zu gave %zu at %p", size,
                      alignment, room, blocks[i]);
        }
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        cairn_heap_free(heap, blocks[i]);
    }
}

static void every_aligned_request_is_aligned(void) {
    const cairn_heap heap = start_with_a_default_heap();
    for (size_t alignment = 1; alignment <= PAGE; alignment *= 2) {
        for (size_t size = 0; size <= PAGE + alignment;) {
            const size_t step = size < 4 * KIB ? 16 : 256;
            check_aligned(heap, size + 1, alignment);
            size += alignment > step ? alignment : step;
            check_aligned(heap, size, alignment);
        }
    }
    end_without_failures(heap);
}

static void nothing_asked_is_nothing_given_and_no_failure(void) {
    const cairn_heap heap = start_with_a_default_heap();
    CHECK(!cairn_heap_alloc(heap, 0));
    CHECK(!cairn_heap_alloc_aligned(heap, 0, 64));
    CHECK(!cairn_heap_alloc_aligned(heap, 0, PAGE));
    CHECK(!cairn_heap_alloc_zeroed(heap, 0, SIZE_MAX));
    CHECK(!cairn_heap_alloc_zeroed(heap, SIZE_MAX, 0));
    CHECK(!cairn_heap_realloc(heap, NULL, 0));
    CHECK_EQ(cairn_heap_block_size(heap, NULL), 0);
    cairn_heap_free(heap, NULL);
    end_without_failures(heap);
}

static void zeroed_blocks_are_clear_in_used_memory(void) {
    start_device_of("1GiB");
    const cairn_heap heap = fixed_heap(SMALLEST_HEAP);
    tagged dirt = take_tagged(heap, GROUP, 1);
    free_tagged(heap, &dirt);
    const size_t shapes[][2] = {{1, 1}, {3, 5}, {17, 1}, {1000, 7}, {1, PAGE / 2}, {3, PAGE + 1}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        const size_t size = shapes[i][0] * shapes[i][1];
        tagged before = take_tagged(heap, size, 2);
        tagged zeroed = {cairn_heap_alloc_zeroed(heap, shapes[i][0], shapes[i][1]), size, 0};
        CHECK(zeroed.ptr);
        free_tagged(heap, &before);
        free_tagged(heap, &zeroed);
    }
    end_without_failures(heap);
}

static void realloc_keeps_contents_between_any_two_sizes(void) {
    const cairn_heap heap = start_with_a_default_heap();
    const size_t sizes[] = {1, 16, 17, 100, 4096, 4097, PAGE / 2, PAGE / 2 + 1, 2 * PAGE + 3};
    for (size_t i = 0; i < COUNT_OF(sizes) * COUNT_OF(sizes); i++) {
        const size_t from = sizes[i / COUNT_OF(sizes)];
        const size_t to = sizes[i % COUNT_OF(sizes)];
        tagged block = tag_block(cairn_heap_realloc(heap, NULL, from), from, i);
        char *moved = cairn_heap_realloc(heap, block.ptr, to);
        const size_t room = cairn_heap_block_size(heap, moved);
        CHECK_LE(to, room);
        CHECK_LE(room, 2 * to + 16);
        CHECK(from != to || moved == block.ptr);
        CHECK(is_intact((tagged){moved, from < to ? from : to, block.tag}));
        check_live(heap, 1, room);
        CHECK(!cairn_heap_realloc(heap, moved, 0));
    }
    end_without_failures(heap);
}

static void the_driver_can_copy_to_and_from_a_block(void) {
    const cairn_heap heap = start_with_a_default_heap();
    const size_t size = FIRST_SIZE + GROUP; /* so it lies in more than one mapping */
    void *block = cairn_heap_alloc(heap, size);
    CHECK(block);
    stamp(block, size, 7, NULL);
    CHECK(is_stamped(block, size, 7, NULL));
    tagged source = take_tagged(heap, 1000, 1);
    copy(block, source.ptr, source.size, NULL);
    finish(NULL);
    tagged copied = {block, source.size, source.tag};
    free_tagged(heap, &source);
    free_tagged(heap, &copied);
    end_without_failures(heap);
}

RUN_TESTS(TEST(every_small_size_fits_with_little_waste), TEST(neighbours_can_use_all_of_their_room),
          TEST(large_blocks_take_whole_pages), TEST(every_aligned_request_is_aligned),
          TEST(nothing_asked_is_nothing_given_and_no_failure),
          TEST(zeroed_blocks_are_clear_in_used_memory),
          TEST(realloc_keeps_contents_between_any_two_sizes),
          TEST(the_driver_can_copy_to_and_from_a_block))
