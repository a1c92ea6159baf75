#include "copy/pipeline.h"

#include "base/error.h"
#include "base/patience.h"
#include "copy/by_driver.h"
#include "copy/cache.h"
#include "driver/marker.h"
#include "host/team.h"

#include <stdlib.h>

/* A piece is one thread's turn; a run is one call to the driver, which costs the bus a short gap.
 */
#define SMALLEST_PIECE (32 * KIB)
#define LARGEST_PIECE (256 * KIB)
#define SHORTEST_RUN (256 * KIB)
#define LONGEST_RUN (4 * MIB)
#define WORTH_WAKING (192 * KIB)
#define UNPINNED_RING (2 * MIB)

enum {
    PIECES_PER_THREAD = 8,
    MOST_SLOTS = 512,
    MOST_FLIGHTS = 8,
    BUSY_FLIGHTS = 2, /* one on the bus, and one behind it */
    FEW_HELPERS = 4,  /* fewer cannot hold much of the ring in their caches */
    MICROSECONDS_IDLE = 200
};

/* A run that the driver has, and the piece after its last. */
typedef struct flight {
    marker marker;
    size_t end;
} flight;

/* Piece n lies in slot n % slots. Each passes two stages, the host's and the bus's: in that order
 * in an upload, and the other way in a download. It may begin the first once the piece that had its
 * slot has ended the second. */
typedef struct pipeline {
    team_job job; /* first, so that a job is its pipeline */
    const staging *work;
    char *ring;
    size_t size;
    size_t piece_bytes;
    size_t pieces;
    size_t slots;

    _Alignas(CACHE_LINE) atomic_size_t claimed; /* pieces that have begun the host's stage */
    atomic_size_t open;                         /* and that may */
    _Alignas(CACHE_LINE) atomic_size_t visited[MOST_SLOTS]; /* 1 + the last piece to end it there */

    /* The caller's alone. */
    _Alignas(CACHE_LINE) channel way;
    size_t host_done; /* every piece before this one has ended that stage */
    size_t sent;
    size_t bus_done;
    size_t longest_run;
    size_t launched; /* flights, in all */
    size_t landed;
    flight flights[MOST_FLIGHTS];
} pipeline;

static char *slot_of(const pipeline *p, size_t piece) {
    return p->ring + (piece % p->slots * p->piece_bytes);
}

static size_t offset_of(const pipeline *p, size_t piece) {
    return size_min(piece * p->piece_bytes, p->size);
}

/* Handing over a piece that was read costs as much as reading it. While the CPUs are behind it is
 * not worth that, and their next pieces push it out of their caches anyway. */
static bool has_time_to_spare(const pipeline *p) {
    const size_t waiting = size_excess(LOAD_RELAXED(p->open), LOAD_RELAXED(p->claimed));
    return LOAD_RELAXED(p->job.engaged) >= FEW_HELPERS && waiting < p->slots / 2;
}

/* A piece is claimed only when it can be done at once, so a helper may leave at any time. */
static bool visit_next(pipeline *p) {
    size_t piece = LOAD_RELAXED(p->claimed);
    do {
        if (piece >= LOAD_ACQUIRE(p->open)) {
            return false;
        }
    } while (!atomic_compare_exchange_weak(&p->claimed, &piece, piece + 1));
    const size_t offset = offset_of(p, piece);
    const size_t size = offset_of(p, piece + 1) - offset;
    p->work->visit(p->work->user, slot_of(p, piece), offset, size);
    if (p->work->is_upload && !p->work->bypasses_cache) {
        cache_hand_over(slot_of(p, piece), size);
    }
    STORE_RELEASE(p->visited[piece % p->slots], piece + 1);
    if (!p->work->is_upload && has_time_to_spare(p)) {
        cache_hand_over(slot_of(p, piece), size);
    }
    return true;
}

static void help(team_job *job) {
    pipeline *p = (pipeline *)job;
    for (patience wait = {0}; LOAD_RELAXED(p->claimed) < p->pieces;) {
        if (visit_next(p)) {
            wait = (patience){0};
        } else if (patience_wait(&wait) > MICROSECONDS_IDLE) {
            return;
        }
    }
}

/* One of the pieces is the caller's. */
static void invite_for(pipeline *p, size_t pieces) {
    if (p->size >= WORTH_WAKING && pieces > 1) {
        team_invite(&p->job, (unsigned)size_min(pieces - 1, TEAM_LARGEST));
    }
}

static drv_result launch(pipeline *p, size_t end) {
    const size_t first = offset_of(p, p->sent);
    const size_t last = offset_of(p, end);
    drv_result result = DRV_SUCCESS;
    for (size_t offset = first; offset < last && result == DRV_SUCCESS;) {
        transfer part = transfer_part(&p->work->bus, offset, last - offset);
        (p->work->is_upload ? &part.src : &part.dst)->base = slot_of(p, p->sent) + (offset - first);
        result = driver_move(&part, p->way.stream, p->way.context->device);
        offset += transfer_size(&part);
    }
    flight *f = &p->flights[p->launched++ % MOST_FLIGHTS];
    f->marker.context = p->way.context;
    f->end = end;
    p->sent = end;
    return result == DRV_SUCCESS ? marker_record(&f->marker, p->way.stream) : result;
}

/* Where the next run should end; at `sent`, to wait. The bus is never left idle, but while it is
 * busy a longer run is worth waiting for. */
static size_t choose_run(const pipeline *p) {
    const size_t ready = p->work->is_upload ? p->host_done : p->host_done + p->slots;
    size_t longest = p->longest_run;
    if (!p->work->is_upload) {
        /* The CPUs can start only after the first run, and still have the last to do at the end. */
        const size_t edge = size_min(p->sent, (p->pieces - p->sent) / 2);
        longest = size_min(longest, size_max(edge, size_max(SHORTEST_RUN / p->piece_bytes, 1)));
    }
    const size_t to_wrap = p->slots - (p->sent % p->slots);
    const size_t full = size_min(p->sent + size_min(longest, to_wrap), p->pieces);
    const size_t flying = p->launched - p->landed;
    if (ready >= full) {
        return flying < MOST_FLIGHTS ? full : p->sent;
    }
    return flying < BUSY_FLIGHTS ? ready : p->sent;
}

/* Takes note of what has ended, and opens the host's stage accordingly. */
static drv_result catch_up(pipeline *p) {
    while (LOAD_ACQUIRE(p->visited[p->host_done % p->slots]) == p->host_done + 1) {
        p->host_done++;
    }
    drv_result result = DRV_SUCCESS;
    while (p->landed < p->launched && result == DRV_SUCCESS) {
        const flight *f = &p->flights[p->landed % MOST_FLIGHTS];
        result = driver.event_query(f->marker.event);
        if (result == DRV_SUCCESS) {
            p->bus_done = f->end;
            p->landed++;
        }
    }
    const size_t open = size_min(p->bus_done + (p->work->is_upload ? p->slots : 0), p->pieces);
    if (open > LOAD_RELAXED(p->open)) {
        STORE_RELEASE(p->open, open);
        invite_for(p, open - LOAD_RELAXED(p->claimed));
    }
    return result == DRV_NOT_READY ? DRV_SUCCESS : result;
}

static drv_result drive(pipeline *p) {
    drv_result result = catch_up(p);
    patience wait = {0};
    while (result == DRV_SUCCESS && size_min(p->host_done, p->bus_done) < p->pieces) {
        const size_t end = choose_run(p);
        if (end > p->sent) {
            result = launch(p, end);
            wait = (patience){0};
            if (p->launched == 1 && !p->work->is_upload) {
                invite_for(p, p->pieces); /* they wake while the first run is on its way */
            }
        } else if (visit_next(p)) {
            wait = (patience){0};
        } else {
            patience_wait(&wait);
        }
        result = result == DRV_SUCCESS ? catch_up(p) : result;
    }
    return result;
}

static void divide(pipeline *p, size_t ring_bytes) {
    const size_t share = round_down(p->size / PIECES_PER_THREAD / team_size(), STAGED_ALIGNMENT);
    p->piece_bytes = size_min(size_max(share, SMALLEST_PIECE), LARGEST_PIECE);
    if (p->work->unit <= p->piece_bytes) {
        p->piece_bytes -= p->piece_bytes % p->work->unit;
    }
    p->pieces = (p->size + p->piece_bytes - 1) / p->piece_bytes;
    p->slots = size_min(ring_bytes / p->piece_bytes, MOST_SLOTS);
    p->longest_run = size_max(size_min(LONGEST_RUN / p->piece_bytes, p->slots / 4), 1);
}

cairn_status pipeline_run(const staging *work, ring *r, channel way) {
    char *unpinned = r ? NULL : aligned_alloc(STAGED_ALIGNMENT, UNPINNED_RING);
    if (!r && !unpinned) {
        return FAIL_HOST_MEMORY();
    }
    pipeline p = {.job = {.help = help, .node = driver.facts[way.context->device].numa_node},
                  .work = work,
                  .ring = r ? r->memory : unpinned,
                  .size = transfer_size(&work->bus),
                  .way = way};
    divide(&p, r ? RING_BYTES : UNPINNED_RING);
    const drv_result result = drive(&p);
    p.claimed = p.pieces; /* which sends helpers away */
    team_dismiss(&p.job);
    const bool is_quiet =
        result == DRV_SUCCESS || driver.stream_synchronize(way.stream) == DRV_SUCCESS;
    for (size_t i = 0; i < MOST_FLIGHTS; i++) {
        marker_clear(&p.flights[i].marker);
    }
    if (r) {
        r->used_by = is_quiet ? NULL : way.context;
        ring_give_back(r);
    }
    free(unpinned);
    return driver_move_status(result);
}
