#include "pool/sparing.h"

enum { MOST_TRIES = 64 };

static bool find_in(const range_index *index, const request *r, site *out) {
    block *b = index_first(index, r->size);
    for (int tries = 0; b && tries < MOST_TRIES; b = index_next(index, b), tries++) {
        const uintptr_t start = request_start_from(r, block_start(b));
        if (start + r->size <= block_end(b) && !is_worth_sparing(b, r)) {
            *out = (site){.seed = b, .start = start};
            return true;
        }
    }
    return false;
}

bool sparing_find_other(const search *s, unsigned zone, site *out) {
    return find_in(&s->lane->free[zone], s->request, out) ||
           find_in(&s->pool->idle[zone], s->request, out);
}

/* Rounding to granules at most doubles what a request for which `whole` is spared takes. */
bool sparing_is_affordable(const pool *p, const block *whole) {
    const size_t share = whole->size / SPARED_RATIO;
    size_t spent = 0;
    for (const segment *seg = p->segments; seg && spent < share; seg = seg->next) {
        const block *first = seg->contents;
        spent += first->zone == whole->zone && seg->size <= 2 * share ? seg->size : 0;
    }
    return spent < share;
}
