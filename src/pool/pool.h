/* A stream-ordered pool. Every block of its segments is in exactly one of these places:
 *
 *   live      in the user's hands
 *   a lane    free, but work on that lane's stream may still use it          (lane.h)
 *   a barrier free, and waiting for some work or a graph to end              (barrier.h)
 *   idle      free, and safe for every stream
 *   doomed    about to be unmapped
 *   gaps      addresses with no memory behind them
 *   withheld  kept from use by the checks                                    (enclosure.h)
 *
 * The host writes pinned and managed blocks at once, out of any stream's order. So in those pools
 * no block is ever in a lane: a free leads to a barrier, and allocations take only idle blocks.
 *
 * The common calls touch one lane and nothing else. All the rest is under the pool's lock.
 * Locks are taken in this order: the registry's, a pool's, its ledger's, one lane's. Nobody waits
 * for the GPU while holding any of them. */
#ifndef CAIRN_POOL_POOL_H
#define CAIRN_POOL_POOL_H

#include "base/size.h"
#include "driver/call.h"
#include "range/index.h"
#include "range/table.h"
#include "trace/ledger.h"
#include "vm/segment.h"

#include <pthread.h>

/* Blocks of very different sizes live in different segments, so that a small block does not keep a
 * large chunk from moving. The bounds are the table's, which then stays dense. */
enum { ZONE_TINY, ZONE_SMALL, ZONE_LARGE, ZONES };

ALWAYS_INLINE unsigned zone_of(size_t size) {
    return (unsigned)(size >> TABLE_MIDDLE_BITS != 0) + (unsigned)(size >> TABLE_COARSE_BITS != 0);
}

/* Unlikely values, so that a pointer to something else is not taken for a pool. */
typedef enum pool_state {
    POOL_OPEN = 0x6e726163,
    POOL_CLOSED, /* destroyed, but a graph or a failed release still holds memory */
    POOL_VACANT
} pool_state;

enum { LANE_BUCKETS = 512 };

typedef struct lane lane;
typedef struct barrier barrier;
typedef struct enclosure enclosure;

typedef struct barrier_lists {
    barrier *recorded; /* oldest first */
    barrier *last_recorded;
    barrier *unrecorded;
    barrier *graphs;
    uint64_t serial;      /* of the newest */
    uint64_t sealed;      /* unrecorded barriers up to this serial take no more blocks */
    uint64_t graphs_gone; /* capture_count_gone, when graphs were last looked at */
} barrier_lists;

/* What a pool has learnt of its program, and forgets when trimmed. */
typedef struct habits {
    size_t churn;       /* work spent on staying small since the crest last rose */
    size_t churn_crest; /* the crest at that time */
    size_t reach;       /* what it held plus what the device had free, at reach_time */
    size_t busy_lanes;
    size_t unable_to_spare; /* what it held when it last found no room for that (sparing.h) */
    uint64_t reach_time;
    uint64_t quiet_sweep_time;
    uint64_t surplus_sweep_time;
} habits;

/* Records are reused but never freed, so a stale handle can be told from a good one. */
typedef struct cairn_pool_st {
    _Atomic pool_state state;
    struct cairn_pool_st *next; /* constant */
    struct cairn_pool_st *next_vacant;

    /* Constant while open. */
    bool is_default;
    bool is_plain;
    bool is_shareable; /* each segment is one chunk and one block (whole.h) */
    size_t max_idle;   /* SIZE_MAX keeps all */

    ledger ledger;

    pthread_mutex_t lock;
    _Atomic(context *) home; /* of a plain pool's memory */
    store store;
    segment *segments;
    spares spares;
    block *doomed;
    atomic_bool wants_wait; /* for stranded blocks, on a driver that cannot fence without one */
    unsigned releasing;     /* segments being freed while the lock is let go */
    barrier_lists barriers;

    lane *lanes; /* of ordered streams, the most recently useful first */
    size_t lane_count;

    lane *capture_lanes;
    lane *unordered_lane;
    lane *spare_lanes;
    lane *all_lanes;

    habits habits;
    size_t zone_mapped[ZONES];
    uint64_t refills;
    uint64_t failures;
    uint64_t moved_bytes;
    size_t withheld;    /* bytes; its address is their holder */
    size_t fence_slack; /* of all its fences */

    lane *buckets[LANE_BUCKETS];
    range_index idle[ZONES];
    range_index gaps[ZONES];
} pool;

typedef struct request {
    size_t asked;
    size_t size; /* rounded up to BLOCK_UNIT */
    size_t alignment;
    size_t lead; /* the bytes of `size` that come before the aligned address */
    size_t room; /* padding to grow into, which a plain pool may add if it has to grow anyway */
    enclosure *enclosure; /* NULL unless the block is checked */
} request;

/* The first start at or after `address` that suits the request. */
ALWAYS_INLINE uintptr_t request_start_from(const request *r, uintptr_t address) {
    return round_up(address + r->lead, r->alignment) - r->lead;
}

static inline void pool_lock(pool *p) {
    pthread_mutex_lock(&p->lock);
}

static inline void pool_unlock(pool *p) {
    pthread_mutex_unlock(&p->lock);
}

/* True, and locked, if the pool holds device memory on `device`. */
static inline bool pool_lock_if_holding(pool *p, int device) {
    pool_lock(p);
    const bool is_holding =
        !store_is_shared(&p->store) && p->store.device == device && p->store.held > 0;
    if (!is_holding) {
        pool_unlock(p);
    }
    return is_holding;
}

static inline void pool_doom(pool *p, block *b) {
    b->link = p->doomed;
    p->doomed = b;
}

/* Memory that other processes may still have is never used again. */
static inline void pool_put_idle(pool *p, block *b) {
    if (b->is_ipc) {
        b->is_ipc = false;
        pool_doom(p, b);
    } else {
        index_put(&p->idle[b->zone], b, &p->spares);
    }
}

/* With the pool locked. NULL if the address is not in the pool. */
segment *pool_segment_of(const pool *p, uintptr_t address);

#endif
