#include "growth/supply.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/size.h"
#include "driver/capture.h"
#include "driver/library.h"
#include "pool/yield.h"

/* Such as a kernel that is being loaded. */
#define LEFT_TO_OTHERS (512 * MIB)

enum { MICROSECONDS_FOR_POOLS = 1000000, MOST_ROUNDS = 64 };

enum { HINDERED_SHARE = 4 };
#define HINDERED_MOST (8 * GIB)

static cairn_status measure(const context *ctx, const store *s, supply *out) {
    TRY(context_free_memory(ctx, &out->free_bytes));
    out->utmost = size_min(out->free_bytes, store_room(s));
    out->ahead = size_min(size_excess(out->free_bytes, LEFT_TO_OTHERS), store_room(s));
    return CAIRN_OK;
}

cairn_status supply_for_host(const context *ctx, const store *s, size_t needed, supply_taker take,
                             void *user, supply *found) {
    *found = (supply){0};
    TRY(measure(ctx, s, found));
    cairn_status status = found->utmost >= needed ? take(found, user) : CAIRN_OUT_OF_MEMORY;
    bool may_succeed = status == CAIRN_OUT_OF_MEMORY;
    for (int round = 0; may_succeed && round < MOST_ROUNDS; round++) {
        const uint64_t graphs_gone = capture_count_gone();
        library_claim_room(s->device);
        pools_yield_all(s->device);
        status = measure(ctx, s, found);
        status = status == CAIRN_OK ? take(found, user) : status;
        library_end_claim(s->device);
        may_succeed = status == CAIRN_OUT_OF_MEMORY && pools_await_graphs(s, graphs_gone);
    }
    return status;
}

supply supply_for_kernel(context *ctx, const store *s, size_t wanted) {
    supply found = {0};
    int mode = 0; /* never restored: the thread is ours */
    if (driver_relax_capture(&mode) != DRV_SUCCESS || context_probe(ctx) != DRV_SUCCESS ||
        measure(ctx, s, &found) != CAIRN_OK) {
        return (supply){0};
    }
    if (found.ahead < wanted) {
        found.may_rise = pools_yield(s->device);
        measure(ctx, s, &found);
    }
    return found;
}

static cairn_status take_a_share(const supply *found, void *bytes) {
    *(size_t *)bytes =
        size_min(size_min(found->free_bytes / HINDERED_SHARE, HINDERED_MOST), found->utmost);
    return CAIRN_OK;
}

cairn_status supply_share_if_hindered(const context *ctx, const store *s, size_t *bytes) {
    supply found;
    return supply_for_host(ctx, s, SIZE_MAX, take_a_share, bytes, &found);
}

/* The work that pools wait for may be queued behind the kernel that asks, so a run of requests
 * waits for it once. */
bool supply_is_answer_due(supply_wait *wait, bool is_settled) {
    if (is_settled) {
        wait->since = 0;
        return true;
    }
    const uint64_t now = clock_microseconds();
    if (wait->since == 0 || now - wait->last > MICROSECONDS_FOR_POOLS) {
        wait->since = now;
    }
    wait->last = now;
    return now - wait->since > MICROSECONDS_FOR_POOLS;
}
