/* When a lane records its marker. Blocks that no marker covers can only be reclaimed by waiting for
 * the whole context, so we cover as often as costs next to nothing: each of a stream's first frees,
 * since many streams are short-lived; whenever much has been freed, at a bounded rate; and when the
 * log is full. */
#include "base/clock.h"
#include "pool/lane.h"

enum { EAGER_COVERS = 32, MOST_TOKENS = 32, MICROSECONDS_PER_TOKEN = 20, MOST_SPARES = 512 };

atomic_uint cover_demands;

static void set_next_cover(lane *l) {
    if (l->eager_covers > 0) {
        l->cover_at = 0;
    } else {
        l->cover_at = l->tokens > 0 || LOAD_RELAXED(cover_demands) > 0 ? COVER_BYTES : SIZE_MAX;
    }
}

static void spend_cover(lane *l) {
    if (l->eager_covers > 0) {
        l->eager_covers--;
    } else if (l->tokens > 0) {
        l->tokens--;
    }
    if (l->tokens == 0) {
        const uint64_t earned = (clock_microseconds() - l->tokens_time) / MICROSECONDS_PER_TOKEN;
        l->tokens_time += earned * MICROSECONDS_PER_TOKEN;
        l->tokens = (unsigned)size_min(earned, MOST_TOKENS);
    }
    set_next_cover(l);
}

void lane_start_covering(lane *l) {
    l->eager_covers = EAGER_COVERS;
    l->tokens_time = clock_microseconds();
    lane_reward(l);
}

void lane_reward(lane *l) {
    l->tokens = MOST_TOKENS;
    set_next_cover(l);
}

void lane_uncover_all(lane *l) {
    l->log[0] = (extent){0, UINTPTR_MAX};
    l->logged = 1;
    l->uncovered = lane_free_bytes(l);
}

drv_result lane_cover(lane *l, drv_stream stream) {
    const drv_result result = marker_record(&l->marker, stream);
    if (result != DRV_SUCCESS) {
        lane_uncover_all(l);
        return result;
    }
    l->logged = 0;
    l->uncovered = 0;
    STORE_RELAXED(l->offers, true);
    spend_cover(l);

    if (l->spares.count > MOST_SPARES) {
        spares_trim(&l->spares, MOST_SPARES / 2);
    }
    return DRV_SUCCESS;
}
