/* The host's record of a vector, rows or an arena: a count of units in one growable range, and for
 * jagged rows a second range of offsets. The kernels' side is in cairn/device/range.h.
 *
 * Until it is shared with kernels, `size` is the truth, and after that the counter is. Always:
 *
 *     counter <= the device's end <= the mailbox's end = what is offered <= what is mapped
 *
 * Records are reused but never freed, so a stale handle can be told from a good one, and the
 * service may lock any that it has seen. `calls` is taken before `mapping`. Nobody waits for the
 * GPU while holding `mapping`, which kernels depend on. */
#ifndef CAIRN_CONTAINERS_CONTAINER_H
#define CAIRN_CONTAINERS_CONTAINER_H

#include "base/size.h"
#include "cairn/device.h"
#include "containers/post.h"
#include "containers/recent.h"
#include "driver/call.h"
#include "driver/marker.h"
#include "growth/supply.h"
#include "vm/growable.h"

#include <pthread.h>

typedef enum container_kind { KIND_VECTOR, KIND_ROWS, KIND_ARENA } container_kind;

typedef struct tally {
    size_t units;
    size_t rows; /* 0 unless jagged */
} tally;

enum { VALUES, OFFSETS, PARTS };

/* Sizes are in bytes. */
typedef struct part {
    growable memory;
    size_t most;
    size_t offered; /* to kernels and the host. What is mapped beyond it is a spare */
} part;

typedef struct shape {
    container_kind kind;
    size_t unit; /* bytes: an element, a whole row if rows are equal, or an arena's unit */
    size_t element_size;
    size_t row_length;
    bool is_jagged;
} shape;

/* Zeros past the end of a vector that only the host changes, so that a run of small resizes does
 * not queue a fill for each. Positions are in elements. */
typedef struct zeros {
    size_t run_start; /* the size when the run began */
    size_t size;      /* that the last resize left; any other ends the run */
    size_t end;
} zeros;

/* See lead.h. */
typedef struct lead {
    marker end;
    drv_id stream;
} lead;

typedef struct container {
    const struct container *self; /* tells a record from other memory */
    pthread_mutex_t calls;
    pthread_mutex_t mapping;
    struct container *next; /* while it is closing or vacant */
    bool is_open;           /* under `calls` */

    /* From here on a vacant record is all zeros. Under `calls` while it is open: */
    shape shape;
    context *context;
    bool has_limit;
    tally size;
    zeros zeros;
    lead lead;
    recent_offsets recent; /* empty once it is shared */
    tally least_kept;      /* by shrinking */
    size_t small_size;     /* 0 once it has moved */
    void *small;           /* a block of the pool, as the next is */
    cairn_range *range;
    bool is_shared;
    uint64_t reported_failures;
    uint64_t reported_failed_units;
    uint64_t reported_bad_requests;
    marker last_use; /* once destroyed */

    /* Under `mapping`. The ranges' addresses and bounds are constant once reserved. */
    store store;
    part parts[PARTS];
    cairn_u32 row_bits;
    post_box box;
    supply_wait wait;
    uint64_t answered_at;
    uint64_t growths;
} container;

/* A host call on a container, whose `calls` is locked and whose context is current. */
typedef struct visit {
    const char *function;
    container *container;
    stream_call call;
    cairn_stream stream;
    size_t small_size_before;
} visit;

static inline char *container_data(const container *c) {
    return c->small_size > 0 ? c->small : (char *)c->parts[VALUES].memory.segment.base;
}

static inline size_t *container_offsets(const container *c) {
    return (size_t *)c->parts[OFFSETS].memory.segment.base;
}

static inline size_t part_bytes_for(const container *c, int which, tally amount) {
    if (which == VALUES) {
        return amount.units * c->shape.unit;
    }
    return c->shape.is_jagged ? (amount.rows + 1) * sizeof(size_t) : 0;
}

/* What fits in that many bytes of each part. */
static inline tally tally_within(const container *c, size_t value_bytes, size_t offset_bytes) {
    return (tally){size_min(value_bytes, c->parts[VALUES].most) / c->shape.unit,
                   size_excess(size_min(offset_bytes, c->parts[OFFSETS].most) / sizeof(size_t), 1)};
}

static inline tally container_most(const container *c) {
    return tally_within(c, SIZE_MAX, SIZE_MAX);
}

static inline bool tally_is_within(tally amount, tally bound) {
    return amount.units <= bound.units && amount.rows <= bound.rows;
}

/* Saturates, so that a size which overflows is refused as too large. */
static inline size_t size_sum(size_t a, size_t b) {
    return a + b < a ? SIZE_MAX : a + b;
}

static inline cairn_u64 tally_pack(const container *c, tally amount) {
    return ((cairn_u64)amount.units << c->row_bits) + amount.rows;
}

static inline tally tally_unpack(const container *c, cairn_u64 amount) {
    return (tally){amount >> c->row_bits, cairn_rows_in(amount, c->row_bits)};
}

static inline const char *container_noun(container_kind kind) {
    if (kind == KIND_VECTOR) {
        return "vector";
    }
    return kind == KIND_ROWS ? "array of rows" : "arena";
}

#endif
