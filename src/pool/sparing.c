#include "pool/sparing.h"

enum { MOST_TRIES = 64 };

static bool find_other(const search *s, const range_index *index, site *out) {
    const request *r = s->request;
    block *b = index_first(index, r->size);
    for (int tries = 0; b && tries < MOST_TRIES; b = index_next(index, b), tries++) {
        const uintptr_t start = request_start_from(r, block_start(b));
        if (start + r->size <= block_end(b) && !is_worth_sparing(site_whole_size(s, b), r)) {
            *out = (site){.seed = b, .start = start};
            return true;
        }
    }
    return false;
}

/* Rounding to granules at most doubles what a request takes, for which that much is spared. */
static bool is_affordable(const pool *p, unsigned zone, size_t whole_size) {
    const size_t share = whole_size / SPARED_RATIO;
    /* Under max_idle, the next free could give the new allocation straight back. */
    if (p->store.held + (2 * share) > p->max_idle || p->store.held == p->habits.unable_to_spare) {
        return false;
    }
    size_t spent = 0;
    for (const segment *seg = p->segments; seg && spent < share; seg = seg->next) {
        const block *first = seg->contents;
        spent += first->zone == zone && seg->size <= 2 * share ? seg->size : 0;
    }
    return spent < share;
}

bool sparing_calls_for_growth(const search *s, site *place) {
    const pool *p = s->pool;
    const unsigned zone = place->seed->zone;
    const size_t whole_size = p->is_plain ? site_whole_size(s, place->seed) : 0;
    return is_worth_sparing(whole_size, s->request) &&
           !find_other(s, &s->lane->free[zone], place) && !find_other(s, &p->idle[zone], place) &&
           is_affordable(p, zone, whole_size);
}
