#include "pool/barrier.h"

#include "base/error.h"

#include <stdlib.h>

/* An older graph gets a further barrier, to spare a search among thousands. */
enum { RECENT_GRAPHS = 32 };

barrier *barrier_make(pool *p, context *ctx, drv_id stream) {
    barrier *b = calloc(1, sizeof *b);
    if (b) {
        b->serial = ++p->barriers.serial;
        b->marker.context = ctx;
        b->stream = stream;
    }
    return b;
}

void barrier_abandon(barrier *empty) {
    marker_clear(&empty->marker);
    if (empty->capture) {
        capture_release(empty->capture);
    }
    free(empty);
}

void barrier_enqueue(pool *p, barrier *recorded) {
    barrier_lists *lists = &p->barriers;
    recorded->next = NULL;
    *(lists->recorded ? &lists->last_recorded->next : &lists->recorded) = recorded;
    lists->last_recorded = recorded;
}

barrier *barrier_unrecorded(pool *p, context *ctx, drv_id stream) {
    for (barrier *b = p->barriers.unrecorded; b; b = b->next) {
        if (b->stream == stream && b->marker.context == ctx && b->serial > p->barriers.sealed) {
            return b;
        }
    }
    barrier *b = barrier_make(p, ctx, stream);
    if (b) {
        b->next = p->barriers.unrecorded;
        p->barriers.unrecorded = b;
    }
    return b;
}

barrier *barrier_for_graph(pool *p, capture *cap) {
    barrier *b = p->barriers.graphs;
    for (int i = 0; b && i < RECENT_GRAPHS; i++, b = b->next) {
        if (b->capture == cap) {
            return b;
        }
    }
    b = barrier_make(p, NULL, NO_STREAM_ID);
    if (b) {
        p->barriers.graphs_gone -= capture_is_gone(cap); /* so that the next poll looks */
        b->capture = capture_retain(cap);
        b->next = p->barriers.graphs;
        p->barriers.graphs = b;
    }
    return b;
}

void barrier_add(barrier *b, block *waiting) {
    waiting->link = b->blocks;
    b->blocks = waiting;
    b->bytes += waiting->size;
}

void barrier_add_list(barrier *b, block *list) {
    while (list) {
        block *next = list->link;
        barrier_add(b, list);
        list = next;
    }
}

static void add_use(barrier *b, use *u) {
    u->next = b->uses;
    b->uses = u;
    b->bytes += u->block->size;
}

void barriers_record(pool *p, const stream_call *call) {
    if (call->order != CALL_ORDERED) {
        return;
    }
    for (barrier **link = &p->barriers.unrecorded; *link; link = &(*link)->next) {
        barrier *b = *link;
        if (b->stream == call->id) {
            if (marker_record(&b->marker, call->stream) == DRV_SUCCESS) {
                *link = b->next;
                barrier_enqueue(p, b);
            }
            return;
        }
    }
}

static void merge_into(barrier *fence, barrier *b) {
    barrier_add_list(fence, b->blocks);
    while (b->uses) {
        use *u = b->uses;
        b->uses = u->next;
        add_use(fence, u);
    }
    barrier_abandon(b);
}

static void fence_context(pool *p, context *ctx) {
    barrier **link = &p->barriers.unrecorded;
    while (*link && (*link)->marker.context != ctx) {
        link = &(*link)->next;
    }
    if (!*link || context_probe(ctx) != DRV_SUCCESS || capture_forbids_fence(ctx) ||
        marker_record_context(&(*link)->marker) != DRV_SUCCESS) {
        return;
    }
    barrier *fence = *link;
    *link = fence->next;
    while (*link) {
        barrier *b = *link;
        if (b->marker.context == ctx) {
            *link = b->next;
            merge_into(fence, b);
        } else {
            link = &b->next;
        }
    }
    /* It is the newest of those merged, so a wait that began earlier does not pass it. */
    fence->stream = NO_STREAM_ID;
    barrier_enqueue(p, fence);
}

void barriers_fence(pool *p) {
    for (context *ctx = context_first(); ctx && driver.context_record; ctx = ctx->next) {
        fence_context(p, ctx);
    }
}

static void pass(pool *p, barrier *b) {
    while (b->blocks) {
        block *passed = b->blocks;
        b->blocks = passed->link;
        if (b->dooms) {
            pool_doom(p, passed);
        } else {
            pool_put_idle(p, passed);
        }
    }
    for (const use *u = b->uses; u; u = u->next) {
        if (--u->block->count == 0) {
            pool_put_idle(p, u->block);
        }
    }
    uses_free(b->uses);
    barrier_abandon(b);
}

typedef bool (*barrier_test)(const barrier *b, void *user);

/* Returns the last barrier that stays. */
static barrier *pass_where(pool *p, barrier **link, barrier_test has_passed, void *user) {
    barrier *last = NULL;
    while (*link) {
        barrier *b = *link;
        if (has_passed(b, user)) {
            *link = b->next;
            pass(p, b);
        } else {
            last = b;
            link = &b->next;
        }
    }
    return last;
}

static void pass_work_where(pool *p, barrier_test recorded, barrier_test unrecorded, void *user) {
    p->barriers.last_recorded = pass_where(p, &p->barriers.recorded, recorded, user);
    pass_where(p, &p->barriers.unrecorded, unrecorded, user);
}

enum { REMEMBERED_STREAMS = 16, MOST_UNRECORDED = 128 };

/* A stream runs in order, so after one of its markers is found pending the rest are not asked. */
typedef struct polling {
    const barrier *pending[REMEMBERED_STREAMS];
    drv_result error;
} polling;

static bool marker_has_passed(const barrier *b, void *user) {
    polling *state = user;
    const barrier **pending = &state->pending[b->stream % REMEMBERED_STREAMS];
    if (*pending && (*pending)->stream == b->stream &&
        (*pending)->marker.context == b->marker.context) {
        return false;
    }
    const drv_result result = marker_query(&b->marker);
    if (result == DRV_SUCCESS) {
        return true;
    }
    *pending = b;
    if (result != DRV_NOT_READY && state->error == DRV_SUCCESS) {
        state->error = result;
    }
    return false;
}

static bool has_nothing_to_wait_for(const barrier *b, void *user) {
    (void)user;
    return b->bytes == 0 || LOAD_ACQUIRE(b->marker.context->dead);
}

static bool graph_is_gone(const barrier *b, void *user) {
    (void)user;
    return capture_is_gone(b->capture);
}

drv_result barriers_poll(pool *p) {
    polling state = {0};
    pass_work_where(p, marker_has_passed, has_nothing_to_wait_for, &state);
    const uint64_t graphs_gone = capture_count_gone();
    if (graphs_gone != p->barriers.graphs_gone) {
        p->barriers.graphs_gone = graphs_gone;
        pass_where(p, &p->barriers.graphs, graph_is_gone, NULL);
    }
    return state.error;
}

typedef struct waited {
    const context *context; /* NULL for all */
    uint64_t serial;
} waited;

static bool was_waited_for(const barrier *b, void *user) {
    const waited *w = user;
    return (!w->context || b->marker.context == w->context) && b->serial <= w->serial;
}

void barriers_pass_context(pool *p, const context *ctx, uint64_t serial) {
    pass_work_where(p, was_waited_for, was_waited_for, &(waited){ctx, serial});
}

void barriers_pass_all(pool *p) {
    barriers_pass_context(p, NULL, UINT64_MAX);
    pass_where(p, &p->barriers.graphs, was_waited_for, &(waited){NULL, UINT64_MAX});
}

size_t barriers_unrecorded_bytes(const pool *p) {
    size_t bytes = 0;
    for (const barrier *b = p->barriers.unrecorded; b; b = b->next) {
        bytes += b->bytes;
    }
    return bytes;
}

cairn_status uses_add(use **list, context *ctx, drv_id stream, capture *cap) {
    unsigned streams = 0;
    for (const use *u = *list; u; u = u->next) {
        if (u->context == ctx && u->capture == cap && !u->allocated_there) {
            if (u->stream == stream || u->stream == NO_STREAM_ID) {
                return CAIRN_OK;
            }
            streams++;
        }
    }
    stream = streams < MOST_UNRECORDED ? stream : NO_STREAM_ID;
    use *added = malloc(sizeof *added);
    if (!added) {
        return FAIL_HOST_MEMORY();
    }
    *added = (use){.next = *list,
                   .context = ctx,
                   .stream = stream,
                   .capture = cap ? capture_retain(cap) : NULL};
    *list = added;
    return CAIRN_OK;
}

void uses_free(use *list) {
    while (list) {
        use *next = list->next;
        if (list->capture) {
            capture_release(list->capture);
        }
        free(list);
        list = next;
    }
}

void barriers_bound(pool *p) {
    barrier **link = &p->barriers.unrecorded;
    for (int kept = 0; *link && kept < MOST_UNRECORDED; kept++) {
        link = &(*link)->next;
    }
    while (*link) {
        barrier *b = *link;
        barrier *fence = b->stream == NO_STREAM_ID
                             ? NULL
                             : barrier_unrecorded(p, b->marker.context, NO_STREAM_ID);
        if (fence) {
            *link = b->next;
            merge_into(fence, b);
        } else {
            link = &b->next;
        }
    }
}

cairn_status uses_prepare(pool *p, use *list) {
    for (use *u = list; u; u = u->next) {
        u->barrier = u->capture ? barrier_for_graph(p, u->capture)
                                : barrier_unrecorded(p, u->context, u->stream);
        if (!u->barrier) {
            return FAIL_HOST_MEMORY();
        }
    }
    return CAIRN_OK;
}

void uses_park(use *list, block *freed) {
    while (list) {
        use *next = list->next;
        list->block = freed;
        freed->count++;
        add_use(list->barrier, list);
        list = next;
    }
}
