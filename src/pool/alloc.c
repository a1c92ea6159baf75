/* The allocation calls. The common case asks the driver which stream it has, and takes a block
 * from that stream's lane; everything else goes through allocate_slowly. */
#include "base/error.h"
#include "pool/enclosure.h"
#include "pool/live.h"
#include "pool/registry.h"
#include "pool/shared.h"
#include "pool/shortage.h"
#include "pool/sparing.h"
#include "pool/watched.h"
#include "pool/whole.h"

/* Far above any device, and low enough that sizes can be added and indexed. */
#define LARGEST_REQUEST (INDEX_SIZE_LIMIT / 2)
#define LARGEST_ALIGNMENT (4 * GIB)

ALWAYS_INLINE bool is_ordinary_size(size_t size) {
    return size - 1 < LARGEST_REQUEST;
}

ALWAYS_INLINE bool is_alignment(size_t alignment) {
    return alignment - 1 < LARGEST_ALIGNMENT && (alignment & (alignment - 1)) == 0;
}

ALWAYS_INLINE request make_request(size_t size, size_t alignment) {
    return (request){.asked = size,
                     .size = round_up(size, BLOCK_UNIT),
                     .alignment = size_max(alignment, BLOCK_UNIT)};
}

/* These two need the lane locked, and give the address of a block that is now live, or 0. */

ALWAYS_INLINE uintptr_t take_from_index(lane *l, const request *r) {
    if (UNLIKELY(l->spares.count < 2) && !spares_reserve(&l->spares, 2)) {
        return 0;
    }
    const bool is_aligned = r->alignment > BLOCK_UNIT;
    range_index *index = &l->free[zone_of(r->size)];
    uintptr_t start = 0;
    block *b = is_aligned ? site_in_index(index, r, &start) : index_find(index, r->size);
    if (UNLIKELY(!b)) {
        return 0;
    }
    if (looks_worth_sparing(b, r)) {
        b = index->top; /* which the search takes last, however small */
        if (is_aligned || !b || b->size < r->size || looks_worth_sparing(b, r)) {
            return 0;
        }
    }
    start = is_aligned ? start : block_start(b);
    table_entry *entry = table_place(start, r->size);
    if (UNLIKELY(!entry)) {
        return 0;
    }
    if (is_aligned) {
        b = index_carve(index, b, start, r->size, &l->spares);
    } else {
        index_take(index, b, r->size, &l->spares);
    }
    live_begin(l, b, r->asked, entry);
    return start;
}

ALWAYS_INLINE uintptr_t take_from_lane(lane *l, const request *r) {
    const bool has_many = l->account.allocations - l->account.frees > BLOCKS_BEFORE_A_SHELF;
    const bool is_for_shelf = UNLIKELY(has_many || l->shelf) && r->size <= SHELF_LARGEST;
    uintptr_t address = 0;
    if (is_for_shelf && l->shelf && r->alignment == BLOCK_UNIT) {
        address = shelf_take(l->shelf, r->asked);
    }
    if (!address) {
        address = take_from_index(l, r);
        if (is_for_shelf && address) {
            lane_shelve(l, address, r->asked);
        }
    }
    return address;
}

/* `p` is NULL for the pool behind cairn_alloc. */
ALWAYS_INLINE bool allocate_in_lane(const pool *p, drv_id id, const request *r, void **ptr) {
    lane *l = LOAD_ACQUIRE(*(p ? pool_lane_slot(p, id) : default_lane_slot(id)));
    if (UNLIKELY(!l)) {
        return false;
    }
    lane_lock(l);
    const bool is_ours = l->id == id && (p ? l->pool == p : l->serves_cairn_alloc);
    const uintptr_t address = LIKELY(is_ours) ? take_from_lane(l, r) : 0;
    if (UNLIKELY(!address)) {
        lane_unlock(l);
        return false;
    }
    live_charge_and_unlock(l, r->asked);
    *ptr = (void *)address;
    return true;
}

static cairn_status allocate_in_call(pool **p, cairn_kind kind, const stream_call *call,
                                     const request *r, void **ptr) {
    /* A thread with no current context gets here every time. */
    if (call->entered && call->order == CALL_ORDERED && r->size <= LARGEST_REQUEST &&
        !r->enclosure && allocate_in_lane(*p, call->id, r, ptr)) {
        return CAIRN_OK;
    }
    registry_bury_lost_memory();
    pool *serving = *p;
    TRY(serving ? registry_admit(serving, call->context)
                : registry_default_pool(call->context, kind, &serving));
    *p = serving;
    return (r->enclosure ? enclosure_serve : shortage_allocate)(serving, call, r, ptr);
}

static cairn_status check_arguments(const char *function, size_t size, size_t alignment) {
    if (!is_alignment(alignment)) {
        return FAIL(CAIRN_BAD_ARGUMENT, "%s: the alignment is %zu, not a power of two up to %s",
                    function, alignment, SIZE_TEXT(LARGEST_ALIGNMENT));
    }
    if (size > PTRDIFF_MAX) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "%s: the size is %zu, which is %td as a signed number: it has overflowed",
                    function, size, (ptrdiff_t)size);
    }
    return CAIRN_OK;
}

/* Without `p`, from the default pool of `kind`. */
ALWAYS_INLINE cairn_status allocate_anyhow(const char *function, pool *p, cairn_kind kind,
                                           void **ptr, size_t size, size_t alignment,
                                           cairn_stream stream, size_t room, enclosure *e) {
    if (!ptr) {
        return FAIL(CAIRN_BAD_ARGUMENT, "%s: `ptr` is NULL", function);
    }
    *ptr = NULL;
    TRY(check_arguments(function, size, alignment));
    request r = make_request(size, alignment);
    r.room = room;
    r.enclosure = e;
    if (!e && is_ordinary_size(size) && (p || kind != CAIRN_KIND_DEVICE) &&
        shared_try_allocate(p, kind, &r, ptr)) {
        return CAIRN_OK;
    }
    if (p) {
        TRY(registry_check(function, p));
        stream = store_is_shared(&p->store) ? CAIRN_ANY_STREAM : stream;
        TRY(p->is_shareable ? whole_admit(function, p, &r) : CAIRN_OK);
    }
    if (size == 0) {
        return CAIRN_OK;
    }
    shortage state = {0};
    do {
        state.graphs_gone = capture_count_gone();
        stream_call call;
        TRY(call_begin(&call, stream, p ? p->store.device : CAIRN_CURRENT_DEVICE,
                       p ? p->home : NULL));
        const cairn_status status = allocate_in_call(&p, kind, &call, &r, ptr);
        call_end(&call);
        if (status != CAIRN_OUT_OF_MEMORY || !p) {
            return status;
        }
    } while (shortage_may_end(&state, p, &r));
    const cairn_status status = shortage_report(p, &r);
    store_note_failure(&p->store, size, stream);
    return status;
}

static NEVER_INLINE cairn_status allocate_slowly(const char *function, pool *p, cairn_kind kind,
                                                 void **ptr, size_t size, size_t alignment,
                                                 cairn_stream stream) {
    return allocate_anyhow(function, p, kind, ptr, size, alignment, stream, 0, NULL);
}

/* A checked block has a guard where its room would be. */
static NEVER_INLINE cairn_status allocate_specially(const order *o, enclosure *e, void **ptr) {
    return allocate_anyhow(o->function, o->pool, o->kind, ptr, o->size, o->alignment, o->stream,
                           e ? 0 : o->room, e);
}

cairn_status enclosure_allocate(const order *o, enclosure *e, void **ptr) {
    return allocate_specially(o, e, ptr);
}

ALWAYS_INLINE cairn_status allocate_unwatched(const char *function, pool *p, cairn_kind kind,
                                              void **ptr, size_t size, size_t alignment,
                                              cairn_stream stream) {
    drv_id id;
    if (LIKELY(kind == CAIRN_KIND_DEVICE && ptr && is_ordinary_size(size) &&
               is_alignment(alignment) && stream_identify(stream, &id))) {
        const request r = make_request(size, alignment);
        if (LIKELY(allocate_in_lane(p, id, &r, ptr))) {
            return CAIRN_OK;
        }
    }
    return allocate_slowly(function, p, kind, ptr, size, alignment, stream);
}

cairn_status bare_allocate(const order *o, void **ptr) {
    if (o->room > 0) {
        return allocate_specially(o, NULL, ptr);
    }
    return allocate_unwatched(o->function, o->pool, o->kind, ptr, o->size, o->alignment, o->stream);
}

ALWAYS_INLINE cairn_status allocate(const char *function, pool *p, cairn_kind kind, void **ptr,
                                    size_t size, size_t alignment, cairn_stream stream) {
    if (watch_may_be_on()) {
        const order o = {function, p, kind, size, alignment, stream, __builtin_return_address(0),
                         0};
        return watched_allocate(&o, ptr);
    }
    return allocate_unwatched(function, p, kind, ptr, size, alignment, stream);
}

cairn_status cairn_alloc(void **ptr, size_t size, cairn_stream stream) {
    return allocate(__func__, NULL, CAIRN_KIND_DEVICE, ptr, size, BLOCK_UNIT, stream);
}

cairn_status cairn_alloc_aligned(void **ptr, size_t size, size_t alignment, cairn_stream stream) {
    return allocate(__func__, NULL, CAIRN_KIND_DEVICE, ptr, size, alignment, stream);
}

cairn_status cairn_alloc_pinned(void **ptr, size_t size) {
    return allocate(__func__, NULL, CAIRN_KIND_PINNED, ptr, size, BLOCK_UNIT, CAIRN_ANY_STREAM);
}

cairn_status cairn_alloc_managed(void **ptr, size_t size) {
    return allocate(__func__, NULL, CAIRN_KIND_MANAGED, ptr, size, BLOCK_UNIT, CAIRN_ANY_STREAM);
}

cairn_status cairn_pool_alloc(cairn_pool p, void **ptr, size_t size, size_t alignment,
                              cairn_stream stream) {
    if (UNLIKELY(!p)) {
        if (ptr) {
            *ptr = NULL;
        }
        return FAIL_NULL(pool);
    }
    return allocate(__func__, p, CAIRN_KIND_DEVICE, ptr, size, alignment ? alignment : BLOCK_UNIT,
                    stream);
}
