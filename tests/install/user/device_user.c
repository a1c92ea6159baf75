/* A user's program that runs the kernels' side of a heap as C11, on the simulated driver. */
#include <cairn/device.h>

#include <stdio.h>

static int fail(void) {
    fprintf(stderr, "%s\n", cairn_last_error());
    return 1;
}

int main(void) {
    cairn_heap heap;
    cairn_heap_stats with_block;
    cairn_heap_stats without;
    if (cairn_heap_create(&heap, 0, NULL) != CAIRN_OK) {
        return fail();
    }
    void *block = cairn_heap_alloc_zeroed(heap, 10, sizeof(int));
    if (cairn_heap_get_stats(heap, &with_block) != CAIRN_OK) {
        return fail();
    }
    cairn_heap_free(heap, block);
    if (cairn_heap_get_stats(heap, &without) != CAIRN_OK || cairn_heap_destroy(heap) != CAIRN_OK) {
        return fail();
    }
    printf("the heap had %zu block, and then %zu\n", (size_t)with_block.live_blocks,
           (size_t)without.live_blocks);
    return 0;
}
