#include "pool/shortage.h"

#include "base/error.h"
#include "base/size.h"
#include "driver/library.h"
#include "host/pin.h"
#include "pool/barrier.h"
#include "pool/refill.h"
#include "pool/registry.h"
#include "pool/release.h"
#include "pool/yield.h"
#include "trace/nvtx.h"

#include <stdio.h>

enum { MOST_CONTESTED_ROUNDS = 64, MOST_FRUITLESS_CALLS = 3 };

static spinlock handler_lock;
static cairn_out_of_memory_handler handler;
static void *handler_user;
static _Thread_local unsigned mutings;

cairn_status cairn_set_out_of_memory_handler(cairn_out_of_memory_handler new_handler, void *user) {
    if (driver_is_forked()) {
        return driver_load();
    }
    spin_lock(&handler_lock);
    handler = new_handler;
    handler_user = user;
    spin_unlock(&handler_lock);
    return CAIRN_OK;
}

/* How far a pool whose holes cannot move may be above twice its peak. */
#define WASTE_SLACK (64 * MIB)

/* An import may be all that keeps memory of any device in use. */
static bool is_on_same_budget(pool *other, const pool *p) {
    pool_lock(other);
    const bool is_same =
        other->store.held > 0 && (store_shares_budget(&other->store, &p->store) ||
                                  (other->store.is_imported && !store_is_shared(&p->store)));
    pool_unlock(other);
    return is_same;
}

static bool is_at_own_limit(const pool *p) {
    return p->store.held + p->store.granule > p->store.limit;
}

/* Their failures are not this request's: it then fails for want of memory, and says so. */
static void reclaim_from_neighbours(const pool *p, bool waiting) {
    if (is_at_own_limit(p)) {
        return;
    }
    if (!store_is_shared(&p->store)) {
        pools_ask_above(p->store.device, waiting);
    }
    for (pool *other = registry_first(); other; other = other->next) {
        if (other == p || !is_on_same_budget(other, p)) {
            continue;
        }
        if (waiting) {
            registry_trim(other);
        } else {
            release_passed(other, 0);
        }
    }
}

/* Changes when any pool gives a lane memory. */
static uint64_t count_refills(void) {
    uint64_t refills = 0;
    for (pool *p = registry_first(); p; p = p->next) {
        pool_lock(p);
        refills += p->refills;
        pool_unlock(p);
    }
    return refills;
}

static bool could_fit(pool *p, const request *r) {
    return ledger_read(&p->ledger).live + r->size <= store_capacity(&p->store);
}

static cairn_status allocate_at_others_cost(pool *p, const stream_call *call, const request *r,
                                            void **ptr) {
    const bool is_claiming = !store_is_shared(&p->store) && !is_at_own_limit(p);
    if (is_claiming) {
        library_claim_room(p->store.device);
    }
    reclaim_from_neighbours(p, true);
    const cairn_status status = refill(p, call, r, REFILL_LAST, ptr);
    if (is_claiming) {
        library_end_claim(p->store.device);
    }
    return status;
}

static cairn_status allocate_after_waiting(pool *p, const stream_call *call, const request *r,
                                           void **ptr) {
    NVTX_RANGE("wait for memory");
    /* Pinned and managed memory is slow to make, and what a short wait sets free may do. */
    bool has_more = store_is_shared(&p->store);
    for (int waits = 0; has_more && waits < MOST_CONTESTED_ROUNDS; waits++) {
        TRY(release_await(p, &has_more));
        const cairn_status reused = refill(p, call, r, REFILL_FREELY, ptr);
        if (reused != CAIRN_OUT_OF_MEMORY) {
            return reused;
        }
    }
    TRY(release_all(p));
    const cairn_status status = refill(p, call, r, REFILL_ADOPTING, ptr);
    return status == CAIRN_OUT_OF_MEMORY ? allocate_at_others_cost(p, call, r, ptr) : status;
}

/* Before such a pool grows. A failure here is not the request's. */
static void release_waste(pool *p, const request *r) {
    const ledger_totals totals = ledger_read(&p->ledger);
    const size_t crest = size_max(totals.crest, totals.live + r->size);
    if (p->store.held + r->size > (2 * crest) + WASTE_SLACK) {
        release_passed(p, WASTE_SLACK);
    }
}

cairn_status shortage_allocate(pool *p, const stream_call *call, const request *r, void **ptr) {
    if (r->size > store_capacity(&p->store)) {
        return CAIRN_OUT_OF_MEMORY;
    }
    if (LOAD_RELAXED(p->wants_wait) && atomic_exchange(&p->wants_wait, false)) {
        release_stranded(p);
    }
    if ((p->is_plain || p->is_shareable) && p->store.held > WASTE_SLACK) {
        const cairn_status reused = refill(p, call, r, REFILL_REUSING, ptr);
        if (reused != CAIRN_OUT_OF_MEMORY) {
            return reused;
        }
        release_waste(p, r);
    }
    cairn_status status = refill(p, call, r, REFILL_FREELY, ptr);
    if (status != CAIRN_OUT_OF_MEMORY || !could_fit(p, r)) {
        return status;
    }
    if (p->store.held + r->size <= p->store.limit) {
        reclaim_from_neighbours(p, false);
    }
    status = refill(p, call, r, REFILL_ADOPTING, ptr);
    /* No lock is held while waiting, so other threads may take what the wait set free. */
    bool was_contested = true;
    for (int round = 0; status == CAIRN_OUT_OF_MEMORY && was_contested &&
                        round < MOST_CONTESTED_ROUNDS && could_fit(p, r);
         round++) {
        const uint64_t refills = count_refills();
        status = allocate_after_waiting(p, call, r, ptr);
        was_contested = count_refills() != refills;
    }
    return status;
}

static size_t free_bytes_for(const pool *p) {
    if (store_is_shared(&p->store)) {
        return pin_room();
    }
    context *ctx = NULL;
    size_t bytes = 0;
    if (context_on_device(p->store.device, p->home, &ctx) == CAIRN_OK) {
        context_free_memory(ctx, &bytes);
    }
    return bytes;
}

/* Rises whenever memory that the pool could use is freed, by whatever means. */
static size_t room_for(const pool *p) {
    size_t room = free_bytes_for(p) + store_budget_held(&p->store);
    for (pool *other = registry_first(); other; other = other->next) {
        room =
            size_excess(room, is_on_same_budget(other, p) ? ledger_read(&other->ledger).live : 0);
    }
    return room;
}

void shortage_mute_handler(void) {
    mutings++;
}

void shortage_unmute_handler(void) {
    mutings--;
}

static bool ask_user(shortage *state, pool *p, const request *r) {
    spin_lock(&handler_lock);
    const cairn_out_of_memory_handler ask = handler;
    void *user = handler_user;
    spin_unlock(&handler_lock);
    if (!ask || mutings > 0 || r->size > store_capacity(&p->store)) {
        return false;
    }
    /* A handler that always says yes must not make this a hang. */
    const size_t room = room_for(p);
    state->fruitless_calls = room > state->best_room ? 0 : state->fruitless_calls + 1;
    state->best_room = size_max(room, state->best_room);
    if (state->fruitless_calls >= MOST_FRUITLESS_CALLS) {
        return false;
    }
    shortage_mute_handler();
    const bool retry =
        ask(r->asked, store_is_shared(&p->store) ? CAIRN_HOST : p->store.device, user);
    shortage_unmute_handler();
    return retry;
}

bool shortage_may_end(shortage *state, pool *p, const request *r) {
    return ask_user(state, p, r) ||
           (could_fit(p, r) && state->graph_waits++ < MOST_CONTESTED_ROUNDS &&
            pools_await_graphs(&p->store, state->graphs_gone));
}

static size_text limit_text(size_t limit) {
    return limit == SIZE_MAX ? (size_text){"none"} : size_format(limit);
}

static const char *advice(const pool *p, const request *r, size_t live, size_t free_bytes) {
    if (r->size > store_capacity(&p->store)) {
        return "That is more than the hardware or the limit could ever give: check the size";
    }
    if (p->is_shareable && !p->barriers.graphs) {
        return "Each block of a shareable pool takes whole granules: free some, or put small "
               "arrays together in one block";
    }
    if (p->withheld > 0 && driver.settings.check != CHECK_OFF) {
        return "Checked blocks take more room: free some, raise the limit if there is one, or "
               "unset "
               "CAIRN_CHECK";
    }
    const store *s = &p->store;
    const size_t room = size_min(free_bytes, store_room(s));
    if (!p->is_plain && 2 * (r->size + r->alignment + s->granule) < room) {
        return "There is room, so the driver may have no addresses for it: raise `ulimit -v`, or "
               "give heaps and containers lower limits";
    }
    const bool is_crowded_out = !store_is_shared(s) && s->held + r->size <= s->limit;
    const size_t others = size_excess(store_budget_held(s), s->held);
    const size_t used = size_excess(driver.facts[s->device].total_bytes, free_bytes);
    const size_t outside = room < free_bytes ? 0 : size_excess(used, store_budget_held(s));
    if (is_crowded_out && outside > size_max(others, s->held)) {
        return "Memory outside cairn, in this process or another, takes the most: free some of "
               "that, or some blocks";
    }
    if (is_crowded_out && others > s->held) {
        return "Other pools, heaps or containers hold the most: free some of theirs, and trim "
               "the heaps and containers";
    }
    if (live + r->size > p->store.held) {
        return "Free some blocks, or raise the limit if there is one";
    }
    if (p->barriers.graphs || p->barriers.unrecorded || p->capture_lanes) {
        return "Graphs keep the blocks that they use, and an open capture keeps cairn from "
               "waiting for others: destroy graphs, or call cairn_trim before capturing";
    }
    return "The free memory lies in pieces between live blocks: free some, or give long-lived "
           "blocks a pool of their own";
}

static void report_shared(pool *p, const request *r, size_t free_bytes) {
    const store *s = &p->store;
    const bool is_pinned = s->kind == CAIRN_KIND_PINNED;
    const size_t live = ledger_read(&p->ledger).live;
    error_set("out of %s memory: asked for %s; the pool has %s live and %s held, limit %s; cairn "
              "holds %s of it, of at most %s (%s); the machine can spare %s. %s",
              is_pinned ? "pinned" : "managed", SIZE_TEXT(r->asked), SIZE_TEXT(live),
              SIZE_TEXT(s->held), limit_text(s->limit).text, SIZE_TEXT(store_budget_held(s)),
              SIZE_TEXT(store_budget_limit(s)),
              is_pinned ? "CAIRN_PINNED_LIMIT" : "the machine's and the devices' memory",
              SIZE_TEXT(free_bytes), advice(p, r, live, free_bytes));
}

static void report_device(pool *p, const request *r, size_t free_bytes) {
    const int device = p->store.device;
    const size_t live = ledger_read(&p->ledger).live;
    error_set("out of memory on device %d: asked for %s; the pool has %s live and %s held, limit "
              "%s; cairn holds %s on the device, CAIRN_LIMIT %s; the device has %s free of %s. %s",
              device, SIZE_TEXT(r->asked), SIZE_TEXT(live), SIZE_TEXT(p->store.held),
              limit_text(p->store.limit).text, SIZE_TEXT(store_device_held(device)),
              limit_text(driver.settings.limit).text, SIZE_TEXT(free_bytes),
              SIZE_TEXT(driver.facts[device].total_bytes), advice(p, r, live, free_bytes));
}

cairn_status shortage_report(pool *p, const request *r) {
    const size_t free_bytes = free_bytes_for(p);
    pool_lock(p);
    p->failures++;
    (store_is_shared(&p->store) ? report_shared : report_device)(p, r, free_bytes);
    pool_unlock(p);
    return CAIRN_OUT_OF_MEMORY;
}
