/* Freeing: a bit for the slot, and then the page's count. Lanes whose bits share a word do both
 * together. A pointer that is seen not to be a live block changes nothing, and is counted. */
#ifndef CAIRN_HEAP_FREE_H
#define CAIRN_HEAP_FREE_H

#include "slots.h"

CAIRN_OUTLINE void cairn_count_bad_frees(cairn_heap_control *control, const void *ptr,
                                         cairn_u32 count) {
    cairn_add64(&control->bad_frees, count);
    cairn_store64(&control->last_bad_pointer, (cairn_u64)ptr);
}

/* Where a pointer lies. `kind` is 0 unless a block could start there. */
typedef struct cairn_place {
    cairn_u32 page;
    cairn_u32 kind;
    cairn_u32 slot;
} cairn_place;

/* With `releasing`, also puts this thread's writes before the block's next owner. The fence goes
 * here so that it runs while the page's kind is on its way. */
CAIRN_INLINE cairn_place cairn_place_of(cairn_heap heap, const void *ptr, bool releasing) {
    const cairn_u64 offset = (cairn_u64)ptr - (cairn_u64)heap.pages;
    const cairn_u64 group = (offset >> CAIRN_PAGE_BITS) / CAIRN_GROUP_PAGES;
    const cairn_u32 within = (cairn_u32)offset % CAIRN_PAGE;
    cairn_place place = {(cairn_u32)(offset >> CAIRN_PAGE_BITS), 0, 0};
    if (group < heap.first_groups || group < cairn_groups_lately(heap.control) ||
        group < cairn_load(&heap.control->groups)) {
        place.kind = cairn_load(cairn_kind_of(heap.control, place.page));
    }
    if (releasing) {
        cairn_release();
    }
    const cairn_u32 size = place.kind - 1 < CAIRN_LARGEST_SLOT ? place.kind : CAIRN_PAGE;
    place.slot = cairn_divide(within, size);
    if (place.slot * size != within || within + size > CAIRN_PAGE) {
        place.kind = 0;
    }
    return place;
}

CAIRN_OUTLINE void cairn_free_run(cairn_heap_control *control, const void *ptr, cairn_u32 page,
                                  cairn_u32 kind) {
    if (kind == 0 || !cairn_swap_if(cairn_kind_of(control, page), kind, 0)) {
        cairn_count_bad_frees(control, ptr, 1);
        return;
    }
    cairn_fence();
    cairn_return_pages(control, page, kind - CAIRN_KIND_RUN);
}

CAIRN_INLINE void cairn_shorten_run(cairn_heap heap, const void *ptr, cairn_u64 room,
                                    cairn_u64 size) {
    const cairn_u32 page = cairn_place_of(heap, ptr, true).page;
    const cairn_u32 kept = (cairn_u32)((size + CAIRN_PAGE - 1) >> CAIRN_PAGE_BITS);
    cairn_store(cairn_kind_of(heap.control, page), CAIRN_KIND_RUN + kept);
    cairn_return_pages(heap.control, page + kept, (cairn_u32)(room >> CAIRN_PAGE_BITS) - kept);
}

CAIRN_INLINE void cairn_free_slot(cairn_heap_control *control, const void *ptr, cairn_place place) {
    cairn_u32 *word = &cairn_page(control, place.page)->freed[place.slot / 32];
    const cairn_u32 warp = cairn_warp();
    cairn_u32 peers = cairn_warp_match64(warp, (cairn_u64)word);
    cairn_u32 bits = 1U << place.slot % 32;
    /* Gathering takes a round for each word, so lanes with few peers go alone. */
    peers = cairn_count_bits(peers) < 3 ? 1U << cairn_lane() : peers;
    CAIRN_LOOP for (cairn_u32 rest = cairn_warp_where(warp, peers & (peers - 1)); rest;) {
        const cairn_u32 same = (cairn_u32)cairn_warp_share(warp, peers, cairn_lowest_bit(rest));
        const cairn_u32 all = cairn_warp_union(warp, same == peers ? bits : 0);
        bits = same == peers ? all : bits;
        rest &= ~same;
    }
    cairn_warp_join(warp);
    if (peers & cairn_lower_lanes()) {
        return;
    }
    /* The count needs no fence after the bits: it is made from their old value, so they are set. */
    const cairn_u32 count = cairn_count_bits(bits & ~cairn_or(word, bits));
    if (count > 0) {
        cairn_give_back(control, place.page, count);
    }
    if (count < cairn_count_bits(peers)) {
        cairn_count_bad_frees(control, ptr, cairn_count_bits(peers) - count);
    }
}

#endif
