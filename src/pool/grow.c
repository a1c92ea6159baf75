#include "pool/grow.h"

#include "base/clock.h"
#include "base/error.h"
#include "host/pages.h"
#include "pool/atlas.h"
#include "pool/barrier.h"
#include "pool/harvest.h"
#include "pool/move.h"
#include "pool/release.h"
#include "pool/sparing.h"

enum {
    AHEAD_SHARE = 36,   /* memory is taken ahead of need up to 1/36 above the crest */
    DRIFT_SHARE = 28,   /* and moves once 1/28 above it is held */
    SLACK_GRANULES = 8, /* and this much more for each stream: less is not worth the moving */
    SLACK_LANES = 16,
    SLIGHT_SHARE = 6,
    SLIGHT_REQUEST_SHARE = 32,
    DRIFT_LANES = 8,  /* each busy stream has holes of its own, and a share for them */
    CHURN_SHARE = 16, /* moving 16 bytes to no lasting end earns the right to hold 1 more */
    CHUNKS_IN_DEVICE = 1024,
    CHUNKS_IN_POOL = 256,
    CHUNKS_IN_REQUEST = 8,
    PINNED_AHEAD_SHARE = 64,
    BATCH_STEP_SHARE = 64,
    REACH_MICROSECONDS = 1000
};

/* Where more than PLENTY is left, chunks grow four times as fast, up to ROOMY_CHUNK. */
#define PLENTY (16 * GIB)
#define ROOMY_CHUNK (64 * MIB)

/* One live block keeps a whole step pinned. */
#define LARGEST_BATCH_STEP (12 * MIB)

/* What a request finds when it has to grow the pool. */
typedef struct growth {
    const search *search;
    unsigned zone;
    size_t crest;
    size_t needed;
    size_t left; /* under the device's free memory and every limit */
} growth;

static size_t slack(const pool *p) {
    return SLACK_GRANULES * p->store.granule;
}

static size_t tidy_size(const pool *p, size_t crest) {
    const size_t lanes = size_min(size_max(p->lane_count, 1), SLACK_LANES);
    const size_t busy = size_min(1 + p->habits.busy_lanes, DRIFT_LANES);
    return crest + (busy * (crest / DRIFT_SHARE)) + (lanes * slack(p));
}

size_t grow_allowance(pool *p, size_t crest) {
    if (crest > p->habits.churn_crest + (p->habits.churn_crest / 128)) {
        p->habits.churn_crest = crest;
        p->habits.churn = 0;
    }
    return tidy_size(p, crest) + size_min(p->habits.churn / CHURN_SHARE, crest + (2 * slack(p)));
}

/* A mapping costs the same whatever its size, but only a chunk with no live byte can move. So
 * chunks get smaller as memory runs out, and among large blocks that have shown that they make
 * holes. */
static size_t chunk_size(const growth *g) {
    const pool *p = g->search->pool;
    const size_t roomy = size_min(4 * size_excess(g->left, PLENTY) / CHUNKS_IN_DEVICE, ROOMY_CHUNK);
    size_t most = size_max(g->left / CHUNKS_IN_DEVICE, roomy);
    if (g->zone == ZONE_LARGE && p->store.held + g->needed > tidy_size(p, g->crest)) {
        most = size_min(most, size_max(g->crest / CHUNKS_IN_POOL,
                                       g->search->request->size / CHUNKS_IN_REQUEST));
    }
    return (size_t)1 << (63 - __builtin_clzl(size_max(most, p->store.granule)));
}

/* How much to take beyond the need, so that the next requests make no driver call. */
static size_t ahead_of_need(const growth *g) {
    const pool *p = g->search->pool;
    const size_t in_zone = p->zone_mapped[g->zone];
    size_t ahead = size_excess(g->crest + (g->crest / AHEAD_SHARE), p->store.held + g->needed);
    ahead = size_min(size_min(ahead, in_zone / 2), round_up(g->needed, chunk_size(g)) - g->needed);
    if (g->zone != ZONE_LARGE) {
        ahead = size_max(ahead, size_min(size_min(in_zone / 16, slack(p)), g->left / 64));
    }
    ahead = size_min(ahead, size_min(p->max_idle, size_excess(g->left, g->needed)));
    return round_down(ahead, p->store.granule);
}

/* Pinned memory is dear and never moves, so it is taken ahead sparingly: a huge page for small
 * blocks, and for large ones only whole further blocks like this one. But blocks that wait for a
 * fence serve nobody until their batch is full, so the pool gets there in longer steps. */
static size_t pinned_ahead_of_need(const growth *g) {
    const pool *p = g->search->pool;
    const size_t size = g->search->request->size;
    const size_t waiting = barriers_unrecorded_bytes(p);
    const size_t in_zone = p->zone_mapped[g->zone];
    const size_t step = size_min(LARGEST_BATCH_STEP, g->left / BATCH_STEP_SHARE);
    const size_t toward_a_batch =
        size_min(size_min(size_min(waiting, in_zone), step),
                 size_excess(STRANDED_BEFORE_A_FENCE, waiting + g->needed));
    const size_t share = size_max(in_zone / PINNED_AHEAD_SHARE, toward_a_batch);
    const size_t ahead = g->zone == ZONE_LARGE ? share / size * size
                                               : round_up(g->needed + share, HUGE_PAGE) - g->needed;
    const size_t most = size_min(p->max_idle, size_excess(g->left, g->needed) / 4);
    return round_down(size_min(ahead, most), p->store.granule);
}

/* Asking costs a tenth of a mapping, so a fresh answer serves while there is plenty. */
static cairn_status find_memory_left(growth *g, grow_mode mode) {
    pool *p = g->search->pool;
    if (store_is_shared(&p->store)) {
        g->left = store_room(&p->store);
        return CAIRN_OK;
    }
    const uint64_t now = clock_microseconds();
    if (mode != GROW_FREELY || now - p->habits.reach_time > REACH_MICROSECONDS ||
        p->habits.reach < p->store.held + (16 * g->needed)) {
        context *ctx = g->search->call->context;
        if (ctx->device != p->store.device) {
            TRY(context_on_device(p->store.device, p->home, &ctx));
        }
        size_t free_bytes = 0;
        TRY(context_free_memory(ctx, &free_bytes));
        p->habits.reach = p->store.held + free_bytes;
        p->habits.reach_time = now;
    }
    g->left = size_min(size_excess(p->habits.reach, p->store.held), store_room(&p->store));
    return CAIRN_OK;
}

static block *add_segment(pool *p, segment *seg, unsigned zone) {
    block *whole = block_make_segment(seg->base, seg->size, zone, &p->spares);
    seg->contents = whole;
    atlas_add(p, seg);
    return whole;
}

cairn_status grow_whole(pool *p, size_t size, int descriptor, block **out) {
    if (!spares_reserve(&p->spares, 1)) {
        return FAIL_HOST_MEMORY();
    }
    segment *seg = NULL;
    TRY(segment_reserve(&p->store, size, size, &seg));
    block *whole = add_segment(p, seg, zone_of(size));
    p->zone_mapped[whole->zone] += size;
    const cairn_status status = p->store.is_imported
                                    ? segment_import(&p->store, seg, descriptor)
                                    : segment_fill(&p->store, seg, seg->base, size, size, NULL, 0);
    if (status != CAIRN_OK) {
        pool_doom(p, whole);
        release_doomed(p);
        return status;
    }
    whole->is_ipc = p->store.is_imported;
    *out = whole;
    return CAIRN_OK;
}

static size_t size_with_alignment(const request *r, size_t aligned_already) {
    return r->size + size_excess(r->alignment, r->lead > 0 ? BLOCK_UNIT : aligned_already);
}

/* Never so much that the request could fail for it. */
static size_t room_to_grant(const growth *g, grow_mode mode) {
    const pool *p = g->search->pool;
    if (mode == GROW_DOUBTING) {
        return 0;
    }
    const size_t affordable = round_down(size_excess(g->left, g->needed) / 4, p->store.granule);
    return round_down(size_min(g->search->request->room, affordable), BLOCK_UNIT);
}

static cairn_status grow_plain(growth *g, grow_mode mode, block **out) {
    const search *s = g->search;
    pool *p = s->pool;
    g->needed = round_up(size_with_alignment(s->request, BLOCK_UNIT), p->store.granule);
    TRY(find_memory_left(g, mode));
    request padded = *s->request;
    padded.size += room_to_grant(g, mode);
    size_t size = size_max(g->needed, round_up(padded.size, p->store.granule));
    /* With more in it than one block, a large allocation would seldom be found whole, and spared.
     */
    if (mode == GROW_FREELY && size < SMALLEST_SPARED && padded.size == s->request->size) {
        size += p->store.kind == CAIRN_KIND_PINNED ? pinned_ahead_of_need(g) : ahead_of_need(g);
    }
    segment *seg = NULL;
    TRY(segment_allocate(&p->store, p->home, size, &seg));
    block *whole = add_segment(p, seg, g->zone);
    p->zone_mapped[g->zone] += size;
    pool_put_idle(p, whole);
    search claim = *s;
    claim.request = &padded;
    *out = site_claim(&claim, whole, request_start_from(&padded, seg->base));
    return CAIRN_OK;
}

/* Holes cost only addresses, so the large zone has twice as many as it could ever fill. */
cairn_status grow_addresses(pool *p, const request *r, unsigned zone) {
    const size_t capacity = store_capacity(&p->store);
    const size_t wanted = zone == ZONE_LARGE ? 2 * capacity : capacity / 8;
    segment *seg = NULL;
    TRY(segment_reserve(&p->store, size_with_alignment(r, p->store.granule), wanted, &seg));
    index_put(&p->gaps[zone], add_segment(p, seg, zone), &p->spares);
    return CAIRN_OK;
}

/* Fills `size` bytes of the site's gap, and claims the request there. */
static cairn_status fill(const growth *g, const site *place, size_t size, move *m, block **out) {
    const search *s = g->search;
    pool *p = s->pool;
    const uintptr_t from = place->unmapped.start;
    const size_t new_chunks = chunk_size(g);
    TRY(move_prepare(s, m));
    block *filled = index_carve(&p->gaps[g->zone], place->seed, from, size, &p->spares);
    p->zone_mapped[g->zone] += size;
    const cairn_status status = segment_fill(&p->store, pool_segment_of(p, from), from, size,
                                             new_chunks, m->chunks, m->chunk_count);
    if (status != CAIRN_OK) {
        pool_doom(p, filled);
        return status;
    }
    /* Memory from the lane's own blocks is safe for its stream alone. */
    range_index *index = m->from_lane ? &s->lane->free[g->zone] : &p->idle[g->zone];
    move_commit(s, m);
    *out = site_claim(s, index_put(index, filled, &p->spares), place->start);
    return CAIRN_OK;
}

static cairn_status grow_at(growth *g, site place, grow_mode mode, block **out) {
    const search *s = g->search;
    pool *p = s->pool;
    g->needed = place.unmapped.end - place.unmapped.start;
    if (g->needed == 0) {
        *out = site_claim(s, place.seed, place.start);
        return CAIRN_OK;
    }
    TRY(find_memory_left(g, mode));
    const bool is_short = mode != GROW_FREELY || g->needed > g->left;
    const size_t drift = size_excess(p->store.held + g->needed, grow_allowance(p, g->crest));

    const size_t wanted = is_short ? g->needed : size_min(g->needed, drift);
    /* While the waste is slight and memory plentiful, it is not worth a mapping for each of many
     * small chunks. */
    const bool is_slight = !is_short && g->left > 4 * g->crest &&
                           g->needed < g->crest / SLIGHT_REQUEST_SHARE &&
                           p->store.held + g->needed < g->crest + (g->crest / SLIGHT_SHARE);

    move m = {0};
    cairn_status status = move_plan(
        s, &place, wanted,
        is_slight ? size_min(size_min(wanted / 4, slack(p)), g->left / CHUNKS_IN_DEVICE / 2) : 0,
        &m);
    size_t size = size_max(g->needed, m.bytes);
    if (!is_short && m.bytes == 0) {
        size = size_min(size + ahead_of_need(g), block_end(place.seed) - place.unmapped.start);
    }
    if (status == CAIRN_OK) {
        const bool may_fit = size - m.bytes <= g->left || mode == GROW_DOUBTING;
        status = may_fit ? fill(g, &place, size, &m, out) : CAIRN_OUT_OF_MEMORY;
    }
    move_end(&m);
    release_doomed(p);
    return status;
}

static cairn_status grow_virtual(growth *g, grow_mode mode, block **out) {
    site place;
    if (!site_find_gap(g->search, g->zone, &place)) {
        TRY(grow_addresses(g->search->pool, g->search->request, g->zone));
        site_find_gap(g->search, g->zone, &place);
    }
    return grow_at(g, place, mode, out);
}

cairn_status grow_after(const search *s, size_t crest, const block *live, block **out) {
    if (!spares_reserve(&s->pool->spares, 1 + SITE_SPARES)) {
        return FAIL_HOST_MEMORY();
    }
    site place;
    growth g = {.search = s, .zone = live->zone, .crest = crest};
    return site_find_after(s, live, &place) ? grow_at(&g, place, GROW_FREELY, out)
                                            : CAIRN_OUT_OF_MEMORY;
}

cairn_status grow(const search *s, size_t crest, grow_mode mode, block **out) {
    if (s->pool->is_shareable) {
        return grow_whole(s->pool, s->request->size, -1, out);
    }
    if (!spares_reserve(&s->pool->spares, 1 + SITE_SPARES)) {
        return FAIL_HOST_MEMORY();
    }
    growth g = {.search = s, .zone = zone_of(s->request->size), .crest = crest};
    return s->pool->is_plain ? grow_plain(&g, mode, out) : grow_virtual(&g, mode, out);
}
