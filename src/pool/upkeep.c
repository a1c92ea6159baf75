/* Trimming, limits and statistics. */
#include "base/error.h"
#include "guard/quarantine.h"
#include "pool/registry.h"
#include "pool/release.h"
#include "trace/nvtx.h"
#include "trace/watch.h"

static _Atomic(trim_hook *) hooks;

void registry_add_trim_hook(trim_hook *hook) {
    if (!atomic_exchange(&hook->is_listed, true)) {
        hook->next = hooks;
        while (!atomic_compare_exchange_weak(&hooks, &hook->next, hook)) {
        }
    }
}

static cairn_status run_hook(const trim_hook *hook) {
    int mode = 0;
    TRY(driver_status(driver_relax_capture(&mode), RELAXING));
    const cairn_status status = hook->trim();
    driver_restore_capture(mode);
    return status;
}

/* What the pool may hold is measured from here on, not from a peak that the program has left. */
static cairn_status trim(pool *p) {
    NVTX_RANGE("trim");
    int mode = 0;
    TRY(driver_status(driver_relax_capture(&mode), RELAXING));
    const cairn_status status = registry_trim(p);
    driver_restore_capture(mode);
    pool_lock(p);
    ledger_restart(&p->ledger, false);
    p->habits = (habits){0};
    pool_unlock(p);
    return status;
}

static cairn_status or_damage(cairn_status status) {
    return status == CAIRN_OK && watch_is_checking() ? quarantine_confess() : status;
}

cairn_status cairn_pool_trim(cairn_pool p) {
    TRY(registry_check(__func__, p));
    return or_damage(trim(p));
}

cairn_status cairn_trim(void) {
    TRY(driver_load());
    registry_bury_lost_memory();
    cairn_status first_failure = CAIRN_OK;
    for (const trim_hook *hook = hooks; hook; hook = hook->next) {
        const cairn_status status = run_hook(hook);
        first_failure = first_failure == CAIRN_OK ? status : first_failure;
    }
    for (pool *p = registry_first(); p; p = p->next) {
        const cairn_status status = trim(p);
        first_failure = first_failure == CAIRN_OK ? status : first_failure;
    }
    return or_damage(first_failure);
}

static bool limit_if_within(pool *p, size_t limit) {
    pool_lock(p);
    const bool is_within = p->store.held <= limit;
    if (is_within) {
        p->store.limit = limit;
    }
    pool_unlock(p);
    return is_within;
}

cairn_status cairn_pool_set_limit(cairn_pool p, size_t limit) {
    TRY(registry_check(__func__, p));
    if (limit_if_within(p, limit > 0 ? limit : SIZE_MAX)) {
        return CAIRN_OK;
    }
    TRY(trim(p));
    if (limit_if_within(p, limit)) {
        return CAIRN_OK;
    }
    return FAIL(CAIRN_BUSY,
                "a limit of %s is less than the %s that the pool holds for its live blocks. Free "
                "some first, or set the limit earlier",
                SIZE_TEXT(limit), SIZE_TEXT(p->store.held));
}

cairn_status cairn_pool_get_stats(cairn_pool p, cairn_pool_stats *stats) {
    if (!stats) {
        return FAIL_NULL(stats);
    }
    TRY(registry_check(__func__, p));
    if (p->max_idle != SIZE_MAX) {
        release_excess(p);
    }
    pool_lock(p);
    call_counts counts;
    const ledger_totals totals = ledger_audit(&p->ledger, &counts);
    *stats = (cairn_pool_stats){.live_bytes = totals.live,
                                .peak_live_bytes = totals.peak,
                                .held_bytes = p->store.held,
                                .peak_held_bytes = p->store.peak_held,
                                .live_blocks = counts.allocations - counts.frees,
                                .allocations = counts.allocations,
                                .frees = counts.frees,
                                .failures = p->failures,
                                .moved_bytes = p->moved_bytes};
    pool_unlock(p);
    return CAIRN_OK;
}

cairn_status cairn_pool_reset_peaks(cairn_pool p) {
    TRY(registry_check(__func__, p));
    pool_lock(p);
    ledger_restart(&p->ledger, true);
    p->store.peak_held = p->store.held;
    pool_unlock(p);
    return CAIRN_OK;
}
