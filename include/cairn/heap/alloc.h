/* Allocation. The lanes of a warp that want the same class draw tickets together from a line, a
 * word that holds a batch. Whoever draws the first ticket past its end refills the line, and the
 * others wait for that. Lines are many, so refills run in parallel. */
#ifndef CAIRN_HEAP_ALLOC_H
#define CAIRN_HEAP_ALLOC_H

#include "shortage.h"

/* After so long in vain at a line, a thread serves itself. */
#define CAIRN_LINE_MICROSECONDS 20000U

CAIRN_INLINE cairn_u32 cairn_any_stripe(cairn_u32 groups) {
    return cairn_noise() % cairn_least(groups, CAIRN_STRIPES);
}

/* The more bytes a warp draws at once, the sooner a line runs out, and the more rows it uses. */
CAIRN_INLINE cairn_u64 *cairn_line_for(cairn_heap_control *control, cairn_u32 size_class,
                                       cairn_u32 size, cairn_u32 lanes) {
    const cairn_u32 wanted = cairn_least(cairn_most(lanes * size / 8, 128), CAIRN_MOST_ROWS);
    const cairn_u32 allowed = cairn_groups_lately(control) * lanes / 16;
    const cairn_u32 bits = cairn_highest_bit(cairn_least(wanted, allowed) | 1);
    const cairn_u32 row = (cairn_seat() >> cairn_least(13 - bits, 6)) % (1U << bits);
    return cairn_line(control, row, size_class);
}

/* A whole batch for a line; none if the heap is tight. */
CAIRN_INLINE cairn_u64 cairn_find_batch(cairn_heap_control *control, cairn_u32 size_class) {
    CAIRN_LOOP for (;;) {
        const cairn_u32 groups = cairn_groups_lately(control);
        const cairn_u32 stripe = cairn_any_stripe(groups);
        const bool has_listed = (int)cairn_load(&control->stripes[stripe].listed[size_class]) > 0;
        if (cairn_load_stale(&control->mode) != CAIRN_MODE_ROOMY) {
            return 0;
        }
        cairn_u64 batch = has_listed ? cairn_reserve_listed(control, stripe, size_class, ~0U) : 0;
        if (batch) {
            return batch;
        }
        const cairn_u32 page = cairn_take_page(control, stripe, groups);
        if (page != CAIRN_NO_PAGE) {
            return cairn_open_page(control, page, size_class);
        }
        batch = cairn_reserve_anywhere(control, stripe, size_class, ~0U);
        if (batch) {
            return batch;
        }
        cairn_relieve(control, groups, groups + 1, CAIRN_MODE_ROOMY);
    }
}

/* Puts a new batch in the line, less `lanes` tickets, and gives it with none drawn. */
CAIRN_OUTLINE cairn_u64 cairn_refill(cairn_heap_control *control, cairn_u64 *line,
                                     cairn_u32 size_class, cairn_u32 lanes) {
    const cairn_u64 batch = cairn_find_batch(control, size_class);
    const cairn_u32 count = cairn_batch_count(batch);
    cairn_fence();
    cairn_swap64(line, batch + cairn_least(lanes, count));
    if (lanes < count) {
        cairn_fence(); /* a sweep either finds this batch, or has changed the mode */
        if (cairn_load(&control->mode) != CAIRN_MODE_ROOMY) {
            cairn_close_line(control, line);
        }
    }
    return batch;
}

/* Opens a page and lists what `lanes` leave of it. One thread at a time for each class, or a crowd
 * would take a page each. Gives a batch with no count if another thread is at it. */
CAIRN_INLINE cairn_u64 cairn_open_for_all(cairn_heap_control *control, cairn_u32 size_class,
                                          cairn_u32 lanes, cairn_u32 groups) {
    cairn_u32 *lock = &control->opening[size_class];
    if (cairn_load(lock) || cairn_swap(lock, 1)) {
        return CAIRN_BATCH_UNTOUCHED;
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
        batch = cairn_batch(page, lanes) | CAIRN_BATCH_UNTOUCHED;
    }
    cairn_fence();
    cairn_store(lock, 0);
    return batch;
}

/* Up to `lanes` slots without a line, of a larger class if there is nothing else; or none. */
CAIRN_OUTLINE cairn_u64 cairn_serve_directly(cairn_heap_control *control, cairn_u32 size_class,
                                             cairn_u32 lanes, cairn_u32 alignment) {
    cairn_u64 batch = 0;
    CAIRN_LOOP for (;;) {
        const cairn_u32 mode = cairn_load(&control->mode);
        const cairn_u32 groups = cairn_load(&control->groups);
        const bool is_opening = cairn_load(&control->opening[size_class]);
        cairn_fence();
        const cairn_u32 free_pages = cairn_free_pages(control, groups);
        if (mode == CAIRN_MODE_TIGHT && free_pages > groups * (CAIRN_GROUP_PAGES / 4)) {
            cairn_swap_if(&control->mode, CAIRN_MODE_TIGHT, CAIRN_MODE_ROOMY);
        }
        batch = cairn_reserve_anywhere(control, cairn_noise(), size_class, lanes);
        if (!batch && (free_pages > 0 || is_opening)) {
            batch = cairn_open_for_all(control, size_class, lanes, groups);
        }
        if (batch == CAIRN_BATCH_UNTOUCHED) {
            cairn_pause(2000);
        } else if (batch || !cairn_relieve(control, groups, groups + 1, mode)) {
            break;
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

/* False if it is time to do without the line. */
CAIRN_INLINE bool cairn_await_refill(cairn_heap_control *control, const cairn_u64 *line,
                                     cairn_u32 start) {
    CAIRN_LOOP for (;;) {
        const cairn_u64 batch = cairn_load64(line);
        const cairn_u32 waited = cairn_microseconds() - start;
        if (waited > CAIRN_LINE_MICROSECONDS ||
            (waited > 16 && cairn_load(&control->mode) != CAIRN_MODE_ROOMY)) {
            return false;
        }
        if (cairn_batch_ticket(batch) <= cairn_batch_count(batch)) {
            return true;
        }
        cairn_pause(cairn_least(waited * 32, 2000));
    }
}

CAIRN_INLINE bool cairn_ticket_is_good(cairn_u64 batch) {
    return cairn_batch_ticket(batch) < cairn_batch_count(batch);
}

CAIRN_INLINE cairn_u32 cairn_rank_among(cairn_u32 peers) {
    return cairn_count_bits(peers & ((1U << cairn_lane()) - 1));
}

/* Lanes may come with different heaps, so they are matched by where their class lies in one. */
CAIRN_INLINE cairn_u32 cairn_peers(cairn_u32 warp, cairn_heap_control *control,
                                   cairn_u32 size_class) {
    return cairn_warp_match(warp, (cairn_u64)control + size_class);
}

/* A good ticket without a line, or 0. */
CAIRN_INLINE cairn_u64 cairn_draw_directly(cairn_heap_control *control, cairn_u32 size_class,
                                           cairn_u32 alignment) {
    CAIRN_LOOP for (;;) {
        const cairn_u32 warp = cairn_warp();
        const cairn_u32 peers =
            cairn_peers(warp, control, size_class) & cairn_warp_match(warp, alignment);
        cairn_u64 batch = 0;
        if (cairn_rank_among(peers) == 0) {
            batch = cairn_serve_directly(control, size_class, cairn_count_bits(peers), alignment);
        }
        cairn_warp_join(warp);
        batch = cairn_warp_share(warp, batch, cairn_lowest_bit(peers));
        if (batch == 0 || cairn_rank_among(peers) < cairn_batch_count(batch)) {
            return batch ? batch + cairn_rank_among(peers) : 0;
        }
    }
}

/* A good ticket from a line, or 0 if the thread must do without. */
CAIRN_INLINE cairn_u64 cairn_draw(cairn_heap_control *control, cairn_u32 size_class,
                                  cairn_u32 size) {
    cairn_u32 start = 0;
    CAIRN_LOOP for (;;) {
        const cairn_u32 warp = cairn_warp();
        cairn_u32 peers = cairn_peers(warp, control, size_class);
        cairn_u64 *line = cairn_line_for(control, size_class, size, cairn_count_bits(peers));
        cairn_u64 batch = 0;
        if (cairn_rank_among(peers) == 0) {
            batch = cairn_add64_acquire(line, cairn_count_bits(peers));
        }
        cairn_warp_join(warp);
        batch = cairn_warp_share(warp, batch, cairn_lowest_bit(peers)) + cairn_rank_among(peers);
        const cairn_u32 unserved = cairn_warp_where(warp, !cairn_ticket_is_good(batch));
        if (unserved == 0) {
            return batch;
        }
        /* Lanes could read different sizes of the heap, so the line is the one that was drawn on.
         */
        line = (cairn_u64 *)cairn_warp_share(warp, (cairn_u64)line, cairn_lowest_bit(peers));
        if (cairn_ticket_is_good(batch)) {
            return batch;
        }
        peers &= unserved;
        const bool refills = cairn_batch_ticket(batch) == cairn_batch_count(batch);
        const bool is_refilled = cairn_warp_where(unserved, refills) & peers;
        batch = refills ? cairn_refill(control, line, size_class, cairn_count_bits(peers)) : 0;
        cairn_warp_join(unserved);
        batch = cairn_warp_share(unserved, batch, cairn_lowest_bit(peers));
        if (cairn_rank_among(peers) < cairn_batch_count(batch)) {
            return batch + cairn_rank_among(peers);
        }
        start = start ? start : cairn_microseconds();
        if (is_refilled ? batch == 0 : !cairn_await_refill(control, line, start)) {
            return 0;
        }
    }
}

/* As cairn_search_run, by the quickest way. */
CAIRN_INLINE cairn_u32 cairn_find_run(cairn_heap_control *control, cairn_u32 groups,
                                      cairn_u32 count) {
    const cairn_u32 stripe = cairn_any_stripe(groups);
    if (count == 1) {
        return cairn_least(cairn_take_page(control, stripe, groups), groups * CAIRN_GROUP_PAGES);
    }
    const cairn_u32 page = count <= CAIRN_GROUP_PAGES / 2
                               ? cairn_draw_pages(control, stripe, groups, count, 16)
                               : CAIRN_NO_PAGE;
    return page == CAIRN_NO_PAGE ? cairn_search_run(control, groups, count) : page;
}

CAIRN_OUTLINE cairn_u32 cairn_take_run(cairn_heap_control *control, cairn_u32 count) {
    cairn_u32 page = 0;
    CAIRN_LOOP for (;;) {
        const cairn_u32 mode = cairn_load(&control->mode);
        const cairn_u32 groups = cairn_load(&control->groups);
        cairn_fence();
        page = cairn_find_run(control, groups, count);
        const cairn_u32 needed = (page + count + CAIRN_GROUP_PAGES - 1) / CAIRN_GROUP_PAGES;
        if (needed <= groups) {
            break;
        }
        if (!cairn_relieve(control, groups, needed, mode)) {
            return CAIRN_NO_PAGE;
        }
    }
    cairn_fence();
    cairn_store(cairn_kind_of(control, page), CAIRN_KIND_RUN + count);
    return page;
}

CAIRN_OUTLINE void cairn_count_bad_request(cairn_heap_control *control, cairn_u64 size) {
    cairn_add64(&control->bad_requests, 1);
    cairn_store64(&control->last_failed_size, size);
}

CAIRN_INLINE char *cairn_page_address(cairn_heap heap, cairn_u32 page) {
    return heap.pages + ((cairn_u64)page << CAIRN_PAGE_BITS);
}

CAIRN_INLINE void *cairn_alloc_large(cairn_heap heap, cairn_u64 size) {
    if (size > (cairn_u64)CAIRN_MOST_GROUPS * CAIRN_GROUP_PAGES << CAIRN_PAGE_BITS) {
        cairn_count_bad_request(heap.control, size);
        return 0;
    }
    const cairn_u32 page =
        cairn_take_run(heap.control, (cairn_u32)((size + CAIRN_PAGE - 1) >> CAIRN_PAGE_BITS));
    if (page == CAIRN_NO_PAGE) {
        cairn_count_failure(heap.control, size);
        return 0;
    }
    return cairn_page_address(heap, page);
}

/* The class of `asked` has slots that are multiples of `alignment`. */
CAIRN_INLINE void *cairn_alloc_small(cairn_heap heap, cairn_u32 asked, cairn_u32 alignment) {
    const cairn_u32 size_class = cairn_class_of(asked);
    cairn_u32 size = cairn_class_size(size_class);
    cairn_u64 batch = cairn_draw(heap.control, size_class, size);
    if (batch == 0) {
        batch = cairn_draw_directly(heap.control, size_class, alignment);
        if (batch == 0) {
            cairn_count_failure(heap.control, asked);
            return 0;
        }
        size = cairn_load(cairn_kind_of(heap.control, cairn_batch_page(batch)));
    }
    const cairn_u32 offset = cairn_claim(heap.control, batch, size) * size;
    return cairn_page_address(heap, cairn_batch_page(batch)) + offset;
}

#endif
