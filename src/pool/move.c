#include "pool/move.h"

#include "base/error.h"
#include "pool/barrier.h"

#include <stdlib.h>

typedef struct plan {
    const search *search;
    extent request; /* free memory here is about to be used where it is */
    size_t wanted;
    size_t least_chunk;
    size_t space;
    move *move;
} plan;

static void take_from_block(const plan *pl, range_index *index, block *b) {
    extent range = {block_start(b), block_end(b)};
    if (range.start < pl->request.end && range.end > pl->request.start) {
        range = range.start < pl->request.start ? (extent){range.start, pl->request.start}
                                                : (extent){pl->request.end, range.end};
    }
    const pool *p = pl->search->pool;
    segment *seg = pool_segment_of(p, block_start(b));
    move *m = pl->move;
    const size_t first = m->chunk_count;
    while (m->bytes < pl->wanted) {
        const chunk_ref next = segment_next_chunk(&p->store, seg, range.start, range.end);
        const bool is_wanted = next.size >= pl->least_chunk && m->bytes + next.size <= pl->space;
        if (next.size == 0 || (!is_wanted && m->chunk_count > first)) {
            break;
        }
        if (is_wanted) {
            m->chunks[m->chunk_count++] = next;
            m->bytes += next.size;
        }
        range.start = next.address + next.size;
    }
    if (m->chunk_count > first) {
        m->sources[m->source_count++] = (source){index, b, {m->chunks[first].address, range.start}};
    }
}

static void take_from_zones(const plan *pl, range_index *zones) {
    const size_t granule = pl->search->pool->store.granule;
    for (range_index *index = zones + ZONES; index-- > zones;) {
        for (block *b = index_first(index, size_max(granule, pl->least_chunk));
             b && pl->move->bytes < pl->wanted; b = index_next(index, b)) {
            take_from_block(pl, index, b);
        }
    }
}

cairn_status move_plan(const search *s, const site *place, size_t wanted, size_t least_chunk,
                       move *m) {
    if (wanted == 0) {
        return CAIRN_OK;
    }
    const size_t most = (wanted / s->pool->store.granule) + 1;
    m->chunks = calloc(most, sizeof *m->chunks);
    m->sources = calloc(most, sizeof *m->sources);
    if (!m->chunks || !m->sources) {
        return FAIL_HOST_MEMORY();
    }
    const plan pl = {.search = s,
                     .request = {place->start, place->start + s->request->size},
                     .wanted = wanted,
                     .least_chunk = least_chunk,
                     .space = block_end(place->seed) - place->unmapped.start,
                     .move = m};
    take_from_zones(&pl, s->pool->idle);
    const size_t idle_bytes = m->bytes;
    if (s->call->order == CALL_ORDERED) {
        take_from_zones(&pl, s->lane->free);
    }
    m->from_lane = m->bytes > idle_bytes;
    return CAIRN_OK;
}

cairn_status move_prepare(const search *s, move *m) {
    if (!spares_reserve(&s->pool->spares, (2 * m->source_count) + 2 + SITE_SPARES)) {
        return FAIL_HOST_MEMORY();
    }
    if (!m->from_lane) {
        return CAIRN_OK;
    }
    m->old_work = barrier_make(s->pool, s->call->context, s->call->id);
    if (!m->old_work) {
        return FAIL_HOST_MEMORY();
    }
    m->old_work->dooms = true;
    TRY(driver_status(marker_record(&m->old_work->marker, s->call->stream), "recording an event"));
    /* The log knows the old addresses only. */
    return driver_status(lane_cover(s->lane, s->call->stream), "recording an event");
}

void move_commit(const search *s, move *m) {
    pool *p = s->pool;
    for (const source *from = m->sources; from < m->sources + m->source_count; from++) {
        block *old = index_carve(from->index, from->block, from->chunks.start,
                                 from->chunks.end - from->chunks.start, &p->spares);
        if (from->index == &p->idle[old->zone]) {
            pool_doom(p, old);
        } else {
            barrier_add(m->old_work, old);
        }
    }
    if (m->old_work) {
        barrier_enqueue(p, m->old_work);
        m->old_work = NULL;
    }
    p->moved_bytes += m->bytes;
    p->habits.churn += m->bytes;
}

void move_end(move *m) {
    if (m->old_work) {
        barrier_abandon(m->old_work);
    }
    free(m->chunks);
    free(m->sources);
}
