#include "pool/yield.h"

#include "base/patience.h"
#include "guard/quarantine.h"
#include "pool/barrier.h"
#include "pool/harvest.h"
#include "pool/registry.h"
#include "pool/release.h"

bool (*_Atomic pools_yield_hook)(int device, bool may_wait);

bool pools_ask_above(int device, bool may_wait) {
    bool (*hook)(int device, bool may_wait) = pools_yield_hook;
    return hook && hook(device, may_wait);
}

/* True if blocks were left behind a barrier that only a fence can record. */
static bool tighten_lanes(pool *p) {
    for (lane *l = p->lanes; l; l = l->next) {
        lane_lock(l);
        if (l->uncovered >= COVER_BYTES) {
            harvest_lane(p, l, HARVEST_UNCOVERED_TOO);
        }
        lane_reward(l);
        lane_unlock(l);
    }
    return barriers_unrecorded_bytes(p) >= COVER_BYTES;
}

void pools_begin_yielding(int device) {
    cover_demands++;
    for (pool *p = registry_first(); p; p = p->next) {
        if (!pool_lock_if_holding(p, device)) {
            continue;
        }
        const bool needs_fence = tighten_lanes(p);
        if (needs_fence) {
            barriers_fence(p);
        }
        pool_unlock(p);
        if (needs_fence && !driver.context_record) {
            release_stranded(p);
        }
    }
}

void pools_end_yielding(void) {
    cover_demands--;
}

bool pools_yield(int device) {
    bool has_pending = pools_ask_above(device, false);
    for (pool *p = registry_first(); p; p = p->next) {
        if (!pool_lock_if_holding(p, device)) {
            continue;
        }
        /* cuMemFree would wait for the very kernel that is asking. */
        const bool can_release = !p->is_plain;
        const bool withholds = p->withheld > 0;
        pool_unlock(p);
        if (can_release && withholds) {
            quarantine_recall(p, false);
        }
        if (can_release) {
            release_passed(p, 0);
            pool_lock(p);
            has_pending |= p->barriers.recorded != NULL;
            pool_unlock(p);
        }
    }
    return has_pending;
}

void pools_yield_all(int device) {
    pools_ask_above(device, true);
    for (pool *p = registry_first(); p; p = p->next) {
        if (pool_lock_if_holding(p, device)) {
            pool_unlock(p);
            registry_trim(p);
        }
    }
}

bool pools_await_graphs(const store *s, uint64_t graphs_gone) {
    enum { MOST_MICROSECONDS = 20000 };
    bool may_come = false;
    for (pool *p = registry_first(); p && !may_come; p = p->next) {
        pool_lock(p);
        may_come = p->barriers.graphs && store_shares_budget(&p->store, s);
        pool_unlock(p);
    }
    for (patience wait = {0}; may_come && capture_count_gone() == graphs_gone;) {
        may_come = patience_wait(&wait) < MOST_MICROSECONDS;
    }
    return capture_count_gone() != graphs_gone;
}
