/* cairn_realloc. A block grows by joining what it claims after its end, and shrinks by making its
 * tail a block of its own, which is then freed like any other. */
#include "base/error.h"
#include "guard/finding.h"
#include "pool/atlas.h"
#include "pool/barrier.h"
#include "pool/grow.h"
#include "pool/guarded.h"
#include "pool/live.h"
#include "pool/registry.h"
#include "pool/watched.h"
#include "pool/whole.h"

enum { ROOM_SHARE = 4, MOVES_BEFORE_ROOM = 3 };

/* A block counts its padding in 32 bits. */
#define MOST_ROOM (2 * GIB)

/* The block is the caller's, so its record and origin stay the same while no lock is held. */
typedef struct resizing {
    pool *pool;
    lane *origin;
    block *block;
    size_t old_asked;
    size_t asked;
    size_t size; /* rounded up to BLOCK_UNIT */
    stream_call call;
} resizing;

/* With the origin locked, which it unlocks. It counts as a free and an allocation, as moving does.
 */
static void recount_and_unlock(const resizing *r, size_t asked_before) {
    r->block->count = (uint32_t)(r->block->size - r->asked);
    account_free(&r->pool->ledger, &r->origin->account, asked_before);
    live_charge_and_unlock(r->origin, r->asked);
}

static void note_size(const resizing *r, size_t asked) {
    if (watch_is_tracing()) {
        record_resize(block_start(r->block), asked, r->call.stream, CALL_SITE_HERE());
    }
}

/* ---- Shrinking ---- */

static cairn_status copy_uses(const use *list, use **copies) {
    for (; list; list = list->next) {
        TRY(uses_add(copies, list->context, list->stream, list->capture));
        (*copies)->allocated_there = list->allocated_there;
    }
    return CAIRN_OK;
}

/* With the pool and the origin locked. The bytes that count as live stay the same. */
static cairn_status split_off_tail(const resizing *r) {
    block *head = r->block;
    const uintptr_t start = block_start(head);
    table_entry *head_entry = table_place(start, r->size);
    table_entry *tail_entry = table_place(start + r->size, head->size - r->size);
    if (!head_entry || !tail_entry || !spares_reserve(&r->pool->spares, 1)) {
        return FAIL_HOST_MEMORY();
    }
    use *uses = NULL;
    const cairn_status status = copy_uses(head->attachment, &uses);
    if (status != CAIRN_OK) {
        uses_free(uses);
        return status;
    }
    block *tail = block_split(head, r->size, &r->pool->spares);
    head->count = 0;
    STORE_RELEASE(*head_entry, head);
    tail->has_advice = r->pool->store.kind == CAIRN_KIND_MANAGED && head->has_advice;
    live_begin(r->origin, tail, r->old_asked - r->size, tail_entry);
    tail->attachment = uses;
    r->origin->account.allocations++;
    return CAIRN_OK;
}

static void take_back_tail(const resizing *r) {
    block *head = r->block;
    pool_lock(r->pool);
    lane_lock(r->origin);
    uses_free(head->next->attachment);
    block_join_next(head, &r->pool->spares);
    head->count = (uint32_t)(head->size - r->old_asked);
    /* The block has been this size before, so the table has the node. */
    STORE_RELEASE(*table_place(block_start(head), head->size), head);
    r->origin->account.allocations--;
    account_note_change(&r->pool->ledger, &r->origin->account);
    lane_unlock(r->origin);
    pool_unlock(r->pool);
}

static cairn_status shrink(const resizing *r) {
    pool_lock(r->pool);
    lane_lock(r->origin);
    cairn_status status = split_off_tail(r);
    lane_unlock(r->origin);
    pool_unlock(r->pool);
    TRY(status);
    note_size(r, r->asked);
    status = bare_free((void *)block_end(r->block), r->call.stream);
    if (status != CAIRN_OK) {
        take_back_tail(r);
        note_size(r, r->old_asked);
        return status;
    }
    lane_lock(r->origin);
    r->origin->account.allocations--; /* the tail was never the user's */
    r->origin->account.frees--;
    recount_and_unlock(r, r->size);
    return CAIRN_OK;
}

/* ---- Growing ---- */

/* With the pool locked. */
static cairn_status extend(const resizing *r) {
    pool *p = r->pool;
    block *b = r->block;
    stream_call call = r->call;
    if (store_is_shared(&p->store)) {
        /* The host may write at once, so only idle memory will do. */
        call.order = CALL_UNORDERED;
        call.id = NO_STREAM_ID;
    }
    const request more = {
        .asked = r->size - b->size, .size = r->size - b->size, .alignment = BLOCK_UNIT};
    search s = {.pool = p, .call = &call, .request = &more};
    TRY(lane_for_call(p, &call, &s.lane));
    table_entry *entry = table_place(block_start(b), r->size);
    if (!entry) {
        return FAIL_HOST_MEMORY();
    }
    barriers_poll(p);
    const ledger_totals totals = ledger_read(&p->ledger);
    block *claimed = NULL;
    lane_lock(s.lane);
    const cairn_status status =
        grow_after(&s, size_max(totals.crest, totals.live + more.size), b, &claimed);
    lane_unlock(s.lane);
    TRY(status);
    p->refills++;
    lane_lock(r->origin);
    block_join_next(b, &p->spares);
    STORE_RELEASE(*entry, b);
    recount_and_unlock(r, r->old_asked);
    return CAIRN_OK;
}

/* CAIRN_OUT_OF_MEMORY, with no message, if it has to move. */
static cairn_status grow_in_place(const resizing *r) {
    /* A large block among small ones would cut up their segment. */
    if (r->call.order == CALL_CAPTURING || r->size > store_capacity(&r->pool->store) ||
        zone_of(r->size) > r->block->zone) {
        return CAIRN_OUT_OF_MEMORY;
    }
    if (!store_is_shared(&r->pool->store)) {
        TRY(registry_admit(r->pool, r->call.context));
    }
    pool_lock(r->pool);
    const cairn_status status = extend(r);
    pool_unlock(r->pool);
    return status;
}

/* For a block that a failing driver keeps us from freeing: it waits for all of the context's work.
 */
static void abandon(const resizing *r, void *ptr) {
    pool_lock(r->pool);
    barrier *behind = barrier_unrecorded(r->pool, r->call.context, NO_STREAM_ID);
    lane *origin = NULL;
    block *b = behind ? live_lock((uintptr_t)ptr, &origin) : NULL;
    if (b) {
        uses_free(b->attachment);
        live_end(origin, b);
        lane_unlock(origin);
        barrier_add(behind, b);
    }
    pool_unlock(r->pool);
}

/* A plain pool cannot map more after a block, so growth in small steps would copy at each. The room
 * is the block's padding: a hole could take a small block, and strand the whole allocation. */
static size_t room_to_grow(const resizing *r) {
    /* Padding would count as idle, and could leave no allowance for memory that is. */
    if (!r->pool->is_plain || zone_of(r->size) != ZONE_LARGE || r->pool->max_idle != SIZE_MAX) {
        return 0;
    }
    return size_min(size_excess(r->old_asked + (r->old_asked / ROOM_SHARE), r->size), MOST_ROOM);
}

static void count_small_move(const resizing *r, const void *moved) {
    lane *origin = NULL;
    block *b = live_lock((uintptr_t)moved, &origin);
    if (b) {
        b->small_moves = (uint8_t)size_min(r->block->small_moves + 1U, MOVES_BEFORE_ROOM);
        lane_unlock(origin);
    }
}

static cairn_status move_block(const resizing *r, void **ptr) {
    const cairn_stream stream = r->call.stream;
    const bool waits = store_is_shared(&r->pool->store);
    if (waits && r->call.order == CALL_CAPTURING) {
        return FAIL(CAIRN_UNSUPPORTED,
                    "cairn_realloc: moving a pinned or managed block waits for the stream, which a "
                    "capture forbids. Resize %p outside the capture",
                    *ptr);
    }
    const size_t room = room_to_grow(r);
    void *moved = NULL;
    const order o = {.function = "cairn_realloc",
                     .pool = r->pool,
                     .kind = CAIRN_KIND_DEVICE,
                     .size = r->asked,
                     .alignment = BLOCK_UNIT,
                     .stream = stream,
                     .return_address = __builtin_return_address(0),
                     .room = r->block->small_moves == MOVES_BEFORE_ROOM ? room : 0};
    TRY(watched_allocate(&o, &moved));
    if (room > 0) {
        count_small_move(r, moved);
    }
    const size_t kept = size_min(r->asked, r->old_asked);
    cairn_status status =
        waits ? cairn_copy(moved, *ptr, kept, stream) : cairn_copy_async(moved, *ptr, kept, stream);
    if (status == CAIRN_OK) {
        status = cairn_free(*ptr, stream);
    }
    if (outcome_is_done(status)) {
        *ptr = moved;
    } else if (cairn_free(moved, stream) != CAIRN_OK) {
        watch_is_checking() ? guarded_abandon(moved) : abandon(r, moved);
    }
    return status;
}

/* A checked block has a guard where it would grow. */
static cairn_status resize_checked(const resizing *r, void **ptr) {
    const bool stays = r->asked <= r->old_asked &&
                       (!r->pool->is_shareable || whole_suits(r->pool, r->block, r->size));
    if (!stays) {
        return move_block(r, ptr);
    }
    note_size(r, r->asked);
    const cairn_status status = guarded_shrink(*ptr, r->asked, &r->call);
    if (!outcome_is_done(status)) {
        note_size(r, r->old_asked);
    }
    return status;
}

static cairn_status resize(const resizing *r, void **ptr) {
    const bool is_whole = r->pool->is_shareable;
    const bool changes_only_padding = r->old_asked <= r->size && r->size <= r->block->size;
    if (is_whole ? whole_suits(r->pool, r->block, r->size) : changes_only_padding) {
        lane_lock(r->origin);
        recount_and_unlock(r, r->old_asked);
        note_size(r, r->asked);
        return CAIRN_OK;
    }
    if (is_whole) {
        return move_block(r, ptr);
    }
    if (r->size < r->block->size) {
        return shrink(r);
    }
    const cairn_status status = grow_in_place(r);
    if (status == CAIRN_OK) {
        note_size(r, r->asked);
    }
    return status == CAIRN_OUT_OF_MEMORY ? move_block(r, ptr) : status;
}

cairn_status cairn_realloc(void **ptr, size_t size, cairn_stream stream) {
    if (!ptr) {
        return FAIL_NULL(ptr);
    }
    if (!*ptr) {
        return cairn_alloc(ptr, size, stream);
    }
    if (size == 0) {
        const cairn_status status = cairn_free(*ptr, stream);
        *ptr = outcome_is_done(status) ? NULL : *ptr;
        return status;
    }
    if (size > PTRDIFF_MAX) {
        return FAIL(CAIRN_BAD_ARGUMENT, "cairn_realloc: the size is %zu, which has overflowed",
                    size);
    }
    TRY(driver_load());
    registry_bury_lost_memory();
    resizing r = {.asked = size, .size = round_up(size, BLOCK_UNIT)};
    r.block = live_lock((uintptr_t)*ptr, &r.origin);
    if (!r.block) {
        TRY(watch_is_checking() ? finding_report_second_free((uintptr_t)*ptr, CALL_SITE_HERE())
                                : CAIRN_OK);
        return atlas_refuse(__func__, *ptr);
    }
    r.pool = r.origin->pool;
    r.old_asked = live_size(r.block);
    context *hint = r.origin->marker.context;
    const bool is_ipc = r.block->is_ipc;
    lane_unlock(r.origin);
    if (is_ipc) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "cairn_realloc: %p was exported or imported, so other processes rely on its "
                    "size. Allocate another block, and copy",
                    *ptr);
    }

    const store *s = &r.pool->store;
    TRY(call_begin(&r.call, stream,
                   store_is_shared(s) ? context_current_device(s->device) : s->device, hint));
    const cairn_status status = watch_is_checking() ? resize_checked(&r, ptr) : resize(&r, ptr);
    call_end(&r.call);
    return status;
}
