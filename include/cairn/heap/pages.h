/* Taking and returning whole pages. A page belongs to whoever set its `taken` bit. Low pages are
 * preferred, which keeps long runs free and lets the host trim. */
#ifndef CAIRN_HEAP_PAGES_H
#define CAIRN_HEAP_PAGES_H

#include "layout.h"

#define CAIRN_NO_PAGE (~0U)
#define CAIRN_PAST_THE_END (~1U)

/* A page's place among those of its stripe, and back. */
CAIRN_INLINE cairn_u32 cairn_place_in_stripe(cairn_u32 group) {
    return group / CAIRN_STRIPES * CAIRN_GROUP_PAGES;
}

CAIRN_INLINE cairn_u32 cairn_group_at(cairn_u32 stripe, cairn_u32 place) {
    return (place / CAIRN_GROUP_PAGES * CAIRN_STRIPES) + stripe;
}

CAIRN_INLINE cairn_u32 cairn_stripe_pages(cairn_u32 stripe, cairn_u32 groups) {
    return cairn_place_in_stripe(groups + CAIRN_STRIPES - 1 - stripe);
}

/* The group after `group` in its stripe, going round. */
CAIRN_INLINE cairn_u32 cairn_next_in_stripe(cairn_u32 group, cairn_u32 groups) {
    return group + CAIRN_STRIPES < groups ? group + CAIRN_STRIPES : group % CAIRN_STRIPES;
}

CAIRN_INLINE cairn_u32 cairn_any_stripe(cairn_u32 groups) {
    return cairn_noise() % CAIRN_STRIPES % groups;
}

CAIRN_INLINE cairn_u32 cairn_free_pages(cairn_heap_control *control, cairn_u32 groups) {
    cairn_u32 taken = 0;
    CAIRN_LOOP_BY_4 for (cairn_u32 stripe = 0; stripe < CAIRN_STRIPES; stripe++) {
        taken += cairn_load(&control->stripes[stripe].taken);
    }
    return (groups * CAIRN_GROUP_PAGES) - cairn_least(taken, groups * CAIRN_GROUP_PAGES);
}

/* The caller has fenced since the pages were last used. */
CAIRN_INLINE void cairn_return_pages(cairn_heap_control *control, cairn_u32 page, cairn_u32 count) {
    CAIRN_LOOP while (count > 0) {
        const cairn_u32 group = page / CAIRN_GROUP_PAGES;
        const cairn_u32 first = page % CAIRN_GROUP_PAGES;
        const cairn_u32 part = cairn_least(count, CAIRN_GROUP_PAGES - first);
        cairn_stripe *stripe = cairn_stripe_of(control, group);
        cairn_and(&cairn_group(control, group)->taken, ~cairn_bits(first, part));
        cairn_add(&stripe->taken, 0U - part);
        cairn_lower(&stripe->cursor, cairn_place_in_stripe(group) + first);
        page += part;
        count -= part;
    }
}

/* Takes pages of one group, all or none. Gives its `taken` bits from before. */
CAIRN_INLINE cairn_u32 cairn_try_pages(cairn_heap_control *control, cairn_u32 group,
                                       cairn_u32 bits) {
    cairn_u32 *taken = &cairn_group(control, group)->taken;
    const cairn_u32 before = cairn_or_acquire(taken, bits);
    if ((before & bits) == 0) {
        cairn_add(&cairn_stripe_of(control, group)->taken, cairn_count_bits(bits));
    } else if (bits & ~before) {
        cairn_and(taken, before | ~bits);
    }
    return before;
}

/* Asks the host for more without waiting, once for each size of the heap. */
CAIRN_INLINE void cairn_ask_ahead(cairn_heap_control *control, cairn_u32 stripe, cairn_u32 groups) {
    /* Cursors run ahead over scattered free pages, so the count has to agree. */
    if (4 * cairn_peek(&control->stripes[stripe].taken) >= 3 * cairn_stripe_pages(stripe, groups) &&
        cairn_load(&control->neared) < groups && groups < cairn_load(&control->most_groups) &&
        cairn_raise(&control->neared, groups) < groups) {
        cairn_store_to_host(&control->mailbox->nearing, groups);
    }
}

CAIRN_INLINE cairn_u32 cairn_try_place(cairn_heap_control *control, cairn_u32 stripe,
                                       cairn_u32 groups, cairn_u32 place, cairn_u32 count) {
    const cairn_u32 group = cairn_group_at(stripe, place);
    const cairn_u32 first = place % CAIRN_GROUP_PAGES;
    if (group >= groups) {
        return CAIRN_PAST_THE_END;
    }
    if (first + count > CAIRN_GROUP_PAGES ||
        (cairn_try_pages(control, group, cairn_bits(first, count)) & cairn_bits(first, count))) {
        return CAIRN_NO_PAGE;
    }
    if (first == 0 && group >= groups - (groups / 8) && groups >= 4 * CAIRN_STRIPES) {
        cairn_ask_ahead(control, stripe, groups);
    }
    return (group * CAIRN_GROUP_PAGES) + first;
}

/* The quick way, for up to a group's pages: tickets send threads to different ones. Taken pages
 * lie together, so a thread that meets one tries again `leap` pages on. */
CAIRN_INLINE cairn_u32 cairn_draw_once(cairn_heap_control *control, cairn_u32 stripe,
                                       cairn_u32 groups, cairn_u32 count, cairn_u32 leap) {
    cairn_u32 *cursor = &control->stripes[stripe].cursor;
    const cairn_u32 place = cairn_add(cursor, count);
    cairn_u32 page = cairn_try_place(control, stripe, groups, place, count);
    if (page == CAIRN_PAST_THE_END) {
        cairn_lower(cursor, cairn_stripe_pages(stripe, groups));
    } else if (page == CAIRN_NO_PAGE && leap > 0) {
        page = cairn_try_place(control, stripe, groups, place + leap, count);
        page = page == CAIRN_PAST_THE_END ? CAIRN_NO_PAGE : page;
    }
    return page;
}

CAIRN_INLINE cairn_u32 cairn_draw_pages(cairn_heap_control *control, cairn_u32 stripe,
                                        cairn_u32 groups, cairn_u32 count) {
    cairn_u32 page = CAIRN_NO_PAGE;
    CAIRN_LOOP for (int tries = 0; tries < 12 && page == CAIRN_NO_PAGE; tries++) {
        page = cairn_draw_once(control, stripe, groups, count, 0);
    }
    return page == CAIRN_PAST_THE_END ? CAIRN_NO_PAGE : page;
}

CAIRN_INLINE cairn_u32 cairn_search_stripe(cairn_heap_control *control, cairn_u32 stripe,
                                           cairn_u32 groups) {
    cairn_stripe *in = &control->stripes[stripe];
    const cairn_u32 pages = cairn_stripe_pages(stripe, groups);
    if ((int)cairn_load(&in->taken) >= (int)pages) {
        return CAIRN_NO_PAGE;
    }
    const cairn_u32 place = cairn_load(&in->cursor);
    cairn_u32 group = place < pages ? cairn_group_at(stripe, place) : stripe;
    CAIRN_LOOP for (cairn_u32 seen = 0; seen < pages; seen += CAIRN_GROUP_PAGES) {
        cairn_u32 taken = cairn_load(&cairn_group(control, group)->taken);
        CAIRN_LOOP while (taken != ~0U) {
            const cairn_u32 bit = cairn_pick_bit(~taken, cairn_noise());
            taken = cairn_try_pages(control, group, 1U << bit);
            if ((taken >> bit & 1) == 0) {
                if (seen > 0 || place >= pages) {
                    cairn_store(&in->cursor, cairn_place_in_stripe(group));
                }
                return (group * CAIRN_GROUP_PAGES) + bit;
            }
        }
        group = cairn_next_in_stripe(group, groups);
    }
    return CAIRN_NO_PAGE;
}

/* One page, from `stripe` if it has one. */
CAIRN_INLINE cairn_u32 cairn_take_page(cairn_heap_control *control, cairn_u32 stripe,
                                       cairn_u32 groups) {
    cairn_u32 page = cairn_draw_pages(control, stripe, groups, 1);
    CAIRN_LOOP for (cairn_u32 i = 0; i < CAIRN_STRIPES && page == CAIRN_NO_PAGE; i++) {
        page = cairn_search_stripe(control, (stripe + i) % CAIRN_STRIPES, groups);
    }
    return page;
}

/* Takes a run that was seen free, lowest pages first, so that of two rivals one gets through. */
CAIRN_INLINE bool cairn_try_run(cairn_heap_control *control, cairn_u32 page, cairn_u32 count) {
    CAIRN_LOOP for (cairn_u32 done = 0; done < count;) {
        const cairn_u32 first = (page + done) % CAIRN_GROUP_PAGES;
        const cairn_u32 part = cairn_least(count - done, CAIRN_GROUP_PAGES - first);
        const cairn_u32 bits = cairn_bits(first, part);
        if (cairn_try_pages(control, (page + done) / CAIRN_GROUP_PAGES, bits) & bits) {
            cairn_return_pages(control, page, done);
            return false;
        }
        done += part;
    }
    return true;
}

/* First fit. With no room it gives where the free pages at the heap's end begin, and then the run
 * would end beyond the heap. */
CAIRN_INLINE cairn_u32 cairn_search_run(cairn_heap_control *control, cairn_u32 groups,
                                        cairn_u32 count) {
    cairn_u32 start = 0;
    cairn_u32 end = 0; /* the pages from `start` to here were seen free */
    CAIRN_LOOP while (end < groups * CAIRN_GROUP_PAGES) {
        const cairn_u32 first = end % CAIRN_GROUP_PAGES;
        const cairn_u32 taken =
            cairn_load(&cairn_group(control, end / CAIRN_GROUP_PAGES)->taken) >> first;
        end += taken ? cairn_lowest_bit(taken) : CAIRN_GROUP_PAGES - first;
        if (end - start >= count) {
            if (cairn_try_run(control, start, count)) {
                return start;
            }
            end = start;
        } else if (taken) {
            const cairn_u32 after = ~(taken >> cairn_lowest_bit(taken));
            end += after ? cairn_lowest_bit(after) : CAIRN_GROUP_PAGES;
            start = end;
        }
    }
    return start;
}

#endif
