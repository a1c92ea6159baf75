#include "pool/site.h"

enum { BRIEF_SEEDS = 16, MOST_GAPS = 512, LANES_WITH_A_FULL_SHARE = 32 };

static bool is_usable(const search *s, const block *b, unsigned zone) {
    return block_held_by(b, &s->lane->free[zone]) || block_held_by(b, &s->pool->idle[zone]);
}

static extent run_around(const search *s, const block *seed) {
    extent run = {block_start(seed), block_end(seed)};
    for (const block *b = LOAD_ACQUIRE(seed->prev); is_usable(s, b, seed->zone);
         b = LOAD_ACQUIRE(b->prev)) {
        run.start = block_start(b);
    }
    for (const block *b = seed->next; is_usable(s, b, seed->zone); b = b->next) {
        run.end = block_end(b);
    }
    return run;
}

size_t site_whole_size(const search *s, const block *seed) {
    const block *first = seed;
    const block *before = LOAD_ACQUIRE(first->prev);
    for (; is_usable(s, before, seed->zone); before = LOAD_ACQUIRE(first->prev)) {
        first = before;
    }
    const block *last = seed;
    while (is_usable(s, last->next, seed->zone)) {
        last = last->next;
    }
    return before || last->next ? 0 : block_end(last) - block_start(first);
}

static bool fits_in_run(const search *s, block *seed, site *out) {
    const extent run = run_around(s, seed);
    *out = (site){.seed = seed, .start = request_start_from(s->request, run.start)};
    return out->start + s->request->size <= run.end;
}

static bool find_run_thoroughly(const search *s, const range_index *index, site *out) {
    for (block *b = index_first(index, 0); b; b = index_next(index, b)) {
        if (!is_usable(s, LOAD_ACQUIRE(b->prev), b->zone) && fits_in_run(s, b, out)) {
            return true;
        }
    }
    return false;
}

bool site_find_mapped(const search *s, unsigned zone, bool thorough, site *out) {
    const range_index *own = &s->lane->free[zone];
    const range_index *idle = &s->pool->idle[zone];
    if (own->bytes + idle->bytes < s->request->size) {
        return false;
    }
    *out = (site){0};
    out->seed = site_in_index(own, s->request, &out->start);
    /* Going on from the top block leaves no hole where the lane's last share ended. */
    if (out->seed || (own->top && fits_in_run(s, own->top, out))) {
        return true;
    }
    out->seed = site_in_index(idle, s->request, &out->start);
    if (out->seed) {
        return true;
    }
    if (thorough) {
        return find_run_thoroughly(s, own, out) || find_run_thoroughly(s, idle, out);
    }
    block *b = idle->bytes > 0 ? index_first(own, s->request->size / 4) : NULL;
    for (int seeds = 0; b && seeds < BRIEF_SEEDS; b = index_next(own, b), seeds++) {
        if (fits_in_run(s, b, out)) {
            return true;
        }
    }
    return false;
}

static size_t cost_of(const site *place) {
    return place->unmapped.end - place->unmapped.start;
}

static void consider(const search *s, block *gap, extent run, uintptr_t start, site *best) {
    const uintptr_t end = start + s->request->size;
    if (start < run.start || end > run.end) {
        return;
    }
    const size_t granule = s->pool->store.granule;
    site place = {.seed = gap, .start = start};
    place.unmapped.start = size_max(block_start(gap), round_down(start, granule));
    place.unmapped.end =
        size_max(place.unmapped.start, size_min(block_end(gap), round_up(end, granule)));
    if (!best->seed || cost_of(&place) < cost_of(best)) {
        *best = place;
    }
}

static void consider_gap(const search *s, block *gap, site *best) {
    const request *r = s->request;
    const extent run = run_around(s, gap);
    consider(s, gap, run, request_start_from(r, run.start), best);
    const uintptr_t last = round_down(size_excess(run.end, r->size) + r->lead, r->alignment);
    consider(s, gap, run, size_excess(last, r->lead), best);
}

bool site_find_gap(const search *s, unsigned zone, site *out) {
    const range_index *gaps = &s->pool->gaps[zone];
    *out = (site){0};
    block *gap = index_first(gaps, 0);
    for (int seen = 0; gap && seen < MOST_GAPS; gap = index_next(gaps, gap), seen++) {
        consider_gap(s, gap, out);
    }
    /* Too many to look at: one that fits by itself must not be missed. */
    for (gap = gap ? index_first(gaps, s->request->size) : NULL; gap && !out->seed;
         gap = index_next(gaps, gap)) {
        consider_gap(s, gap, out);
    }
    return out->seed != NULL;
}

bool site_find_after(const search *s, const block *live, site *out) {
    const uintptr_t start = block_end(live);
    *out = (site){0};
    block *b = live->next;
    while (is_usable(s, b, live->zone) && block_end(b) < start + s->request->size) {
        b = b->next;
    }
    if (is_usable(s, b, live->zone)) {
        *out = (site){.seed = b, .start = start};
    } else if (block_held_by(b, &s->pool->gaps[live->zone])) {
        consider(s, b, run_around(s, b), start, out);
    }
    return out->seed != NULL;
}

static size_t share_after_request(const search *s, unsigned zone) {
    static const size_t least[ZONES] = {64 * KIB, 512 * KIB, 2 * MIB};
    if (s->call->order != CALL_ORDERED) {
        return 0;
    }
    const size_t earned = size_min(s->lane->received[zone] / 8, s->pool->store.held / 16);
    const size_t given = least[zone] / (1 + (s->pool->lane_count / LANES_WITH_A_FULL_SHARE));
    return round_down(size_max(given, earned), BLOCK_UNIT);
}

block *site_claim(const search *s, block *seed, uintptr_t start) {
    const unsigned zone = seed->zone;
    range_index *own = &s->lane->free[zone];
    range_index *idle = &s->pool->idle[zone];
    spares *records = &s->pool->spares;
    const uintptr_t end = start + s->request->size;
    const uintptr_t share_end = end + share_after_request(s, zone);

    block *b = seed;
    while (block_start(b) > start) {
        b = LOAD_ACQUIRE(b->prev);
    }
    while (block_end(b) <= start) {
        b = b->next;
    }
    bool has_received = false;
    for (;; b = b->next) {
        if (block_held_by(b, idle)) {
            const uintptr_t from = size_max(start, block_start(b));
            const size_t size = size_min(block_end(b), share_end) - from;
            b = index_put(own, index_carve(idle, b, from, size, records), records);
            s->lane->received[zone] += size;
            has_received = true;
        }
        if (block_end(b) >= end) {
            break;
        }
    }
    if (has_received) {
        index_set_top(own, b);

        STORE_RELAXED(s->lane->offers, true);
    }
    return index_carve(own, b, start, s->request->size, records);
}
