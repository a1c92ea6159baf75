/* A line is a word that holds a batch. The lanes of a warp that want the same class draw tickets
 * from one together. Whoever draws the first ticket past its end refills the line, and the others
 * wait for that. Lines are many, so refills run in parallel. */
#ifndef CAIRN_HEAP_LINES_H
#define CAIRN_HEAP_LINES_H

#include "shortage.h"

/* After so long in vain at lines, a thread serves itself. */
#define CAIRN_LINE_MICROSECONDS 20000U

/* A small heap has too few lines for a whole GPU, so one that keeps threads waiting grows. */
#define CAIRN_CROWDED_MICROSECONDS 200U
#define CAIRN_GROUPS_FOR_A_CROWD 96U

/* The more bytes a warp draws at once, the sooner a line runs out, and the more rows it uses. */
CAIRN_INLINE cairn_u32 cairn_choose_row(cairn_heap heap, cairn_u32 size, cairn_u32 lanes) {
    const cairn_u32 groups = heap.first_groups < CAIRN_MOST_ROWS / 3
                                 ? cairn_groups_lately(heap.control)
                                 : heap.first_groups;
    /* In a small heap, the half-used pages of many classes would weigh too much. */
    const cairn_u32 share = groups < 512 && lanes < 8 ? 2 : 5;
    const cairn_u32 rows = lanes * cairn_least(cairn_least(size, 64) * 128, groups * share) / 64;
    return cairn_seat() & ((1U << cairn_highest_bit(rows | 1)) - 1);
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

/* A free page is quicker to hand out than freed slots are, so those wait while this holds. */
CAIRN_INLINE bool cairn_is_ample(cairn_u32 stripe, cairn_u32 groups, cairn_u32 taken) {
    return 8 * taken < 5 * cairn_stripe_pages(stripe, groups);
}

/* The usual refill: a free page, or none. It has no loop that waits, so the refiller's peers stay
 * with it. */
CAIRN_INLINE cairn_u64 cairn_refill_quickly(cairn_heap_control *control, cairn_u32 row,
                                            cairn_u32 size_class, bool was_in_use,
                                            bool *is_refused) {
    const cairn_u32 stripe = cairn_noise() % CAIRN_STRIPES;
    const cairn_u32 taken = cairn_peek(&control->stripes[stripe].taken);
    const cairn_u32 listed = cairn_peek(&control->stripes[stripe].listed[size_class]);
    const cairn_u32 lines = was_in_use ? 0 : cairn_add(&cairn_stripe_of(control, row)->lines, 1);
    const cairn_u32 groups = cairn_load(&cairn_own_notice(control)->groups);
    /* Each line may hold a page, so only a quarter as many are used. The first row always is. */
    *is_refused = cairn_is_strained(control) ||
                  (row > 0 && (int)lines > (int)(groups * (CAIRN_GROUP_PAGES / 4) / CAIRN_STRIPES));
    if (*is_refused) {
        return 0;
    }
    /* Not sooner: refusals alone could keep the count above 0, and others from ever giving up. */
    cairn_add(&cairn_stripe_of(control, row)->refills, 1);
    if ((int)listed > 0 && !cairn_is_ample(stripe, groups, taken)) {
        return 0;
    }
    const cairn_u32 leap =
        2 * taken < cairn_stripe_pages(stripe, groups) ? taken + (taken / 2) + 64 : 0;
    cairn_u32 page = CAIRN_NO_PAGE;
    CAIRN_UNROLLED for (int tries = 0; tries < 4; tries++) {
        page = page == CAIRN_NO_PAGE ? cairn_draw_once(control, stripe, groups, 1, leap) : page;
    }
    return page >= CAIRN_PAST_THE_END ? 0 : cairn_open_page(control, page, size_class);
}

/* A whole batch, however long it takes; none if the heap is strained. */
CAIRN_INLINE cairn_u64 cairn_refill_slowly(cairn_heap_control *control, cairn_u32 row,
                                           cairn_u32 size_class, bool is_crowded) {
    CAIRN_LOOP while (!cairn_is_strained(control)) {
        const cairn_u32 groups = cairn_load(&cairn_own_notice(control)->groups);
        is_crowded = is_crowded && groups < CAIRN_GROUPS_FOR_A_CROWD &&
                     groups < cairn_load(&control->most_groups) &&
                     !cairn_load(&control->stalled_since);
        if (!is_crowded) {
            const cairn_u32 stripe = cairn_any_stripe(groups);
            const bool is_ample =
                cairn_is_ample(stripe, groups, cairn_peek(&control->stripes[stripe].taken));
            const cairn_u64 batch =
                is_ample ? 0 : cairn_reserve_anywhere(control, stripe, size_class, ~0U);
            const cairn_u32 page = batch ? CAIRN_NO_PAGE : cairn_take_page(control, stripe, groups);
            if (batch || page != CAIRN_NO_PAGE) {
                return batch ? batch : cairn_open_page(control, page, size_class);
            }
        }
        cairn_add(&cairn_stripe_of(control, row)->refills, ~0U);
        cairn_relieve(control, groups, groups + 1,
                      is_crowded ? CAIRN_MODE_TIGHT : CAIRN_MODE_ROOMY);
        cairn_add(&cairn_stripe_of(control, row)->refills, 1);
        is_crowded = false;
    }
    return 0;
}

/* Puts the batch in the line. */
CAIRN_INLINE void cairn_end_refill(cairn_heap_control *control, cairn_u32 row, cairn_u32 size_class,
                                   cairn_u64 batch, bool was_refused) {
    if (batch == 0) {
        cairn_add(&cairn_stripe_of(control, row)->lines, ~0U);
    }
    if (cairn_ticket_is_good(batch)) {
        /* Fenced both ways: a sweep either finds this batch, or has set the strain that is read
         * next. */
        cairn_swap64_fenced(cairn_line(control, row, size_class), batch);
        if (cairn_is_strained(control)) {
            cairn_close_line(control, row, size_class);
            cairn_fence();
        }
    } else {
        cairn_swap64(cairn_line(control, row, size_class), batch);
    }
    if (!was_refused) {
        cairn_add(&cairn_stripe_of(control, row)->refills, ~0U);
    }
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

/* For lanes whose tickets were bad. One that was the first bad ticket refills its line, and gives
 * the first new tickets to its peers. Gives a good ticket, or 0. With `*needs_slow_refill` the
 * line is still this lane's to refill. */
CAIRN_INLINE cairn_u64 cairn_refill(cairn_heap_control *control, cairn_u32 row,
                                    cairn_u32 size_class, cairn_u64 batch,
                                    bool *needs_slow_refill) {
    const bool refills = cairn_batch_ticket(batch) == cairn_batch_count(batch);
    bool is_refused = false;

    batch = refills ? cairn_refill_quickly(control, row, size_class, batch != 0, &is_refused) : 0;

    const cairn_u32 warp = cairn_warp();
    const cairn_u32 peers =
        cairn_warp_match64(warp, (cairn_u64)cairn_line(control, row, size_class));
    const cairn_u32 refiller = cairn_warp_where(warp, refills) & peers;
    cairn_warp_join(warp);
    batch = cairn_warp_share(warp, batch, cairn_lowest_bit(refiller ? refiller : peers));
    *needs_slow_refill = refills && batch == 0 && !is_refused;
    if (refills && !*needs_slow_refill) {
        cairn_end_refill(control, row, size_class,
                         batch + cairn_least(cairn_count_bits(peers), cairn_batch_count(batch)),
                         is_refused);
    }
    return cairn_rank_among(peers) < cairn_batch_count(batch) ? batch + cairn_rank_among(peers) : 0;
}

/* For a thread that cairn_refill left with no ticket: a good one, or 0 if it must do without lines.
 */
CAIRN_INLINE cairn_u64 cairn_draw_again(cairn_heap_control *control, cairn_u32 row,
                                        cairn_u32 size_class, bool needs_slow_refill) {
    const cairn_u32 start = cairn_microseconds();
    CAIRN_LOOP for (;;) {
        cairn_u64 batch = 0;
        if (needs_slow_refill) {
            batch = cairn_refill_slowly(control, row, size_class,
                                        cairn_microseconds() - start > CAIRN_CROWDED_MICROSECONDS);
            cairn_end_refill(control, row, size_class, batch ? batch + 1 : 0, false);
            return batch;
        }
        if (cairn_await_refill(control, cairn_line(control, row, size_class), start) == 0) {
            if (row == 0 || cairn_is_strained(control)) {
                return 0;
            }
            row /= 8;
        }
        const cairn_u32 warp = cairn_warp();
        const cairn_u32 peers =
            cairn_warp_match64(warp, (cairn_u64)cairn_line(control, row, size_class));
        batch = cairn_draw(control, warp, peers, row, size_class);
        if (!cairn_ticket_is_good(batch)) {
            batch = cairn_refill(control, row, size_class, batch, &needs_slow_refill);
        }
        if (batch) {
            return batch;
        }
    }
}

#endif
