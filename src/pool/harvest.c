#include "pool/harvest.h"

#include "base/clock.h"
#include "base/error.h"
#include "pool/barrier.h"

#include <stdlib.h>

/* In microseconds. */
enum { FIRST_PATIENCE = 2000, MOST_PATIENCE = 500000, QUIET_BEFORE_A_FENCE = 10000 };

enum { FEW_LANES = 64 };

#define RICH_LANE (32 * MIB)

/* Where the pieces of a lane's blocks go. */
typedef struct sorting {
    pool *pool;
    lane *lane;
    barrier *covered;   /* NULL if the marker has passed */
    barrier *uncovered; /* NULL if they stay */
} sorting;

static int by_start(const void *a, const void *b) {
    const uintptr_t left = ((const extent *)a)->start;
    const uintptr_t right = ((const extent *)b)->start;
    return (left > right) - (left < right);
}

/* Leaves the log in address order, with no two entries touching. */
static void tidy_log(lane *l) {
    qsort(l->log, l->logged, sizeof *l->log, by_start);
    unsigned kept = 0;
    for (unsigned i = 0; i < l->logged; i++) {
        if (kept > 0 && l->log[i].start <= l->log[kept - 1].end) {
            l->log[kept - 1].end = size_max(l->log[kept - 1].end, l->log[i].end);
        } else {
            l->log[kept++] = l->log[i];
        }
    }
    l->logged = kept;
}

/* The first entry of a tidy log that ends after `address`, or an empty one past all addresses. */
static extent log_after(const lane *l, uintptr_t address) {
    unsigned low = 0;
    unsigned high = l->logged;
    while (low < high) {
        const unsigned middle = (low + high) / 2;
        if (l->log[middle].end > address) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low < l->logged ? l->log[low] : (extent){UINTPTR_MAX, UINTPTR_MAX};
}

static void sort_block(const sorting *to, block *b) {
    while (b) {
        const extent logged = log_after(to->lane, block_start(b));
        const bool is_covered = logged.start > block_start(b);
        const uintptr_t edge = is_covered ? logged.start : logged.end;
        block *rest =
            edge < block_end(b) ? block_split(b, edge - block_start(b), &to->pool->spares) : NULL;
        barrier *waiting = is_covered ? to->covered : to->uncovered;
        if (waiting) {
            barrier_add(waiting, b);
        } else if (is_covered) {
            pool_put_idle(to->pool, b);
        } else {
            index_put(&to->lane->free[b->zone], b, &to->pool->spares);
        }
        b = rest;
    }
}

static cairn_status prepare_sorting(sorting *to, harvest_depth depth) {
    pool *p = to->pool;
    lane *l = to->lane;
    context *ctx = l->marker.context;
    if (l->logged > 0 && context_probe(ctx) == DRV_CONTEXT_DESTROYED) {
        l->logged = 0;
    }
    tidy_log(l);
    if (!spares_reserve(&p->spares, (size_t)2 * l->logged)) {
        return FAIL_HOST_MEMORY();
    }
    if (depth == HARVEST_UNCOVERED_TOO && l->logged > 0) {
        to->uncovered = barrier_unrecorded(p, ctx, NO_STREAM_ID);
        if (!to->uncovered) {
            return FAIL_HOST_MEMORY();
        }
    }
    if (marker_query(&l->marker) != DRV_SUCCESS) {
        to->covered = barrier_make(p, ctx, l->id);
        if (!to->covered) {
            return FAIL_HOST_MEMORY();
        }
    }
    return CAIRN_OK;
}

static void sort_blocks(const sorting *to, block *list) {
    while (list) {
        block *next = list->link;
        sort_block(to, list);
        list = next;
    }
}

/* True if the lane's marker has gone to a barrier with the blocks. */
static bool finish_sorting(const sorting *to) {
    if (!to->covered) {
        return false;
    }
    if (!to->covered->blocks) {
        barrier_abandon(to->covered);
        return false;
    }
    to->covered->marker = to->lane->marker;
    to->lane->marker.event = NULL;
    barrier_enqueue(to->pool, to->covered);
    return true;
}

cairn_status harvest_lane(pool *p, lane *l, harvest_depth depth) {
    const size_t before = lane_free_bytes(l);
    if (before > 0) {
        sorting to = {.pool = p, .lane = l};
        TRY(prepare_sorting(&to, depth));
        lane_clear_shelf(l);
        for (unsigned zone = 0; zone < ZONES; zone++) {
            sort_blocks(&to, index_take_all(&l->free[zone], 0));
        }
        finish_sorting(&to);
    }
    marker_clear(&l->marker); /* all that is left is in the log */
    if (lane_free_bytes(l) == 0) {
        l->logged = 0;
        l->uncovered = 0;
    }
    STORE_RELAXED(l->offers, false);
    l->was_harvested |= lane_free_bytes(l) < before;
    lane_reward(l);
    return CAIRN_OK;
}

/* From a locked lane that is busy, only blocks that could serve `size`. Returns the bytes taken. */
static size_t harvest_fitting(pool *p, lane *l, size_t size) {
    range_index *index = &l->free[zone_of(size)];
    const size_t before = index->bytes;
    sorting to = {.pool = p, .lane = l};
    if (before < RICH_LANE || !index_find(index, size) ||
        prepare_sorting(&to, HARVEST_COVERED) != CAIRN_OK) {
        return 0;
    }
    sort_blocks(&to, index_take_all(index, size));
    lane_reward(l);
    if (finish_sorting(&to)) {
        lane_uncover_all(l);
    }
    return before - index->bytes;
}

/* For how long, at least, the locked lane has not allocated. */
static uint64_t quiet_time(lane *l, uint64_t now) {
    if (l->allocations_seen != l->account.allocations) {
        l->allocations_seen = l->account.allocations;
        l->quiet_since = now;
    }
    return now - l->quiet_since;
}

static bool can_spare(lane *l, uint64_t now) {
    return quiet_time(l, now) >= l->patience || LOAD_ACQUIRE(l->marker.context->dead);
}

/* With many lanes, looking at them all may take only a small part of the time. */
static bool is_too_soon(const pool *p, uint64_t last_sweep, uint64_t now) {
    return p->lane_count > FEW_LANES && now - last_sweep < p->lane_count;
}

void harvest_quiet(pool *p, const lane *except, size_t wanted) {
    const uint64_t now = clock_microseconds();
    if (is_too_soon(p, p->habits.quiet_sweep_time, now)) {
        return;
    }
    size_t found = 0;
    for (lane **link = &p->lanes; *link; link = &(*link)->next) {
        lane *l = *link;
        if (l == except || !LOAD_RELAXED(l->offers) || !spin_try_lock(&l->account.lock)) {
            continue;
        }
        const size_t before = lane_free_bytes(l);
        if (can_spare(l, now)) {
            harvest_lane(p, l, HARVEST_COVERED);
        }
        found += before - lane_free_bytes(l);
        lane_unlock(l);
        if (found >= wanted) {
            /* A stream that frees what others allocate will have more next time. */
            *link = l->next;
            l->next = p->lanes;
            p->lanes = l;
            return;
        }
    }
    p->habits.quiet_sweep_time = now;
}

static bool is_stranded(lane *l, uint64_t now) {
    return quiet_time(l, now) >= size_max(l->patience, QUIET_BEFORE_A_FENCE);
}

void harvest_surplus(pool *p, const lane *except, size_t wanted, size_t crest) {
    size_t found = 0;
    const uint64_t now = clock_microseconds();
    if (is_too_soon(p, p->habits.surplus_sweep_time, now)) {
        return;
    }
    p->habits.surplus_sweep_time = now;
    p->habits.busy_lanes = 0;
    size_t stranded = barriers_unrecorded_bytes(p);
    for (lane *l = p->lanes; l; l = l->next) {
        if (l == except) {
            continue;
        }
        lane_lock(l);
        const bool offers = LOAD_RELAXED(l->offers) || LOAD_ACQUIRE(l->marker.context->dead);
        const bool is_busy = !can_spare(l, now);
        p->habits.busy_lanes += is_busy;
        if (offers && !is_busy) {
            harvest_lane(p, l, HARVEST_COVERED);
        } else if (offers && found < wanted) {
            found += harvest_fitting(p, l, wanted);
        }
        stranded += is_stranded(l, now) ? lane_free_bytes(l) : 0;
        lane_unlock(l);
    }
    p->habits.churn += found > 0 ? p->store.granule : 0;
    /* A fence ruins a capture that we have not seen, so it has to be worth that risk. */
    if (stranded < size_max(STRANDED_BEFORE_A_FENCE, crest / 4)) {
        return;
    }
    for (lane *l = p->lanes; l; l = l->next) {
        lane_lock(l);
        if (l != except && is_stranded(l, now)) {
            harvest_lane(p, l, HARVEST_UNCOVERED_TOO);
        }
        lane_unlock(l);
    }
    barriers_fence(p);
    p->wants_wait = !driver.context_record;
}

cairn_status harvest_all(pool *p, const lane *except, harvest_depth depth) {
    for (lane *l = p->lanes; l; l = l->next) {
        if (l != except && (depth == HARVEST_UNCOVERED_TOO || LOAD_RELAXED(l->offers))) {
            lane_lock(l);
            const cairn_status status = harvest_lane(p, l, depth);
            lane_unlock(l);
            TRY(status);
        }
    }
    return CAIRN_OK;
}

void harvest_regret(lane *l) {
    if (l->was_harvested) {
        l->was_harvested = false;
        l->patience = size_min(size_max(4 * l->patience, FIRST_PATIENCE), MOST_PATIENCE);
    }
}
