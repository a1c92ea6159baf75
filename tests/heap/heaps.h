/* Heaps on the simulated driver, where the test's own threads stand in for kernels. */
#ifndef CAIRN_TESTS_HEAPS_H
#define CAIRN_TESTS_HEAPS_H

#include "cairn/device.h"
#include "pools.h"

#define PAGE (128 * KIB)
#define GROUP (4 * MIB)
#define SMALLEST_HEAP (6 * MIB)
#define FIRST_SIZE (32 * MIB)

/* As start_gpu, with that much simulated memory. */
void start_device_of(const char *memory);

cairn_heap new_heap(size_t size, size_t limit);
cairn_heap fixed_heap(size_t size);
cairn_heap_stats heap_stats(cairn_heap heap);

/* The heap's records are sound, and count exactly this much as live. */
void check_live(cairn_heap heap, size_t blocks, size_t bytes);

/* Nothing is live; destroys it. */
void end_heap(cairn_heap heap);

/* Every call on a heap, but for cairn_heap_destroy, fails with that status and those words. */
void check_calls_are_refused(cairn_heap heap, cairn_status status, const char *words);

/* cairn holds no device memory, and the simulator has seen no misuse. */
void check_nothing_is_held(void);

/* A block in which every byte follows from the tag. */
typedef struct tagged {
    char *ptr;
    size_t size;
    uint64_t tag;
} tagged;

/* `ptr` may be NULL. */
tagged tag_block(void *ptr, size_t size, uint64_t tag);
bool is_intact(tagged block);

/* An allocation that must succeed. */
tagged take_tagged(cairn_heap heap, size_t size, uint64_t tag);

/* Checks, frees and forgets the block, if there is one. */
void free_tagged(cairn_heap heap, tagged *block);

/* Blocks that are linked through their first bytes, so that few of the host's pages are touched. */
typedef struct chain {
    void *head;
    size_t count;
} chain;

/* Stops at `most` blocks, or at the first NULL. */
chain take_chain(cairn_heap heap, size_t size, size_t most);
void free_chain(cairn_heap heap, chain blocks);

/* A block larger than all that the heap holds can be had, and used. */
void check_grows(cairn_heap heap);

/* How many pages the heap can give. Costs one counted failure. */
size_t count_free_pages(cairn_heap heap);

#endif
