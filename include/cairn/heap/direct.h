/* Slots without a line: slower, but no memory waits anywhere. For a heap that is nearly full. */
#ifndef CAIRN_HEAP_DIRECT_H
#define CAIRN_HEAP_DIRECT_H

#include "lines.h"

/* Opens a page and lists what `lanes` leave of it. One thread at a time for each class, or a crowd
 * would take a page each. Gives none if another thread is at it. */
CAIRN_INLINE cairn_u64 cairn_open_for_all(cairn_heap_control *control, cairn_u32 size_class,
                                          cairn_u32 lanes, cairn_u32 groups) {
    cairn_u32 *lock = &control->opening[size_class];
    if (cairn_load(lock) || cairn_swap(lock, 1)) {
        return 0;
    }
    cairn_fence();
    cairn_u64 batch = cairn_reserve_anywhere(control, 0, size_class, lanes);
    const cairn_u32 page =
        batch ? CAIRN_NO_PAGE : cairn_take_page(control, cairn_any_stripe(groups), groups);
    if (page != CAIRN_NO_PAGE) {
        batch = cairn_open_page(control, page, size_class);
        lanes = cairn_least(lanes, cairn_batch_count(batch));
        cairn_fence();
        cairn_close_batch(control, batch + lanes);
        batch = cairn_batch(page, lanes) | (batch & CAIRN_BATCH_UNTOUCHED);
    }
    cairn_fence();
    cairn_store(lock, 0);
    return batch;
}

/* Whether a page may be on its way from being free to being listed. A page is looked for as free,
 * then here, then as listed, which is the order in which it moves; so it cannot slip past. */
CAIRN_INLINE bool cairn_page_may_come(cairn_heap_control *control, cairn_u32 size_class) {
    cairn_fence();
    cairn_u32 under_way = cairn_load(&control->opening[size_class]);
    CAIRN_LOOP_BY_4 for (cairn_u32 stripe = 0; stripe < CAIRN_STRIPES; stripe++) {
        under_way |= cairn_load(&control->stripes[stripe].refills);
    }
    cairn_fence();
    return under_way != 0;
}

/* Up to `lanes` slots, of a larger class if there is nothing else; or none. */
CAIRN_INLINE cairn_u64 cairn_serve_directly(cairn_heap_control *control, cairn_u32 size_class,
                                            cairn_u32 lanes, cairn_u32 alignment) {
    cairn_u64 batch = 0;
    /* The second look finds a page that was being retired during the first. */
    CAIRN_LOOP for (cairn_u32 looks = 0; looks < 2;) {
        const cairn_u32 mode = cairn_load(&control->mode);
        const cairn_u32 groups = cairn_load(&control->groups);
        cairn_fence();
        looks = mode == CAIRN_MODE_TIGHT ? looks : 0;
        const cairn_u32 free_pages = cairn_free_pages(control, groups);
        const bool may_come = free_pages > 0 || cairn_page_may_come(control, size_class);
        if (mode == CAIRN_MODE_TIGHT && free_pages > groups * (CAIRN_GROUP_PAGES / 4)) {
            cairn_ease(control);
        }
        batch = cairn_reserve_anywhere(control, cairn_noise(), size_class, lanes);
        if (!batch && free_pages > 0) {
            batch = cairn_open_for_all(control, size_class, lanes, groups);
        }
        if (batch) {
            break;
        }
        if (may_come) {
            cairn_pause(2000);
        } else if (looks > 0 || !cairn_relieve(control, groups, groups + 1, mode)) {
            looks++;
        }
    }
    CAIRN_LOOP for (; !batch && size_class < CAIRN_CLASSES; size_class++) {
        if ((cairn_class_size(size_class) & (alignment - 1)) == 0) {
            batch = cairn_reserve_anywhere(control, cairn_noise(), size_class, lanes);
        }
    }
    cairn_fence();
    return batch;
}

/* A good ticket, or 0 if memory is gone. One lane searches for all that want the same, and shares
 * with those that have waited for it; any that have not go on to search for themselves. */
CAIRN_INLINE cairn_u64 cairn_draw_directly(cairn_heap_control *control, cairn_u32 size_class,
                                           cairn_u32 alignment) {
    const cairn_u64 key = (cairn_u64)control << 16 | cairn_lowest_bit(alignment) << 8 | size_class;
    CAIRN_LOOP for (;;) {
        cairn_u32 peers = cairn_warp_match64(cairn_warp(), key);
        const bool searches = cairn_rank_among(peers) == 0;
        const cairn_u64 batch =
            searches ? cairn_serve_directly(control, size_class, cairn_count_bits(peers), alignment)
                     : 0;

        const cairn_u32 warp = cairn_warp();
        peers = cairn_warp_match64(warp, key);
        const cairn_u32 searchers = cairn_warp_where(warp, searches) & peers;
        const cairn_u32 giver = cairn_lowest_bit(searchers ? searchers : peers);
        cairn_warp_join(warp);
        const cairn_u64 given = cairn_warp_share(warp, batch, giver);
        const cairn_u32 takers = (peers & ~searchers) | 1U << giver;
        const bool is_taker = takers >> cairn_lane() & 1;
        if (searches) {
            cairn_close_batch(control, batch + (is_taker ? cairn_count_bits(takers) : 1));
        }
        if (!is_taker) {
            return batch;
        }
        if (searchers && (given == 0 || cairn_rank_among(takers) < cairn_batch_count(given))) {
            return given ? given + cairn_rank_among(takers) : 0;
        }
    }
}

#endif
