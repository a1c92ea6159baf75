#include "preload/reuse.h"

#include "copy/by_cpu.h"
#include "preload/budget.h"
#include "preload/gate.h"
#include "preload/session.h"

static void clear_by_cpu(const item *it) {
    transfer fill = {.row_bytes = it->size, .rows = 1, .slices = 1, .is_fill = true};
    fill.dst = side_packed(&fill, (char *)it->place.start, MEMORY_PINNED);
    cpu_move_together(&fill);
}

/* Also starts clearing a block for the next call. */
static item *take_clean(home *h, const order *wanted) {
    item *clean = stock_take_clean(h, wanted);
    if (!clean && h->last_passed < h->last_ticket && home_poll(h) == DRV_SUCCESS) {
        clean = stock_take_clean(h, wanted);
    }
    /* Either call fails if the context is in a state in which the allocation would. */
    drv_result health = DRV_SUCCESS;
    item *dirty = stock_take_dirty(h, wanted);
    if (dirty) {
        health = home_clear(h, dirty->place.start, dirty->size, &dirty->ticket);
        stock_shelve(dirty);
    } else if (clean) {
        health = home_poll(h);
    }
    if (clean && health != DRV_SUCCESS) {
        stock_shelve(clean);
        return NULL;
    }
    return clean;
}

item *reuse_take(home *h, const order *wanted) {
    const int which = order_depot(wanted, h);
    /* A capture may forbid the call, and only the driver knows. */
    if (gate_is_closed(CLOSED_FOR_CAPTURE) || !budget_begin_shelving(which)) {
        return NULL;
    }
    item *clean = take_clean(h, wanted);
    budget_end_shelving(which);
    if (clean && which == HOST_DEPOT && session_wants_zeros()) {
        clear_by_cpu(clean);
    }
    if (clean) {
        budget_note_reuse(which);
    }
    return clean;
}

static bool identify(drv_address address, const home *h, drv_id *buffer_id) {
    drv_context owner = NULL;
    int attributes[] = {DRV_POINTER_CONTEXT, DRV_POINTER_BUFFER_ID};
    void *values[] = {(void *)&owner, buffer_id};
    return driver.pointer_attributes(2, attributes, values, address) == DRV_SUCCESS &&
           owner == h->context->handle;
}

void reuse_adopt(item *it, drv_address address) {
    it->is_reusable = identify(address, it->home, &it->buffer_id);
}

/* It may have been freed by a way that we do not see, and its address given to something else. */
static bool is_still_itself(const item *it) {
    drv_id buffer_id = 0;
    return identify(it->place.start, it->home, &buffer_id) && buffer_id == it->buffer_id;
}

/* Most sizes that are freed once never come back, and keeping those slows the driver down. Each
 * order is noted in two places, so that two of them hardly ever keep each other out. */
static bool was_freed_before(const order *o) {
    enum { BITS = 12, PLACES = 1 << BITS };
    static _Atomic uint64_t noted[PLACES];
    const uint64_t hash = order_hash(o);
    const uint64_t first = atomic_exchange(&noted[hash >> (64 - BITS)], hash);
    const uint64_t second = atomic_exchange(&noted[(hash >> (64 - 2 * BITS)) % PLACES], hash);
    return first == hash || second == hash;
}

bool reuse_keep(item *it) {
    home *h = it->home;
    const int which = it->depot;
    if (it->is_reusable && !was_freed_before(&it->order)) {
        budget_note_new_size(which);
        return false;
    }
    if (!it->is_reusable || !home_current() || !is_still_itself(it) || !budget_admits(it) ||
        !gate_try_enter()) {
        return false;
    }
    const drv_result result = home_wait(h, which == HOST_DEPOT ? ALL_DEVICES : h->peers);
    gate_leave();
    if (result != DRV_SUCCESS || !budget_begin_shelving(which)) {
        return false;
    }
    it->ticket = which != HOST_DEPOT && session_wants_zeros() ? TICKET_DIRTY : TICKET_PASSED;
    stock_shelve(it);
    budget_end_shelving(which);
    budget_enforce(which, h->context, 0);
    return true;
}
