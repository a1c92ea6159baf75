/* The hooks that allocate and free. Whatever is in doubt goes to the driver, for its own error. */
#include "base/size.h"
#include "preload/budget.h"
#include "preload/checked.h"
#include "preload/gate.h"
#include "preload/lookup.h"
#include "preload/report.h"
#include "preload/reuse.h"
#include "preload/session.h"
#include "preload/traced.h"

/* No memory is this large, and no sum of smaller sizes overflows. */
#define ABSURD ((size_t)1 << 48)

/* ---- Allocating ---- */

/* One call of the program's. `make` passes it to the driver. */
typedef struct request {
    drv_result (*make)(const struct request *r);
    order order;
    drv_address *address;
    size_t *pitch;
    void *pool;
    drv_stream stream;
    drv_stream meant; /* by that handle, in the form of the call */
    const drv_memory_properties *properties;
    unsigned long long flags;
} request;

static bool has_limit(int which_depot) {
    return which_depot != HOST_DEPOT && driver.settings.limit != SIZE_MAX;
}

static drv_result make_with_room(const request *r, int which_depot) {
    drv_result result = r->make(r);
    if (result == DRV_OUT_OF_MEMORY) {
        budget_claim_room(which_depot);
        result = r->make(r);
        budget_end_claim(which_depot);
    }
    return result;
}

/* The driver is left to refuse a bad element size. */
static bool is_to_be_checked(const request *r) {
    const unsigned flags = r->order.flags;
    return checked_is_on() && r->order.kind < ITEM_ORDERED &&
           (r->order.kind != ITEM_PITCHED || flags == 4 || flags == 8 || flags == 16);
}

static drv_result make_checked(const request *r, item *it) {
    const size_t pitch = it->pitch;
    const drv_result result = checked_allocate(it, r->address);
    if (result != DRV_SUCCESS) {
        item_destroy(it);
    } else if (r->pitch) {
        *r->pitch = pitch;
    }
    return result;
}

static drv_result make_item(const request *r, const item *model) {
    const size_t limit = has_limit(model->depot) ? driver.settings.limit : SIZE_MAX;
    item *it = item_create(model, limit);
    if (!it) {
        budget_claim_room(model->depot);
        it = item_create(model, limit);
        budget_end_claim(model->depot);
    }
    if (!it && has_limit(model->depot)) {
        report_add(TALLY_REFUSED, 1);
        traced_blame_limit();
        return DRV_OUT_OF_MEMORY;
    }
    if (!it) {
        return r->make(r);
    }
    if (is_to_be_checked(r)) {
        return make_checked(r, it);
    }
    const drv_result result = make_with_room(r, model->depot);
    if (result != DRV_SUCCESS) {
        item_destroy(it);
        return result;
    }
    if (r->order.kind < ITEM_ORDERED) {
        reuse_adopt(it, *r->address);
        /* Our guess of the pitch must have been right, or we would clear too much or too little. */
        it->is_reusable &= !r->pitch || *r->pitch == it->pitch;
        report_add(TALLY_POOLED, it->is_reusable);
    }
    stock_add(it, *r->address);
    return DRV_SUCCESS;
}

static drv_result make_new(const request *r, const item *model, context *ctx) {
    const bool needs_item = r->order.kind < ITEM_ORDERED || has_limit(model->depot);
    const drv_result result = needs_item ? make_item(r, model) : make_with_room(r, model->depot);
    if (result == DRV_SUCCESS && ctx) {
        budget_enforce(model->depot, ctx, model->size);
    }
    return result;
}

/* SIZE_MAX if it is more than that. */
static size_t size_at_pitch(const request *r, size_t pitch) {
    size_t size = 0;
    return __builtin_mul_overflow(pitch, r->order.rows, &size) ? SIZE_MAX : size;
}

static bool is_sound(const request *r) {
    const size_t size = size_at_pitch(r, r->order.row_bytes);
    return size > 0 && size < ABSURD;
}

static drv_result traced(const request *r, int device, context *ctx, drv_result result) {
    if (traced_is_on()) {
        const size_t pitch = r->pitch && result == DRV_SUCCESS ? *r->pitch : r->order.row_bytes;
        const memory_kind kind = r->order.kind == ITEM_PINNED ? MEMORY_PINNED : MEMORY_DEVICE;
        traced_allocation(result, r->address, size_at_pitch(r, pitch), (residence){kind, device},
                          r->order.kind == ITEM_ORDERED ? r->meant : CAIRN_ANY_STREAM, ctx);
    }
    return result;
}

static drv_result allocate_at(home *h, const request *r) {
    item *it = r->order.kind < ITEM_ORDERED ? reuse_take(h, &r->order) : NULL;
    if (it) {
        *r->address = it->place.start;
        if (r->pitch) {
            *r->pitch = it->pitch;
        }
        stock_lend(it);
        report_add(TALLY_POOLED, 1);
        report_add(TALLY_REUSED, 1);
        return DRV_SUCCESS;
    }
    const size_t alignment = r->pitch ? driver.facts[h->context->device].texture_alignment : 1;
    const size_t pitch = round_up(r->order.row_bytes, alignment);
    const item model = {.order = r->order,
                        .size = pitch * r->order.rows,
                        .pitch = pitch,
                        .depot = order_depot(&r->order, h),
                        .home = h};
    return make_new(r, &model, h->context);
}

static drv_result allocate(const request *r) {
    home *h = r->address ? home_current() : NULL;
    if (!h) {
        return r->make(r);
    }
    return traced(r, h->context->device, h->context, is_sound(r) ? allocate_at(h, r) : r->make(r));
}

static order flat(item_kind kind, size_t size, unsigned flags) {
    return (order){.kind = kind, .flags = flags, .row_bytes = size, .rows = 1};
}

static drv_result make_device(const request *r) {
    return FORWARD(cuMemAlloc_v2, r->address, r->order.row_bytes);
}

drv_result cuMemAlloc_v2(drv_address *address, size_t size) {
    return allocate(&(request){make_device, flat(ITEM_DEVICE, size, 0), .address = address});
}

static drv_result make_pitched(const request *r) {
    return FORWARD(cuMemAllocPitch_v2, r->address, r->pitch, r->order.row_bytes, r->order.rows,
                   r->order.flags);
}

drv_result cuMemAllocPitch_v2(drv_address *address, size_t *pitch, size_t row_bytes, size_t rows,
                              unsigned element_size) {
    const request r = {make_pitched,
                       {ITEM_PITCHED, element_size, row_bytes, rows},
                       .address = address,
                       .pitch = pitch};
    return pitch ? allocate(&r) : make_pitched(&r);
}

static drv_result allocate_pinned(drv_result (*make)(const request *r), void **ptr, size_t size,
                                  unsigned flags) {
    drv_address address = 0;
    const drv_result result =
        allocate(&(request){make, flat(ITEM_PINNED, size, flags), .address = &address});
    if (result == DRV_SUCCESS) {
        *ptr = (void *)address;
    }
    return result;
}

static drv_result make_pinned(const request *r) {
    void *ptr = NULL;
    const drv_result result = FORWARD(cuMemHostAlloc, &ptr, r->order.row_bytes, r->order.flags);
    *r->address = (uintptr_t)ptr;
    return result;
}

drv_result cuMemHostAlloc(void **ptr, size_t size, unsigned flags) {
    return ptr && size > 0 ? allocate_pinned(make_pinned, ptr, size, flags)
                           : FORWARD(cuMemHostAlloc, ptr, size, flags);
}

static drv_result make_default_pinned(const request *r) {
    void *ptr = NULL;
    const drv_result result = FORWARD(cuMemAllocHost_v2, &ptr, r->order.row_bytes);
    *r->address = (uintptr_t)ptr;
    return result;
}

drv_result cuMemAllocHost_v2(void **ptr, size_t size) {
    return ptr && size > 0 ? allocate_pinned(make_default_pinned, ptr, size, 0)
                           : FORWARD(cuMemAllocHost_v2, ptr, size);
}

/* What a capture allocates belongs to its graph, and is not there until that runs. */
static drv_result allocate_ordered(request *r, drv_stream meant) {
    r->meant = meant;
    int capturing = DRV_CAPTURE_NONE;
    return session_start() && driver.stream_is_capturing(meant, &capturing) == DRV_SUCCESS &&
                   capturing == DRV_CAPTURE_NONE
               ? allocate(r)
               : r->make(r);
}

#define ORDERED_HOOKS(suffix, meant)                                                               \
    static drv_result make_ordered##suffix(const request *r) {                                     \
        return FORWARD(cuMemAllocAsync##suffix, r->address, r->order.row_bytes, r->stream);        \
    }                                                                                              \
    drv_result cuMemAllocAsync##suffix(drv_address *address, size_t size, drv_stream stream) {     \
        return allocate_ordered(&(request){make_ordered##suffix, flat(ITEM_ORDERED, size, 0),      \
                                           .address = address, .stream = stream},                  \
                                meant);                                                            \
    }                                                                                              \
    static drv_result make_from_pool##suffix(const request *r) {                                   \
        return FORWARD(cuMemAllocFromPoolAsync##suffix, r->address, r->order.row_bytes, r->pool,   \
                       r->stream);                                                                 \
    }                                                                                              \
    drv_result cuMemAllocFromPoolAsync##suffix(drv_address *address, size_t size, void *pool,      \
                                               drv_stream stream) {                                \
        return allocate_ordered(&(request){make_from_pool##suffix, flat(ITEM_ORDERED, size, 0),    \
                                           .address = address, .pool = pool, .stream = stream},    \
                                meant);                                                            \
    }

ORDERED_HOOKS(, stream)
ORDERED_HOOKS(_ptsz, per_thread(stream))

static drv_result make_physical(const request *r) {
    return FORWARD(cuMemCreate, r->address, r->order.row_bytes, r->properties, r->flags);
}

/* The caller need have none. NULL if we know of none, and then nothing is idle there. */
static context *any_context_on(int device) {
    context *ctx = context_first();
    while (ctx && (ctx->dead || ctx->device != device)) {
        ctx = ctx->next;
    }
    return ctx;
}

drv_result cuMemCreate(drv_memory *memory, size_t size, const drv_memory_properties *properties,
                       unsigned long long flags) {
    const request r = {make_physical, flat(ITEM_PHYSICAL, size, 0), .address = memory,
                       .properties = properties, .flags = flags};
    if (!memory || !properties || properties->location.type != DRV_LOCATION_DEVICE ||
        !session_start() || properties->location.id < 0 ||
        properties->location.id >= driver.devices) {
        return make_physical(&r);
    }
    const item model = {.order = r.order, .size = size, .depot = properties->location.id};
    context *ctx = any_context_on(model.depot);
    return traced(&r, model.depot, ctx,
                  is_sound(&r) ? make_new(&r, &model, ctx) : make_physical(&r));
}

drv_result cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes) {
    const home *h = home_current();
    if (h) {
        budget_enforce(h->context->device, h->context, 0);
    }
    const drv_result result = FORWARD(cuMemGetInfo_v2, free_bytes, total_bytes);
    if (h && result == DRV_SUCCESS) {
        budget_correct(h->context->device, free_bytes, total_bytes);
    }
    return result;
}

/* ---- Freeing ---- */

/* The driver may give the address to another thread at once, so the item goes first. */
static item *forget(item *it) {
    if (it) {
        stock_remove(it);
    }
    return it;
}

static drv_result after_free(item *it, drv_result result) {
    if (it && result == DRV_SUCCESS) {
        item_destroy(it);
    } else if (it) {
        stock_add(it, it->place.start);
    }
    return result;
}

static item *take_to_free(drv_address address) {
    item *it = session_is_on() ? stock_take_live(address, false) : NULL;
    if (!it) {
        budget_complete_free(address);
    }
    return it;
}

static drv_result release(drv_address address, bool is_host) {
    drv_result result = DRV_SUCCESS;
    if (checked_is_on() && checked_free(address, is_host, &result)) {
        return result;
    }
    item *it = take_to_free(address);
    if (!it && session_is_on() && stock_is_in_hand(address)) {
        return DRV_INVALID_VALUE; /* a second free, while we are at work on the block */
    }
    if (it && (it->depot == HOST_DEPOT) == is_host && reuse_keep(it)) {
        return DRV_SUCCESS;
    }
    forget(it);
    return after_free(it, is_host ? FORWARD(cuMemFreeHost, (void *)address)
                                  : FORWARD(cuMemFree_v2, address));
}

drv_result cuMemFree_v2(drv_address address) {
    return TRACED_FREE(address, CAIRN_ANY_STREAM, release(address, false));
}

drv_result cuMemFreeHost(void *ptr) {
    return TRACED_FREE(ptr, CAIRN_ANY_STREAM, release((uintptr_t)ptr, true));
}

#define ORDERED_FREE_HOOK(suffix, meant)                                                           \
    static drv_result release_ordered##suffix(drv_address address, drv_stream stream) {            \
        drv_result result = DRV_SUCCESS;                                                           \
        if (checked_is_on() && checked_free(address, false, &result)) {                            \
            return result;                                                                         \
        }                                                                                          \
        item *it = forget(take_to_free(address));                                                  \
        return after_free(it, FORWARD(cuMemFreeAsync##suffix, address, stream));                   \
    }                                                                                              \
    drv_result cuMemFreeAsync##suffix(drv_address address, drv_stream stream) {                    \
        return TRACED_FREE(address, meant, release_ordered##suffix(address, stream));              \
    }

ORDERED_FREE_HOOK(, stream)
ORDERED_FREE_HOOK(_ptsz, per_thread(stream))

drv_result cuMemRelease(drv_memory memory) {
    item *it = forget(session_is_on() ? stock_take_live(memory, true) : NULL);
    return TRACED_FREE(memory, CAIRN_ANY_STREAM, after_free(it, FORWARD(cuMemRelease, memory)));
}
