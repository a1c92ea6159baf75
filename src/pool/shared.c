#include "pool/shared.h"

#include "pool/live.h"
#include "pool/registry.h"
#include "pool/sparing.h"

static bool is_at_home(const pool *p) {
    context *home = p->home;
    return home && context_probe(home) == DRV_SUCCESS;
}

/* With the pool locked. */
static bool take_idle(pool *p, const request *r, void **ptr) {
    range_index *idle = &p->idle[zone_of(r->size)];
    block *b = index_find(idle, r->size);
    lane *l = p->unordered_lane;
    table_entry *entry =
        b && l && !looks_worth_sparing(b, r) ? table_place(block_start(b), r->size) : NULL;
    if (!entry || !spares_reserve(&p->spares, 1)) {
        return false;
    }
    index_take(idle, b, r->size, &p->spares);
    *ptr = (void *)block_start(b);
    p->refills++;
    lane_lock(l);
    b->has_advice = false;
    live_begin(l, b, r->asked, entry);
    live_charge_and_unlock(l, r->asked);
    return true;
}

bool shared_try_allocate(pool *p, cairn_kind kind, const request *r, void **ptr) {
    if (!LOAD_ACQUIRE(driver.ready) || r->alignment > BLOCK_UNIT) {
        return false;
    }
    context *current = NULL;
    if (!p && context_find_current(&current) == CAIRN_OK && current) {
        p = registry_known_default(current, kind);
    }
    if (!p || p->state != POOL_OPEN || !store_is_shared(&p->store) ||
        (!current && !is_at_home(p))) {
        return false;
    }
    pool_lock(p);
    const bool is_done = take_idle(p, r, ptr);
    pool_unlock(p);
    return is_done;
}

static bool is_idle(drv_stream stream) {
    int mode = 0;
    marker mark = {0};
    if ((!stream_is_legacy(stream) && context_of_stream(stream, &mark.context) != CAIRN_OK) ||
        driver_relax_capture(&mode) != DRV_SUCCESS) {
        return false;
    }
    drv_result state = marker_record_if_blocking(&mark, stream);
    if (state == DRV_SUCCESS) {
        state = mark.event ? driver.event_query(mark.event) : driver.stream_query(stream);
    }
    marker_clear(&mark);
    driver_restore_capture(mode);
    return state == DRV_SUCCESS;
}

/* With the pool locked. */
static bool put_idle(pool *p, uintptr_t address) {
    lane *origin = NULL;
    block *b = live_lock(address, &origin);
    if (!b) {
        return false;
    }
    const bool is_plain = origin->pool == p && !b->attachment && !b->has_advice;
    if (is_plain) {
        live_end(origin, b);
    }
    lane_unlock(origin);
    if (is_plain) {
        pool_put_idle(p, b);
    }
    return is_plain;
}

bool shared_try_free(uintptr_t address, drv_stream stream) {
    lane *origin = NULL;
    if (!live_lock(address, &origin)) {
        return false;
    }
    pool *p = origin->pool;
    const bool applies = store_is_shared(&p->store) && !origin->sheds;
    lane_unlock(origin);
    if (!applies || !is_at_home(p) || !is_idle(stream)) {
        return false;
    }
    pool_lock(p);
    const bool is_done = put_idle(p, address);
    pool_unlock(p);
    return is_done;
}
