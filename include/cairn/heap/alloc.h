/* Allocation. The common case draws one ticket, or opens one free page; all else is out of line. */
#ifndef CAIRN_HEAP_ALLOC_H
#define CAIRN_HEAP_ALLOC_H

#include "direct.h"
#include "runs.h"

#define CAIRN_NO_OFFSET (~(cairn_u64)0)

CAIRN_OUTLINE void cairn_count_bad_request(cairn_heap_control *control, cairn_u64 size) {
    cairn_add64(&control->bad_requests, 1);
    cairn_store64(&control->last_failed_size, size);
}

CAIRN_INLINE void *cairn_block_at(cairn_heap heap, cairn_u64 offset) {
    return offset == CAIRN_NO_OFFSET ? 0 : heap.pages + offset;
}

CAIRN_INLINE cairn_u64 cairn_slot_offset(cairn_u64 batch, cairn_u32 slot, cairn_u32 size) {
    return ((cairn_u64)cairn_batch_page(batch) << CAIRN_PAGE_BITS) + (cairn_u64)(slot * size);
}

CAIRN_OUTLINE cairn_u64 cairn_place_large(cairn_heap_control *control, cairn_u64 size) {
    if (size > (cairn_u64)CAIRN_MOST_GROUPS * CAIRN_GROUP_PAGES << CAIRN_PAGE_BITS) {
        cairn_count_bad_request(control, size);
        return CAIRN_NO_OFFSET;
    }
    const cairn_u32 page =
        cairn_take_run(control, (cairn_u32)((size + CAIRN_PAGE - 1) >> CAIRN_PAGE_BITS));
    if (page == CAIRN_NO_PAGE) {
        cairn_count_failure(control, size);
        return CAIRN_NO_OFFSET;
    }
    return (cairn_u64)page << CAIRN_PAGE_BITS;
}

CAIRN_INLINE void *cairn_alloc_large(cairn_heap heap, cairn_u64 size) {
    return cairn_block_at(heap, cairn_place_large(heap.control, size));
}

/* To save registers, a `request` is one word: the size less one, above these flags, above the
 * logarithm of the alignment. */
#define CAIRN_REQUEST_SIZE_SHIFT 8
#define CAIRN_REQUEST_COUNTS_FAILURE 128U
#define CAIRN_REQUEST_MUST_REFILL 64U

CAIRN_OUTLINE cairn_u64 cairn_place_small(cairn_heap_control *control, cairn_u64 batch,
                                          cairn_u32 row, cairn_u32 request) {
    const cairn_u32 size_class = cairn_class_of((request >> CAIRN_REQUEST_SIZE_SHIFT) + 1);
    if (batch == 0) {
        batch = cairn_draw_again(control, row, size_class, request & CAIRN_REQUEST_MUST_REFILL);
    }
    cairn_u32 size = cairn_class_size(size_class);
    if (batch == 0) {
        batch = cairn_draw_directly(control, size_class, 1U << request % 32);
        if (batch == 0) {
            if (request & CAIRN_REQUEST_COUNTS_FAILURE) {
                cairn_count_failure(control, (request >> CAIRN_REQUEST_SIZE_SHIFT) + 1);
            }
            return CAIRN_NO_OFFSET;
        }
        size = cairn_load(cairn_kind_of(control, cairn_batch_page(batch)));
    }
    return cairn_slot_offset(batch, cairn_claim(control, batch, size), size);
}

/* The class of `asked` has slots that are multiples of `alignment`. */
CAIRN_INLINE void *cairn_alloc_small(cairn_heap heap, cairn_u32 asked, cairn_u32 alignment,
                                     bool counts_failure) {
    const cairn_u32 size_class = cairn_class_of(asked);
    const cairn_u32 size = cairn_class_size(size_class);
    const cairn_u32 warp = cairn_warp();
    const cairn_u32 peers = cairn_warp_match(warp, heap.serial + size_class);
    cairn_u32 row = cairn_choose_row(heap, size, cairn_count_bits(peers));
    row = (cairn_u32)cairn_warp_share(warp, row, cairn_lowest_bit(peers));
    cairn_u64 batch = cairn_draw(heap.control, warp, peers, row, size_class);
    const bool is_served = cairn_ticket_is_good(batch) && (batch & CAIRN_BATCH_UNTOUCHED);
    if (cairn_warp_where(warp, !is_served) == 0) {
        return heap.pages + cairn_slot_offset(batch, cairn_batch_ticket(batch), size);
    }
    bool needs_slow_refill = false;
    if (!cairn_ticket_is_good(batch)) {
        batch = cairn_refill(heap.control, row, size_class, batch, &needs_slow_refill);
    }
    cairn_u64 offset = cairn_slot_offset(batch, cairn_batch_ticket(batch), size);
    if (!(batch & CAIRN_BATCH_UNTOUCHED)) {
        const cairn_u32 request = (asked - 1) << CAIRN_REQUEST_SIZE_SHIFT |
                                  (counts_failure ? CAIRN_REQUEST_COUNTS_FAILURE : 0U) |
                                  (needs_slow_refill ? CAIRN_REQUEST_MUST_REFILL : 0U) |
                                  cairn_lowest_bit(alignment);
        offset = cairn_place_small(heap.control, batch, row, request);
    }
    /* Lanes that have waited apart would otherwise run the rest of the kernel apart. */
    cairn_warp_rejoin(warp);
    return cairn_block_at(heap, offset);
}

#endif
