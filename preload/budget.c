#include "preload/budget.h"

#include "base/clock.h"
#include "host/pin.h"
#include "preload/checked.h"
#include "preload/gate.h"
#include "preload/session.h"

#define MOST_IDLE_PINNED (2 * GIB)
#define ALWAYS_LEFT (512 * MIB)

/* Asking what is left costs more than a small allocation. So it is asked now and then, and when at
 * least this much has been allocated since and the answer could matter. */
#define WORTH_LOOKING (32 * MIB)

enum { MICROSECONDS_BETWEEN_LOOKS = 50000, SHARE_OF_DEVICE = 16, SHARE_OF_ROOM = 4 };
enum { NEW_SIZES_TO_GIVE_UP = 64 };

typedef struct outlook {
    atomic_size_t room;  /* free or idle, at the last look */
    atomic_size_t taken; /* since then */
    _Atomic uint64_t next_look;
    atomic_size_t new_sizes; /* freed since a block was last reused */
    atomic_uint givers;      /* threads that may have a block which is neither idle nor free yet */

    /* Each side writes its own count and then reads the other's, so one of them sees the other. */
    atomic_uint claimants;
    atomic_uint shelvers;
} outlook;

static outlook outlooks[MAX_DEVICES + 1];

static size_t find_room(int which, const context *ctx) {
    size_t room = 0;
    if (which == HOST_DEPOT) {
        room = pin_room();
    } else if (context_free_memory(ctx, &room) != CAIRN_OK) {
        return 0;
    }
    return room + depots[which].idle;
}

static size_t estimate_allowance(int which) {
    const outlook *o = &outlooks[which];
    const size_t most =
        which == HOST_DEPOT ? MOST_IDLE_PINNED : driver.facts[which].total_bytes / SHARE_OF_DEVICE;
    return size_min(most, size_excess(o->room, o->taken + ALWAYS_LEFT) / SHARE_OF_ROOM);
}

/* From inside the gate. */
static size_t allowance(int which, context *ctx, size_t wanted) {
    outlook *o = &outlooks[which];
    const uint64_t now = clock_microseconds();
    const bool is_in_doubt = o->taken >= WORTH_LOOKING && estimate_allowance(which) < wanted;
    if ((is_in_doubt || now >= o->next_look) && context_probe(ctx) == DRV_SUCCESS) {
        o->taken = 0;
        o->room = find_room(which, ctx);
        o->next_look = now + MICROSECONDS_BETWEEN_LOOKS;
    }
    return estimate_allowance(which);
}

bool budget_admits(const item *it) {
    if (!gate_try_enter()) {
        return false;
    }
    const bool fits = item_weight(it) <= allowance(it->depot, it->home->context, item_weight(it));
    gate_leave();
    return fits;
}

/* If the driver refuses, the context is past use, and the memory goes when that does. */
static void release(item *it) {
    const home *h = it->home;
    int mode = 0;
    stock_remove(it);
    if (driver_relax_capture(&mode) == DRV_SUCCESS) {
        if (context_enter_if_alive(h->context) == DRV_SUCCESS) {
            if (it->ticket != TICKET_DIRTY && it->ticket > h->last_passed) {
                driver.stream_synchronize(h->context->own_stream);
            }
            if (it->depot == HOST_DEPOT) {
                driver.host_free((void *)it->place.start);
            } else {
                driver.memory_free(it->place.start);
            }
            context_leave();
        }
        driver_restore_capture(mode);
    }
    item_destroy(it);
}

static void release_oldest(int which, size_t weight_to_keep) {
    if (depots[which].idle_weight <= weight_to_keep) {
        return;
    }
    outlooks[which].givers++;
    for (item *it = NULL; (it = stock_take_oldest(which, weight_to_keep));) {
        release(it);
    }
    outlooks[which].givers--;
}

void budget_enforce(int which_depot, context *ctx, size_t taken) {
    if (taken == BUDGET_UNKNOWN_SIZE) {
        outlooks[which_depot].next_look = 0;
    } else {
        outlooks[which_depot].taken += taken;
    }
    if (depots[which_depot].idle_weight > 0 && gate_try_enter()) {
        release_oldest(which_depot, allowance(which_depot, ctx, depots[which_depot].idle_weight));
        gate_leave();
    }
}

void budget_note_reuse(int which_depot) {
    atomic_store_explicit(&outlooks[which_depot].new_sizes, 0, memory_order_relaxed);
}

void budget_note_new_size(int which_depot) {
    const size_t weight = depots[which_depot].idle_weight;
    if (weight > 0 && ++outlooks[which_depot].new_sizes > NEW_SIZES_TO_GIVE_UP &&
        gate_try_enter()) {
        release_oldest(which_depot, weight - 1);
        gate_leave();
        if (depots[which_depot].idle_weight == 0) {
            budget_note_reuse(which_depot); /* or no block would stay long enough to be reused */
        }
    }
}

void budget_claim_room(int which_depot) {
    outlook *o = &outlooks[which_depot];
    o->claimants++;
    while (o->shelvers > 0) {
        clock_nap();
    }
    gate_enter_despite_captures();
    release_oldest(which_depot, 0);
    if (checked_is_on()) {
        checked_give_back(which_depot);
    }
    gate_leave();
    while (o->givers > 0) {
        clock_nap();
    }
}

void budget_end_claim(int which_depot) {
    outlooks[which_depot].next_look = 0;
    outlooks[which_depot].claimants--;
}

bool budget_is_claimed(int which_depot) {
    return outlooks[which_depot].claimants > 0;
}

bool budget_begin_shelving(int which_depot) {
    if (budget_is_claimed(which_depot)) {
        return false; /* uncounted, or busy threads could keep the claim waiting */
    }
    outlooks[which_depot].shelvers++;
    if (budget_is_claimed(which_depot)) {
        budget_end_shelving(which_depot);
        return false;
    }
    return true;
}

void budget_end_shelving(int which_depot) {
    outlooks[which_depot].shelvers--;
}

void budget_complete_free(uintptr_t address) {
    item *it = session_is_on() ? stock_take_idle_at(address) : NULL;
    if (it) {
        gate_enter_despite_captures();
        release(it);
        gate_leave();
    } else if (checked_is_on()) {
        checked_complete_free(address);
    }
}

void budget_spoil(uintptr_t address, size_t size) {
    budget_complete_free(address);
    if (session_is_on()) {
        stock_spoil(address, size);
    }
}

void budget_correct(int device, size_t *free_bytes, size_t *total_bytes) {
    const depot *d = &depots[device];
    const size_t limit = driver.settings.limit;
    if (free_bytes) {
        const size_t live = size_excess(d->held, d->idle);
        *free_bytes = size_min(*free_bytes + d->idle_taken + checked_freed_bytes(device),
                               size_excess(limit, live));
    }
    if (total_bytes) {
        *total_bytes = size_min(*total_bytes, limit);
    }
}
