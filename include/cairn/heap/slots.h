/* Pages that are cut into slots: opening one, reserving and claiming its freed slots, giving
 * slots back, and retiring the page when all are back. A reservation keeps a page from retiring. */
#ifndef CAIRN_HEAP_SLOTS_H
#define CAIRN_HEAP_SLOTS_H

#include "pages.h"

CAIRN_INLINE int cairn_worth_listing(cairn_u32 slots) {
    return (int)((slots + 3) / 4);
}

/* The caller has fenced since it made slots available. A listing is only a hint that they are. */
CAIRN_INLINE void cairn_list(cairn_heap_control *control, cairn_u32 page, cairn_u32 size_class) {
    const cairn_u32 group = page / CAIRN_GROUP_PAGES;
    const cairn_u32 bit = 1U << page % CAIRN_GROUP_PAGES;
    cairn_stripe *stripe = cairn_stripe_of(control, group);
    cairn_store(&stripe->last_listed[size_class], group);
    if (!(cairn_or(&cairn_group(control, group)->listed[size_class], bit) & bit)) {
        cairn_add(&stripe->listed[size_class], 1);
    }
}

CAIRN_INLINE void cairn_unlist(cairn_heap_control *control, cairn_u32 page, cairn_u32 size_class) {
    const cairn_u32 group = page / CAIRN_GROUP_PAGES;
    const cairn_u32 bit = 1U << page % CAIRN_GROUP_PAGES;
    if (cairn_and(&cairn_group(control, group)->listed[size_class], ~bit) & bit) {
        cairn_add(&cairn_stripe_of(control, group)->listed[size_class], ~0U);
    }
}

/* Makes slots available whose bits are set, or undoes a reservation. */
CAIRN_INLINE void cairn_give_back(cairn_heap_control *control, cairn_u32 page, cairn_u32 count) {
    cairn_u64 *state = &cairn_page(control, page)->state;
    const cairn_u64 after = cairn_add64(state, count) + count;
    const cairn_u32 shape = cairn_state_shape(after);
    const cairn_u32 slots = shape & 0xffff;
    const int available = cairn_state_available(after);
    const int before = available - (int)count;
    if (shape == 0 || available <= 0) {
        return;
    }
    if (available == (int)slots) {
        /* If this fails, whoever got in the way has reserved slots, and ends by coming here too. */
        if (cairn_swap64_if(state, after, 0)) {
            cairn_store(cairn_kind_of(control, page), 0);
            cairn_unlist(control, page, (shape >> 16) - 1);
            cairn_fence();
            cairn_return_pages(control, page, 1);
            return;
        }
    } else if (before > 0 &&
               (before >= cairn_worth_listing(slots) || available < cairn_worth_listing(slots))) {
        return;
    }
    cairn_fence(); /* a sweep either finds these slots, or has changed the mode that is read next */
    if (available >= cairn_worth_listing(slots) || cairn_is_strained(control)) {
        cairn_list(control, page, (shape >> 16) - 1);
    }
}

/* Makes a page that was just taken one of `size_class`, and gives all of its slots as a batch. */
CAIRN_INLINE cairn_u64 cairn_open_page(cairn_heap_control *control, cairn_u32 page,
                                       cairn_u32 size_class) {
    const cairn_u32 size = cairn_class_size(size_class);
    const cairn_u32 slots = cairn_slots_of(size);
    cairn_page_record *record = cairn_page(control, page);
    CAIRN_LOOP for (cairn_u32 slot = 0; slot < slots; slot += 128) {
        cairn_store4(&record->freed[slot / 32], 0);
    }
    cairn_store(cairn_kind_of(control, page), size);
    cairn_add64(&record->state, cairn_state(size_class, slots, 0));
#ifdef CAIRN_HEAP_CHECKED
    /* With no slot untouched, the bits alone say which are live. */
    CAIRN_LOOP for (cairn_u32 slot = 0; slot < slots; slot += 32) {
        cairn_store(&record->freed[slot / 32], cairn_bits(0, cairn_least(slots - slot, 32)));
    }
    cairn_fence();
    return cairn_batch(page, slots);
#else
    return cairn_batch(page, slots) | CAIRN_BATCH_UNTOUCHED;
#endif
}

/* Gives back the tickets of a batch that have not been drawn. The caller has fenced since it got
 * it. */
CAIRN_INLINE void cairn_close_batch(cairn_heap_control *control, cairn_u64 batch) {
    const cairn_u32 page = cairn_batch_page(batch);
    const cairn_u32 count = cairn_batch_count(batch);
    const cairn_u32 first = cairn_batch_ticket(batch);
    if (first >= count) {
        return;
    }
    cairn_u32 returned = count - first;
    CAIRN_LOOP for (cairn_u32 slot = first; slot < count && (batch & CAIRN_BATCH_UNTOUCHED);) {
        const cairn_u32 part = cairn_least(count - slot, 32 - (slot % 32));
        const cairn_u32 bits = cairn_bits(slot % 32, part);
        /* A slot that was freed without ever being handed out has been counted already. */
        const cairn_u32 early = bits & cairn_or(&cairn_page(control, page)->freed[slot / 32], bits);
        if (early) {
            returned -= cairn_count_bits(early);
            cairn_add64(&control->bad_frees, cairn_count_bits(early));
        }
        slot += part;
    }
    cairn_fence();
    if (returned > 0) {
        cairn_give_back(control, page, returned);
    }
}

CAIRN_INLINE int cairn_available_for(cairn_u64 state, cairn_u32 size_class) {
    return cairn_state_shape(state) >> 16 == size_class + 1 ? cairn_state_available(state) : 0;
}

/* Reserves up to `most` slots of a page that is listed, rightly or not; gives how many. */
CAIRN_INLINE cairn_u32 cairn_reserve(cairn_heap_control *control, cairn_u32 page,
                                     cairn_u32 size_class, cairn_u32 most) {
    cairn_u64 *state = &cairn_page(control, page)->state;
    int available = cairn_available_for(cairn_load64(state), size_class);
    cairn_u32 got = 0;
    if (available > 0) {
        const cairn_u32 asked = cairn_least((cairn_u32)available, most);
        available = cairn_available_for(cairn_add64(state, 0 - (cairn_u64)asked), size_class);
        got = available > 0 ? cairn_least((cairn_u32)available, asked) : 0;
        if (got < asked) {
            cairn_give_back(control, page, asked - got);
        }
    }
    if (available <= (int)got) {
        /* Slots may have come since, from a thread that found the page still listed. */
        cairn_unlist(control, page, size_class);
        cairn_fence();
        if (cairn_available_for(cairn_load64(state), size_class) > 0) {
            cairn_list(control, page, size_class);
        }
    }
    return got;
}

/* A batch of up to `most` freed slots from one stripe, or none. */
CAIRN_INLINE cairn_u64 cairn_reserve_listed(cairn_heap_control *control, cairn_u32 stripe,
                                            cairn_u32 size_class, cairn_u32 most) {
    const cairn_u32 groups = cairn_load(&cairn_own_notice(control)->groups);
    cairn_u32 group = cairn_load(&control->stripes[stripe].last_listed[size_class]);
    group = group % CAIRN_STRIPES == stripe && group < groups ? group : stripe;
    CAIRN_LOOP for (cairn_u32 left = cairn_stripe_pages(stripe, groups); left > 0;
                    left -= CAIRN_GROUP_PAGES) {
        cairn_u32 listed = cairn_load(&cairn_group(control, group)->listed[size_class]);
        if ((int)cairn_load(&control->stripes[stripe].listed[size_class]) <= 0) {
            break;
        }
        CAIRN_LOOP while (listed) {
            const cairn_u32 bit = cairn_pick_bit(listed, cairn_noise());
            const cairn_u32 page = (group * CAIRN_GROUP_PAGES) + bit;
            const cairn_u32 got = cairn_reserve(control, page, size_class, most);
            if (got > 0) {
                cairn_store(&control->stripes[stripe].last_listed[size_class], group);
                return cairn_batch(page, got);
            }
            listed &= ~(1U << bit);
        }
        group = cairn_next_in_stripe(group, groups);
    }
    return 0;
}

/* The same from any stripe, beginning with `stripe`. */
CAIRN_INLINE cairn_u64 cairn_reserve_anywhere(cairn_heap_control *control, cairn_u32 stripe,
                                              cairn_u32 size_class, cairn_u32 most) {
    cairn_u32 stripes = 0;
    CAIRN_LOOP_BY_4 for (cairn_u32 i = 0; i < CAIRN_STRIPES; i++) {
        stripes |= (cairn_u32)((int)cairn_load(&control->stripes[i].listed[size_class]) > 0) << i;
    }
    cairn_u64 batch = 0;
    CAIRN_LOOP while (stripes && !batch) {
        stripe = cairn_pick_bit(stripes, stripe);
        stripes &= ~(1U << stripe);
        batch = cairn_reserve_listed(control, stripe, size_class, most);
    }
    return batch;
}

/* Turns a good ticket into a slot. There is a freed slot for every such ticket, so the search ends.
 */
CAIRN_INLINE cairn_u32 cairn_claim(cairn_heap_control *control, cairn_u64 batch, cairn_u32 size) {
    const cairn_u32 ticket = cairn_batch_ticket(batch);
    if (batch & CAIRN_BATCH_UNTOUCHED) {
        return ticket;
    }
    const cairn_u32 slots = cairn_slots_of(size);
    cairn_u32 *freed = cairn_page(control, cairn_batch_page(batch))->freed;
    /* Tickets are spread evenly over the page, as its freed slots are likely to be. */
    cairn_u32 slot = ticket * slots / cairn_batch_count(batch);
    CAIRN_LOOP for (cairn_u32 misses = 0;;) {
        cairn_u32 word = cairn_and_acquire(&freed[slot / 32], ~(1U << slot % 32));
        if (word >> slot % 32 & 1) {
            return slot;
        }
        CAIRN_LOOP while (word == 0) {
            /* Jumps scatter a crowd; steps make sure of the last few. */
            slot = ++misses < 8 ? cairn_noise() % slots : (slot | 31) + 1;
            slot = slot < slots ? slot : 0;
            word = cairn_load(&freed[slot / 32]);
        }
        slot = (slot & ~31U) + cairn_pick_bit(word, cairn_noise());
    }
}

#endif
