#include "heaps.h"

#include <stdlib.h>
#include <string.h>

void start_device_of(const char *memory) {
    setenv("CAIRN_SIM_MEMORY", memory, 1);
    start_gpu();
}

cairn_heap new_heap(size_t size, size_t limit) {
    const cairn_heap_options options = {.size = size, .limit = limit};
    cairn_heap heap;
    CHECK_OK(cairn_heap_create(&heap, CAIRN_CURRENT_DEVICE, &options));
    return heap;
}

cairn_heap fixed_heap(size_t size) {
    return new_heap(size, size);
}

cairn_heap_stats heap_stats(cairn_heap heap) {
    cairn_heap_stats stats;
    memset(&stats, 0xff, sizeof stats);
    CHECK_OK(cairn_heap_get_stats(heap, &stats));
    return stats;
}

void check_live(cairn_heap heap, size_t blocks, size_t bytes) {
    CHECK_OK(cairn_heap_check(heap));
    const cairn_heap_stats stats = heap_stats(heap);
    CHECK_EQ(stats.live_blocks, blocks);
    CHECK_EQ(stats.live_bytes, bytes);
    CHECK_LE(stats.live_bytes, stats.held_bytes);
}

void end_heap(cairn_heap heap) {
    check_live(heap, 0, 0);
    CHECK_OK(cairn_heap_destroy(heap));
    CHECK_EQ(sim_counts().violations, 0);
}

void check_calls_are_refused(cairn_heap heap, cairn_status status, const char *words) {
    cairn_heap_stats stats;
    CHECK_REFUSED(cairn_heap_reserve(heap, 2 * FIRST_SIZE), status, words);
    CHECK_REFUSED(cairn_heap_reset(heap), status, words);
    CHECK_REFUSED(cairn_heap_trim(heap), status, words);
    CHECK_REFUSED(cairn_heap_get_stats(heap, &stats), status, words);
    CHECK_REFUSED(cairn_heap_status(heap), status, words);
    CHECK_REFUSED(cairn_heap_check(heap), status, words);
}

void check_nothing_is_held(void) {
    CHECK_EQ(device_info(0).held_bytes, 0);
    CHECK_EQ(sim_counts().violations, 0);
    check_sim_is_empty();
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

/* The tag repeats through the block. Sanitizers check memcpy and memcmp far faster than loops. */
tagged tag_block(void *ptr, size_t size, uint64_t tag) {
    const tagged block = {ptr, size, next_random(&tag)};
    if (ptr) {
        CHECK_EQ((uintptr_t)ptr % 16, 0);
        memcpy(ptr, &block.tag, least(size, sizeof tag));
        for (size_t done = sizeof tag; done < size; done *= 2) {
            memcpy(block.ptr + done, ptr, least(done, size - done));
        }
    }
    return block;
}

bool is_intact(tagged block) {
    const size_t first = least(block.size, sizeof block.tag);
    return memcmp(block.ptr, &block.tag, first) == 0 &&
           memcmp(block.ptr, block.ptr + first, block.size - first) == 0;
}

tagged take_tagged(cairn_heap heap, size_t size, uint64_t tag) {
    void *ptr = cairn_heap_alloc(heap, size);
    if (!ptr) {
        fail_test(__FILE__, __LINE__, "no block of %zu bytes", size);
    }
    return tag_block(ptr, size, tag);
}

void free_tagged(cairn_heap heap, tagged *block) {
    if (block->ptr && !is_intact(*block)) {
        fail_test(__FILE__, __LINE__, "%zu bytes at %p were overwritten", block->size,
                  (void *)block->ptr);
    }
    cairn_heap_free(heap, block->ptr);
    block->ptr = NULL;
}

chain take_chain(cairn_heap heap, size_t size, size_t most) {
    chain blocks = {0};
    for (; blocks.count < most; blocks.count++) {
        void **block = (void **)cairn_heap_alloc(heap, size);
        if (!block) {
            break;
        }
        *block = blocks.head;
        blocks.head = (void *)block;
    }
    return blocks;
}

/* A block that was given twice makes a loop, which shows as a chain that does not end. */
void free_chain(cairn_heap heap, chain blocks) {
    for (; blocks.count > 0; blocks.count--) {
        CHECK(blocks.head);
        void *next = *(void **)blocks.head;
        cairn_heap_free(heap, blocks.head);
        blocks.head = next;
    }
    CHECK(!blocks.head);
}

size_t count_free_pages(cairn_heap heap) {
    const chain pages = take_chain(heap, PAGE, SIZE_MAX);
    free_chain(heap, pages);
    return pages.count;
}

void check_grows(cairn_heap heap) {
    const size_t size = heap_stats(heap).held_bytes + 1;
    char *block = cairn_heap_alloc(heap, size);
    CHECK(block);
    block[0] = block[size - 1] = 1;
    cairn_heap_free(heap, block);
}
