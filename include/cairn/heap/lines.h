/* A line is a word that holds a batch. The lanes of a warp that want the same class draw tickets
 * from one together. Whoever draws the first ticket past its end refills the line, and the others
 * wait for that. Lines are many, so refills run in parallel. */
#ifndef CAIRN_HEAP_LINES_H
#define CAIRN_HEAP_LINES_H

#include "shortage.h"

/* After so long in vain at lines, a thread serves itself. */
#define CAIRN_LINE_MICROSECONDS 20000U

/* The more bytes a warp draws at once, the sooner a line runs out, and the more rows it uses. */
CAIRN_INLINE cairn_u32 cairn_choose_row(cairn_heap heap, cairn_u32 size, cairn_u32 lanes) {
    const cairn_u32 groups = heap.first_groups < CAIRN_MOST_ROWS / 3
                                 ? cairn_groups_lately(heap.control)
                                 : heap.first_groups;
    /* In a small heap, the half-used pages of many classes would weigh too much. */
    const cairn_u32 share = groups < 512 && lanes < 8 ? 3 : 5;
    const cairn_u32 rows = lanes * cairn_least(cairn_least(size, 64) * 128, groups * share) / 64;
    const cairn_u32 bits = cairn_highest_bit(rows | 1);
    return (cairn_seat() >> cairn_least(13 - bits, 6)) & ((1U << bits) - 1);
}

/* Draws a ticket for each lane of `warp`. Its `peers` have the same row and class. */
CAIRN_INLINE cairn_u64 cairn_draw(cairn_heap_control *control, cairn_u32 warp, cairn_u32 peers,
                                  cairn_u32 row, cairn_u32 size_class) {
    cairn_u64 batch = 0;
    if (cairn_rank_among(peers) == 0) {
        batch = cairn_add64_acquire(cairn_line(control, row, size_class), cairn_count_bits(peers));
    }
    cairn_warp_join(warp);
    return cairn_warp_share(warp, batch, cairn_lowest_bit(peers)) + cairn_rank_among(peers);
}

/* A whole batch, or none. While half of the pages are free, one of those is quicker to hand out
 * than freed slots are. */
CAIRN_INLINE cairn_u64 cairn_find_batch(cairn_heap_control *control, cairn_u32 stripe,
                                        cairn_u32 groups, cairn_u32 taken, cairn_u32 size_class) {
    const bool is_ample = 2 * taken < cairn_stripe_pages(stripe, groups);
    const cairn_u64 batch = is_ample ? 0 : cairn_reserve_anywhere(control, stripe, size_class, ~0U);
    const cairn_u32 page = batch ? CAIRN_NO_PAGE : cairn_take_page(control, stripe, groups);
    return page == CAIRN_NO_PAGE ? batch : cairn_open_page(control, page, size_class);
}

/* Each line may hold a page, so only a quarter as many are in use. The first row always may be. */
CAIRN_INLINE bool cairn_may_use_line(cairn_heap_control *control, cairn_u32 row) {
    return row == 0 ||
           (int)cairn_peek(&cairn_stripe_of(control, row)->lines) <
               (int)(cairn_groups_lately(control) * CAIRN_GROUP_PAGES / 4 / CAIRN_STRIPES);
}

/* Puts a new batch in the line, less `lanes` tickets, and gives it with none drawn. It is a batch
 * of none if the heap is strained, or has no room for one more line. */
CAIRN_INLINE cairn_u64 cairn_refill(cairn_heap_control *control, cairn_u32 row,
                                    cairn_u32 size_class, cairn_u32 lanes, bool was_in_use) {
    const cairn_u32 stripe = cairn_noise() % CAIRN_STRIPES;
    cairn_stripe *counts = &control->stripes[stripe];
    cairn_u64 batch = 0;
    bool goes_on = was_in_use || cairn_may_use_line(control, row);
    CAIRN_LOOP for (;;) {
        cairn_add(&counts->refills, 1);
        const cairn_u32 taken = cairn_peek(&counts->taken);
        const cairn_u32 groups = cairn_load(&cairn_own_notice(control)->groups);
        goes_on = goes_on && !cairn_is_strained(control);
        batch = goes_on ? cairn_find_batch(control, stripe, groups, taken, size_class) : 0;
        if (batch || !goes_on) {
            break;
        }
        cairn_add(&counts->refills, ~0U);
        cairn_relieve(control, groups, groups + 1, CAIRN_MODE_ROOMY);
    }
    const cairn_u32 count = cairn_batch_count(batch);
    /* Fenced both ways: a sweep either finds this batch, or has set the strain that is read next.
     */
    cairn_swap64_fenced(cairn_line(control, row, size_class), batch + cairn_least(lanes, count));
    if (was_in_use != (batch != 0)) {
        cairn_add(&cairn_stripe_of(control, row)->lines, was_in_use ? ~0U : 1);
    }
    if (lanes < count && cairn_is_strained(control)) {
        cairn_close_line(control, row, size_class);
        cairn_fence();
    }
    cairn_add(&counts->refills, ~0U);
    return batch;
}

/* The line once it has been refilled; 0 if it was left empty, or it is time to do without it. */
CAIRN_INLINE cairn_u64 cairn_await_refill(cairn_heap_control *control, cairn_u64 *line,
                                          cairn_u32 start) {
    CAIRN_LOOP for (;;) {
        const cairn_u64 batch = cairn_load64(line);
        const cairn_u32 waited = cairn_microseconds() - start;
        if (cairn_batch_ticket(batch) >= CAIRN_TICKETS / 2) {
            /* A long refill: take the spoilt tickets back before they overflow. */
            cairn_swap64_if(line, batch,
                            batch - cairn_batch_ticket(batch) + cairn_batch_count(batch) + 1);
            continue;
        }
        if (waited > CAIRN_LINE_MICROSECONDS || (waited > 16 && cairn_is_strained(control))) {
            return 0;
        }
        if (cairn_batch_ticket(batch) <= cairn_batch_count(batch)) {
            return batch;
        }
        cairn_pause(cairn_least(waited * 32, 2000));
    }
}

/* For a thread that drew a bad ticket in `row`: a good one, or 0 if it must do without lines. */
CAIRN_INLINE cairn_u64 cairn_draw_again(cairn_heap_control *control, cairn_u32 row,
                                        cairn_u32 size_class, cairn_u64 batch) {
    const cairn_u32 start = cairn_microseconds();
    CAIRN_LOOP while (!cairn_ticket_is_good(batch)) {
        cairn_u32 warp = cairn_warp();
        cairn_u32 peers = cairn_warp_match64(warp, (cairn_u64)cairn_line(control, row, size_class));
        const bool refills = cairn_batch_ticket(batch) == cairn_batch_count(batch);
        const cairn_u32 refiller = cairn_warp_where(warp, refills) & peers;
        batch = refills
                    ? cairn_refill(control, row, size_class, cairn_count_bits(peers), batch != 0)
                    : 0;
        cairn_warp_join(warp);
        batch = cairn_warp_share(warp, batch, cairn_lowest_bit(refiller ? refiller : peers));
        if (cairn_rank_among(peers) < cairn_batch_count(batch)) {
            return batch + cairn_rank_among(peers);
        }
        if (!refiller) {
            batch = cairn_await_refill(control, cairn_line(control, row, size_class), start);
        }
        if (batch == 0) {
            if (row == 0 || cairn_is_strained(control)) {
                return 0;
            }
            row /= 8;
        }
        warp = cairn_warp();
        peers = cairn_warp_match64(warp, (cairn_u64)cairn_line(control, row, size_class));
        batch = cairn_draw(control, warp, peers, row, size_class);
    }
    return batch;
}

#endif
