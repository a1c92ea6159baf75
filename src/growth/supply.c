#include "growth/supply.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/size.h"
#include "driver/library.h"
#include "pool/yield.h"

/* Such as a kernel that is being loaded. */
#define LEFT_TO_OTHERS (512 * MIB)

enum { MICROSECONDS_FOR_POOLS = 1000000 };

enum { HINDERED_SHARE = 4 };
#define HINDERED_MOST (8 * GIB)

static cairn_status measure(const context *ctx, const store *s, supply *out) {
    TRY(context_free_memory(ctx, &out->free_bytes));
    out->utmost = size_min(out->free_bytes, store_room(s));
    out->ahead = size_min(size_excess(out->free_bytes, LEFT_TO_OTHERS), store_room(s));
    return CAIRN_OK;
}

cairn_status supply_for_host(const context *ctx, const store *s, size_t needed, supply *out) {
    *out = (supply){0};
    TRY(measure(ctx, s, out));
    if (out->utmost >= needed) {
        return CAIRN_OK;
    }
    library_claim_room(s->device);
    out->is_claimed = true;
    pools_yield_all(s->device);
    const cairn_status status = measure(ctx, s, out);
    if (status != CAIRN_OK) {
        supply_end(out, s);
    }
    return status;
}

void supply_end(const supply *found, const store *s) {
    if (found->is_claimed) {
        library_end_claim(s->device);
    }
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

cairn_status supply_share_if_hindered(const context *ctx, const store *s, size_t *bytes) {
    supply found;
    TRY(supply_for_host(ctx, s, SIZE_MAX, &found));
    supply_end(&found, s);
    *bytes = size_min(size_min(found.free_bytes / HINDERED_SHARE, HINDERED_MOST), found.utmost);
    return CAIRN_OK;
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
