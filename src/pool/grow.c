#include "pool/grow.h"

#include "base/error.h"
#include "pool/live.h"
#include "pool/move.h"
#include "pool/release.h"

enum {
    AHEAD_SHARE = 36,   /* memory is taken ahead of need up to 1/36 above the crest */
    DRIFT_SHARE = 16,   /* and moves once 1/16 above it is held */
    SLACK_GRANULES = 8, /* a small pool is not worth the moving */
    CHURN_SHARE = 4,    /* moving 4 bytes to no lasting end earns the right to hold 1 more */
    CHUNK_SHARE = 1024  /* a chunk is at most 1/1024 of the memory that is left */
};

size_t grow_allowance(pool *p, size_t crest) {
    if (crest > p->churn_crest + (p->churn_crest / 128)) {
        p->churn_crest = crest;
        p->churn = 0;
    }
    return crest + (crest / DRIFT_SHARE) + (SLACK_GRANULES * p->store.granule) +
           (p->churn / CHURN_SHARE);
}

/* A mapping costs the same whatever its size, but only a chunk with no live byte can move. */
static size_t chunk_size_for(const pool *p, size_t left) {
    const size_t most = size_max(left / CHUNK_SHARE, p->store.granule);
    return (size_t)1 << (63 - __builtin_clzl(most));
}

/* How much to take beyond `needed`, so that the next requests need no driver call. */
static size_t ahead_of_need(const pool *p, unsigned zone, size_t crest, size_t needed,
                            size_t left) {
    const size_t chunk_size = chunk_size_for(p, left);
    size_t ahead = size_excess(crest + (crest / AHEAD_SHARE), p->store.held + needed);
    ahead = size_min(ahead, round_up(needed, chunk_size) - needed);
    ahead = size_min(ahead, p->zone_mapped[zone] / 2);
    ahead = size_min(ahead, size_min(p->max_idle, size_excess(left, needed)));
    return round_down(ahead, p->store.granule);
}

static cairn_status find_memory_left(const search *s, size_t *left) {
    context *ctx = s->call->context;
    if (ctx->device != s->pool->store.device) {
        TRY(context_on_device(s->pool->store.device, s->pool->home, &ctx));
    }
    TRY(context_free_memory(ctx, left));
    *left = size_min(*left, store_room(&s->pool->store));
    return CAIRN_OK;
}

static block *add_segment(pool *p, segment *seg, unsigned zone) {
    block *whole = block_make_segment(seg->base, seg->size, zone, &p->spares);
    seg->contents = whole;
    seg->next = p->segments;
    p->segments = seg;
    live_note_segment(seg->size);
    return whole;
}

static size_t size_with_alignment(const request *r, size_t aligned_already) {
    return r->size + size_excess(r->alignment, aligned_already);
}

static cairn_status grow_plain(const search *s, size_t crest, grow_mode mode, block **out) {
    pool *p = s->pool;
    const unsigned zone = zone_of(s->request->size);
    size_t left = 0;
    TRY(find_memory_left(s, &left));
    size_t size = round_up(size_with_alignment(s->request, BLOCK_UNIT), p->store.granule);
    size += mode == GROW_FREELY ? ahead_of_need(p, zone, crest, size, left) : 0;
    segment *seg = NULL;
    TRY(segment_allocate(&p->store, p->home, size, &seg));
    block *whole = add_segment(p, seg, zone);
    p->zone_mapped[zone] += size;
    pool_put_idle(p, whole);
    *out = site_claim(s, whole, round_up(seg->base, s->request->alignment));
    return CAIRN_OK;
}

/* Holes cost only addresses, so the large zone has twice as many as it could ever fill. */
static cairn_status reserve_addresses(const search *s, unsigned zone) {
    pool *p = s->pool;
    const size_t capacity = store_capacity(&p->store);
    const size_t wanted = zone == ZONE_LARGE ? 2 * capacity : capacity / 8;
    segment *seg = NULL;
    TRY(segment_reserve(&p->store, size_with_alignment(s->request, p->store.granule), wanted,
                        &seg));
    index_put(&p->gaps[zone], add_segment(p, seg, zone), &p->spares);
    return CAIRN_OK;
}

/* Fills `size` bytes of the site's gap, and claims the request there. */
static cairn_status fill(const search *s, const site *place, size_t size, size_t left, move *m,
                         block **out) {
    pool *p = s->pool;
    const unsigned zone = place->seed->zone;
    const uintptr_t from = place->unmapped.start;
    TRY(move_prepare(s, m));
    block *filled = index_carve(&p->gaps[zone], place->seed, from, size, &p->spares);
    p->zone_mapped[zone] += size;
    const cairn_status status = segment_fill(&p->store, pool_segment_of(p, from), from, size,
                                             chunk_size_for(p, left), m->chunks, m->chunk_count);
    if (status != CAIRN_OK) {
        pool_doom(p, filled);
        return status;
    }
    /* Memory from the lane's own blocks is safe for its stream alone. */
    range_index *index = m->old_work ? &s->lane->free[zone] : &p->idle[zone];
    move_commit(s, m);
    *out = site_claim(s, index_put(index, filled, &p->spares), place->start);
    return CAIRN_OK;
}

static cairn_status grow_virtual(const search *s, size_t crest, grow_mode mode, block **out) {
    pool *p = s->pool;
    const unsigned zone = zone_of(s->request->size);
    site place;
    if (!site_find_gap(s, zone, &place)) {
        TRY(reserve_addresses(s, zone));
        site_find_gap(s, zone, &place);
    }
    const size_t needed = place.unmapped.end - place.unmapped.start;
    if (needed == 0) {
        *out = site_claim(s, place.seed, place.start);
        return CAIRN_OK;
    }
    size_t left = 0;
    TRY(find_memory_left(s, &left));
    const bool is_short = mode != GROW_FREELY || needed > left;
    const size_t drift = size_excess(p->store.held + needed, grow_allowance(p, crest));

    move m = {0};
    cairn_status status = move_plan(s, &place, is_short ? needed : size_min(needed, drift), &m);
    size_t size = size_max(needed, m.bytes);
    if (!is_short && m.bytes == 0) {
        size = size_min(size + ahead_of_need(p, zone, crest, needed, left),
                        block_end(place.seed) - place.unmapped.start);
    }
    if (status == CAIRN_OK) {
        const bool may_fit = size - m.bytes <= left || mode == GROW_DOUBTING;
        status = may_fit ? fill(s, &place, size, left, &m, out) : CAIRN_OUT_OF_MEMORY;
    }
    move_end(&m);
    release_doomed(p);
    return status;
}

cairn_status grow(const search *s, size_t crest, grow_mode mode, block **out) {
    if (!spares_reserve(&s->pool->spares, 1 + SITE_SPARES)) {
        return FAIL_HOST_MEMORY();
    }
    return s->pool->is_plain ? grow_plain(s, crest, mode, out) : grow_virtual(s, crest, mode, out);
}
