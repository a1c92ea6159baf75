#include "preload/checked.h"

#include "base/clock.h"
#include "base/say.h"
#include "guard/quarantine.h"
#include "preload/budget.h"
#include "preload/gate.h"
#include "preload/lookup.h"
#include "vm/fence.h"
#include "vm/segment.h"

#include <stdlib.h>

typedef struct checked {
    ward ward;  /* first, so that a ward is its record */
    item *item; /* NULL once the block is freed */
    home *home;
    size_t freed_bytes; /* its part of that sum */

    store store; /* these three are for a fenced block */
    segment *segment;
    size_t slack;

    const call_site *freed_at; /* while its free is postponed */
    struct checked *next;
} checked;

atomic_bool checked_is_wanted;

static atomic_size_t fence_slack[MAX_DEVICES];
static atomic_size_t freed_bytes[MAX_DEVICES];

/* Frees that came during a capture, which waiting for the context would have ruined. */
static _Atomic(checked *) postponed;

/* ---- Supplying ---- */

/* A free has waited before the quarantine hears of it. */
static drv_result poll_block(ward *w) {
    (void)w;
    return DRV_SUCCESS;
}

static drv_result unmap(checked *c) {
    fence_slack[c->ward.device] -= c->slack;
    c->slack = 0;
    return segment_drop(&c->store, c->segment, c->segment->base, c->segment->size);
}

static void close_block(ward *w) {
    if (w->is_fenced) {
        unmap((checked *)w);
    }
}

static void end_fence(checked *c) {
    if (unmap(c) != DRV_SUCCESS || segment_destroy(&c->store, c->segment) != CAIRN_OK) {
        free(c->segment->chunks);
        free(c->segment);
    }
    c->segment = NULL;
}

/* If the driver refuses, the context is past use. */
static void release_block(ward *w) {
    checked *c = (checked *)w;
    const uintptr_t base = w->place.start - WIDEST_GUARD;
    if (c->segment) {
        end_fence(c);
    } else if (context_enter_if_alive(w->home) == DRV_SUCCESS) {
        w->kind == CAIRN_KIND_PINNED ? driver.host_free((void *)base) : driver.memory_free(base);
        context_leave();
    }
    freed_bytes[w->device] -= c->freed_bytes;
    if (c->item) {
        item_destroy(c->item);
    }
}

static const supplier drop_in = {poll_block, close_block, release_block};

/* ---- Allocating ---- */

static void place(ward *w, uintptr_t start, size_t size, uintptr_t room_start, size_t room) {
    w->place = (span){.start = start, .end = start + size};
    ward_set_guards(w, room_start, room_start + room);
}

/* cuCtxEnablePeerAccess does nothing for virtual memory, so every possible peer has access. */
static uint64_t peers_of(int device) {
    uint64_t peers = 0;
    for (int peer = 0; peer < driver.devices; peer++) {
        int can = 0;
        if (peer != device && driver.device_can_access(&can, peer, device) == DRV_SUCCESS && can) {
            peers |= (uint64_t)1 << peer;
        }
    }
    return peers;
}

/* A texture may be bound to it, so it has that alignment, as the driver's blocks do. */
static bool make_fenced(checked *c, size_t size) {
    const int device = c->ward.device;
    const device_facts *facts = &driver.facts[device];
    store *s = &c->store;
    *s = (store){.device = device, .granule = facts->granule, .limit = SIZE_MAX};
    s->peers = peers_of(device);
    const fence f = fence_around(s, size, facts->texture_alignment);
    if (!facts->virtual_memory || f.mapped > store_capacity(s) ||
        !fence_is_affordable(s, fence_slack[device] + f.slack) ||
        segment_reserve(s, f.addresses, f.addresses, &c->segment) != CAIRN_OK) {
        return false;
    }
    const uintptr_t mapping = c->segment->base + s->granule;
    if (segment_fill(s, c->segment, mapping, f.mapped, f.mapped, NULL, 0) != CAIRN_OK) {
        end_fence(c);
        return false;
    }
    c->slack = f.slack;
    fence_slack[device] += f.slack;
    c->ward.is_fenced = true;
    place(&c->ward, mapping + f.slack, size, mapping, f.mapped);
    return true;
}

static drv_result make_guarded(checked *c, const item *it) {
    const size_t room = it->size + (2 * WIDEST_GUARD);
    drv_address base = 0;
    void *ptr = NULL;
    const drv_result result = it->depot == HOST_DEPOT
                                  ? FORWARD(cuMemHostAlloc, &ptr, room, it->order.flags)
                                  : FORWARD(cuMemAlloc_v2, &base, room);
    base = ptr ? (uintptr_t)ptr : base;
    place(&c->ward, base + WIDEST_GUARD, it->size, base, room);
    return result;
}

static drv_result make(checked *c, const item *it) {
    const bool wants_fence = driver.settings.check == CHECK_STRICT && it->depot != HOST_DEPOT;
    if (wants_fence && make_fenced(c, it->size)) {
        return DRV_SUCCESS;
    }
    drv_result result = make_guarded(c, it);
    if (result == DRV_OUT_OF_MEMORY) {
        budget_claim_room(it->depot);
        result = make_guarded(c, it);
        budget_end_claim(it->depot);
    }
    if (wants_fence && result == DRV_SUCCESS) {
        finding_note_no_fence();
    }
    return result;
}

/* A block that cannot be filled is the program's all the same: its next call meets the error. */
static drv_result admit(checked *c) {
    int mode = 0;
    const drv_result relaxed = driver_relax_capture(&mode);
    cairn_status status = quarantine_admit(&c->ward, relaxed == DRV_SUCCESS);
    if (status != CAIRN_OK) {
        status = quarantine_admit(&c->ward, false);
    }
    if (relaxed == DRV_SUCCESS) {
        driver_restore_capture(mode);
    }
    return status == CAIRN_OK ? DRV_SUCCESS : DRV_OUT_OF_MEMORY;
}

drv_result checked_allocate(item *it, drv_address *address) {
    checked *c = calloc(1, sizeof *c);
    if (!c) {
        return DRV_OUT_OF_MEMORY;
    }
    context *ctx = it->home->context;
    c->home = it->home;
    c->ward = (ward){.supplier = &drop_in,
                     .owner = &depots[it->depot],
                     .kind = it->depot == HOST_DEPOT ? CAIRN_KIND_PINNED : CAIRN_KIND_DEVICE,
                     .device = ctx->device,
                     .context = ctx,
                     .home = ctx,
                     .allocated_at = CALL_SITE_HERE()};
    drv_result result = make(c, it);
    if (result == DRV_SUCCESS) {
        c->item = it;
        result = admit(c);
        if (result == DRV_SUCCESS) {
            *address = c->ward.place.start;
            return DRV_SUCCESS;
        }
        c->item = NULL;
        release_block(&c->ward);
    }
    free(c);
    return result;
}

/* ---- Freeing ---- */

static void stop_counting(checked *c) {
    if (c->item) {
        item_destroy(c->item);
        c->item = NULL;
    }
}

/* From inside the gate, for a ward in hand. */
static drv_result wait_and_receive(checked *c, const call_site *site) {
    int mode = 0;
    drv_result result = driver_relax_capture(&mode);
    if (result != DRV_SUCCESS) {
        roll_put_back(&c->ward, true);
        return result;
    }
    result = home_wait(c->home, c->ward.kind == CAIRN_KIND_PINNED ? ALL_DEVICES : c->home->peers);
    if (result != DRV_SUCCESS) {
        roll_put_back(&c->ward, true);
    } else {
        stop_counting(c);
        if (c->ward.kind == CAIRN_KIND_DEVICE && !c->ward.is_fenced) {
            c->freed_bytes = stock_taken_for(c->ward.weight);
            freed_bytes[c->ward.device] += c->freed_bytes;
        }
        result = quarantine_receive(&c->ward, site) == CAIRN_OK ? result : DRV_ILLEGAL_ADDRESS;
    }
    driver_restore_capture(mode);
    return result;
}

static void postpone(checked *c, const call_site *site) {
    stop_counting(c);
    c->freed_at = site;
    c->next = postponed;
    while (!atomic_compare_exchange_weak(&postponed, &c->next, c)) {
    }
}

static void finish_postponed(void) {
    for (checked *c = atomic_exchange(&postponed, NULL), *next = NULL; c; c = next) {
        next = c->next;
        wait_and_receive(c, c->freed_at);
    }
}

static drv_result free_in_hand(checked *c, const call_site *site) {
    while (!gate_try_enter()) {
        if (gate_is_closed(CLOSED_FOR_CAPTURE)) {
            postpone(c, site);
            return DRV_SUCCESS;
        }
        clock_nap();
    }
    const int which_depot = c->ward.kind == CAIRN_KIND_PINNED ? HOST_DEPOT : c->ward.device;
    const drv_result result = wait_and_receive(c, site);
    finish_postponed();
    if (budget_is_claimed(which_depot)) {
        checked_give_back(which_depot);
    }
    gate_leave();
    return result;
}

bool checked_free(drv_address address, bool is_host, drv_result *result) {
    sighting block;
    if (!roll_find(address, &block)) {
        return false;
    }
    const call_site *site = CALL_SITE_HERE();
    ward *w = (block.kind == CAIRN_KIND_PINNED) == is_host ? roll_take(address) : NULL;
    *result = w ? free_in_hand((checked *)w, site) : DRV_INVALID_VALUE;
    if (!w && finding_report_second_free(address, site) == CAIRN_OK) {
        say("cairn", "a free of %p, which is not the start of a block of that kind, in %s",
            (void *)address, call_site_describe(site));
    }
    return true;
}

size_t checked_freed_bytes(int device) {
    return freed_bytes[device];
}

void checked_give_back(int which_depot) {
    int mode = 0;
    if (!gate_is_closed(CLOSED_FOR_CAPTURE)) {
        finish_postponed();
    }
    if (driver_relax_capture(&mode) == DRV_SUCCESS) {
        quarantine_recall(&depots[which_depot], true);
        driver_restore_capture(mode);
    }
}

void checked_complete_free(uintptr_t address) {
    sighting block;
    if (roll_find(address, &block) && block.state == WARD_FREED && gate_try_enter()) {
        checked_give_back(block.kind == CAIRN_KIND_PINNED ? HOST_DEPOT : block.context->device);
        gate_leave();
    }
}
