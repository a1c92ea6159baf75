/* Freed blocks that wait for something to end, after which they are idle. A barrier is one of:
 *
 *   recorded    waits for its marker
 *   unrecorded  waits for work that no event follows yet. We may record only on a stream that the
 *               current call was given, so it gets its marker from a later call on that stream, or
 *               from a fence over the whole context
 *   a graph's   waits until the graph can never run again
 *
 * Everything here needs the pool's lock. */
#ifndef CAIRN_POOL_BARRIER_H
#define CAIRN_POOL_BARRIER_H

#include "driver/marker.h"
#include "pool/pool.h"

/* One more thing that a block must wait for once it is freed: a stream's work, or a graph. It is
 * listed by the live block, and then by a barrier; the block's `count` is then how many are left.
 */
typedef struct use {
    struct use *next;
    context *context;
    drv_id stream;    /* NO_STREAM_ID for any stream of the context */
    capture *capture; /* a reference; NULL for a stream */
    bool allocated_there;
    barrier *barrier;
    block *block;
} use;

struct barrier {
    barrier *next;
    uint64_t serial;
    marker marker;
    drv_id stream;
    capture *capture;
    bool dooms; /* its blocks are old mappings of memory that has moved */
    block *blocks;
    use *uses;
    size_t bytes;
};

/* These three give NULL if the host has no memory. */

/* A barrier in no list, for barrier_enqueue or barrier_abandon. */
barrier *barrier_make(pool *p, context *ctx, drv_id stream);
barrier *barrier_unrecorded(pool *p, context *ctx, drv_id stream);
barrier *barrier_for_graph(pool *p, capture *cap);

void barrier_enqueue(pool *p, barrier *recorded);
void barrier_abandon(barrier *empty);

void barrier_add(barrier *b, block *waiting);
void barrier_add_list(barrier *b, block *list);

/* Records the barrier that waits for the call's stream, if there is one. */
void barriers_record(pool *p, const stream_call *call);

/* Records unrecorded barriers by fencing their contexts, where the driver can without waiting and
 * no capture is known to be open. */
void barriers_fence(pool *p);

/* Lets the blocks of every barrier that has passed go on. Returns the first error that it met. */
drv_result barriers_poll(pool *p);

/* Passes the barriers of `ctx` up to `serial`, graphs' excepted: its work has been waited for. */
void barriers_pass_context(pool *p, const context *ctx, uint64_t serial);

/* Passes every barrier: the memory is gone. */
void barriers_pass_all(pool *p);

/* Keeps the unrecorded barriers few: those of the oldest streams then wait for a fence. */
void barriers_bound(pool *p);

size_t barriers_unrecorded_bytes(const pool *p);

/* Adds a use to a list, unless one there covers it. Too many streams count as any stream. */
cairn_status uses_add(use **list, context *ctx, drv_id stream, capture *cap);
void uses_free(use *list);

/* Finds each use's barrier, after which uses_park cannot fail. */
cairn_status uses_prepare(pool *p, use *list);
void uses_park(use *list, block *freed);

#endif
