#include "pool/refill.h"

#include "base/error.h"
#include "pool/barrier.h"
#include "pool/enclosure.h"
#include "pool/grow.h"
#include "pool/harvest.h"
#include "pool/live.h"
#include "pool/release.h"
#include "pool/sparing.h"
#include "pool/whole.h"

enum { MOST_POOL_SPARES = 1024 };

/* Each step gives CAIRN_OUT_OF_MEMORY to have the next one tried. */

/* With the lane locked. */
static cairn_status claim_sparingly(const search *s, site place, block **out) {
    if (sparing_calls_for_growth(s, &place)) {
        const cairn_status status = grow(s, 0, GROW_TIGHTLY, out);
        if (status != CAIRN_OUT_OF_MEMORY) {
            return status;
        }
        s->pool->habits.unable_to_spare = s->pool->store.held;
    }
    *out = site_claim(s, place.seed, place.start);
    return CAIRN_OK;
}

static cairn_status take_mapped(const search *s, unsigned zone, bool thorough, block **out) {
    if (s->pool->is_shareable) {
        *out = whole_take(s, zone);
        return *out ? CAIRN_OK : CAIRN_OUT_OF_MEMORY;
    }
    if (!spares_reserve(&s->pool->spares, SITE_SPARES)) {
        return FAIL_HOST_MEMORY();
    }
    site place;
    lane_lock(s->lane);
    const cairn_status status = site_find_mapped(s, zone, thorough, &place)
                                    ? claim_sparingly(s, place, out)
                                    : CAIRN_OUT_OF_MEMORY;
    lane_unlock(s->lane);
    return status;
}

/* Its blocks are scattered, and could keep every chunk from moving. */
static void clear_shelf(const search *s) {
    lane_lock(s->lane);
    lane_clear_shelf(s->lane);
    lane_unlock(s->lane);
}

static cairn_status take_passed(const search *s, block **out) {
    release_unwanted(s->pool);
    return take_mapped(s, zone_of(s->request->size), false, out);
}

static cairn_status take_new(const search *s, size_t crest, grow_mode mode, block **out) {
    lane_lock(s->lane);
    const cairn_status status = grow(s, crest, mode, out);
    lane_unlock(s->lane);
    return status;
}

static cairn_status take_from_any_zone(const search *s, bool thorough, block **out) {
    cairn_status status = CAIRN_OUT_OF_MEMORY;
    for (unsigned i = 0; i < ZONES && status == CAIRN_OUT_OF_MEMORY; i++) {
        status = take_mapped(s, (zone_of(s->request->size) + i) % ZONES, thorough, out);
    }
    return status;
}

/* When memory is short, a hole of any zone will do. Looking at every hole comes last. */
static cairn_status take_any(const search *s, size_t crest, grow_mode mode, block **out) {
    cairn_status status = take_mapped(s, zone_of(s->request->size), false, out);
    if (status == CAIRN_OUT_OF_MEMORY) {
        clear_shelf(s);
        status = take_new(s, crest, mode, out);
    }
    if (status == CAIRN_OUT_OF_MEMORY) {
        status = take_from_any_zone(s, false, out);
    }
    return status == CAIRN_OUT_OF_MEMORY ? take_from_any_zone(s, true, out) : status;
}

/* Makes the call's stream wait for the barrier, whose blocks are then safe in its lane. */
static cairn_status adopt(const search *s, barrier *b) {
    TRY(driver_status(marker_hold_back(&b->marker, s->call->stream), "ordering two streams"));
    lane_lock(s->lane);
    while (b->blocks) {
        block *adopted = b->blocks;
        b->blocks = adopted->link;
        b->bytes -= adopted->size;
        index_put(&s->lane->free[adopted->zone], adopted, &s->pool->spares);
    }
    lane_cover(s->lane, s->call->stream);
    lane_unlock(s->lane);
    return CAIRN_OK;
}

static cairn_status take_adopted(const search *s, size_t crest, block **out) {
    for (barrier *b = s->pool->barriers.recorded; b; b = b->next) {
        if (b->blocks && !b->dooms) {
            TRY(adopt(s, b));
            const cairn_status status = take_mapped(s, zone_of(s->request->size), false, out);
            if (status != CAIRN_OUT_OF_MEMORY) {
                return status;
            }
        }
    }
    return take_any(s, crest, GROW_TIGHTLY, out);
}

static cairn_status take_under_pressure(const search *s, size_t crest, refill_effort effort,
                                        block **out) {
    pool *p = s->pool;
    TRY(harvest_all(p, s->lane, HARVEST_COVERED));
    barriers_poll(p);
    cairn_status status =
        take_any(s, crest, effort == REFILL_LAST ? GROW_DOUBTING : GROW_TIGHTLY, out);
    if (effort == REFILL_FREELY || s->call->order != CALL_ORDERED) {
        return status;
    }
    if (status == CAIRN_OUT_OF_MEMORY) {
        status = take_adopted(s, crest, out);
    }
    if (status == CAIRN_OUT_OF_MEMORY) {
        TRY(harvest_all(p, s->lane, HARVEST_UNCOVERED_TOO));
        barriers_fence(p);
        barriers_poll(p);
        status = take_adopted(s, crest, out);
    }
    return status;
}

static cairn_status take_without_growing(const search *s, block **out) {
    pool *p = s->pool;
    barriers_record(p, s->call);
    lanes_retire_captured(p);
    cairn_status status = take_passed(s, out);
    if (status == CAIRN_OUT_OF_MEMORY && p->lanes && (p->lanes != s->lane || p->lane_count > 1)) {
        harvest_quiet(p, s->lane, s->request->size);
        status = take_mapped(s, zone_of(s->request->size), false, out);
    }
    return status;
}

static cairn_status take(const search *s, refill_effort effort, block **out) {
    pool *p = s->pool;
    cairn_status status = take_without_growing(s, out);
    if (status != CAIRN_OUT_OF_MEMORY || effort == REFILL_REUSING) {
        return status;
    }
    const ledger_totals totals = ledger_read(&p->ledger);
    const size_t crest = size_max(totals.crest, totals.live + s->request->size);
    if (effort == REFILL_FREELY && p->store.held + s->request->size > grow_allowance(p, crest)) {
        clear_shelf(s);
        harvest_surplus(p, s->lane, s->request->size, crest);
        status = take_passed(s, out);
    }
    if (effort == REFILL_FREELY && status == CAIRN_OUT_OF_MEMORY) {
        status = take_new(s, crest, GROW_FREELY, out);
    }
    return status == CAIRN_OUT_OF_MEMORY ? take_under_pressure(s, crest, effort, out) : status;
}

/* A capturing stream cannot be told from a new one with the same handle, so the graph is told to
 * run the new owner's work after the frees. On the same stream that changes nothing. */
static cairn_status join_graph(const search *s, use **uses) {
    TRY(driver_status(marker_hold_back(&s->lane->marker, s->call->stream), "ordering a capture"));
    TRY(uses_add(uses, NULL, NO_STREAM_ID, s->call->capture));
    (*uses)->allocated_there = true;
    return CAIRN_OK;
}

static cairn_status hand_out(const search *s, block *b, use *uses, void **ptr) {
    lane *l = s->lane;
    table_entry *entry = table_place(block_start(b), b->size);
    if (!entry && s->call->order == CALL_UNORDERED) {
        pool_put_idle(s->pool, b);
        return FAIL_HOST_MEMORY();
    }
    lane_lock(l);
    if (!entry) {
        index_put(&l->free[b->zone], b, &s->pool->spares);
        lane_unlock(l);
        return FAIL_HOST_MEMORY();
    }
    *ptr = (void *)block_start(b);
    live_begin(l, b, s->request->asked, entry);
    b->attachment = uses;
    b->has_advice = false;
    live_charge_and_unlock(l, s->request->asked);
    return CAIRN_OK;
}

static cairn_status refill_locked(search *s, refill_effort effort, use **uses, void **ptr) {
    TRY(lane_for_call(s->pool, s->call, &s->lane));
    harvest_regret(s->lane);
    if (s->call->order == CALL_CAPTURING) {
        TRY(join_graph(s, uses));
    }
    block *b = NULL;
    TRY(take(s, effort, &b));
    s->pool->refills++;
    return s->request->enclosure ? enclosure_hand_out(s, b, ptr) : hand_out(s, b, *uses, ptr);
}

cairn_status refill(pool *p, const stream_call *call, const request *r, refill_effort effort,
                    void **ptr) {
    search s = {.pool = p, .call = call, .request = r};
    use *uses = NULL;
    pool_lock(p);
    const cairn_status status = refill_locked(&s, effort, &uses, ptr);
    spares_trim(&p->spares, MOST_POOL_SPARES);
    pool_unlock(p);
    if (status != CAIRN_OK) {
        uses_free(uses);
    }
    return status;
}

static cairn_status import_locked(search *s, int descriptor, void **ptr) {
    release_unwanted(s->pool);
    TRY(lane_for_call(s->pool, s->call, &s->lane));
    block *b = NULL;
    TRY(grow_whole(s->pool, s->request->size, descriptor, &b));
    return hand_out(s, b, NULL, ptr);
}

cairn_status refill_by_import(pool *p, const stream_call *call, const request *r, int descriptor,
                              void **ptr) {
    pool_lock(p);
    const cairn_status status =
        import_locked(&(search){.pool = p, .call = call, .request = r}, descriptor, ptr);
    pool_unlock(p);
    return status;
}
