#include "call.h"

#include "control.h"
#include "thread.h"

#include <string.h>

enum { BASELINE_VERSION = 12000, ANY_CALL = -1 };

pthread_mutex_t sim_lock = PTHREAD_MUTEX_INITIALIZER;
live_counts live;

#define DESCRIBE_CALL(name, exported, version, parameters) {#exported, version},
static const struct {
    const char *name;
    int listed_version;
} descriptions[CALL_COUNT] = {DRV_ALL_FUNCTIONS(DESCRIBE_CALL)};

static _Atomic uint64_t calls_made[CALL_COUNT];
static _Atomic uint64_t faults;
static _Atomic uint64_t violations;

static _Atomic int open_version; /* 0 until cuInit succeeds */
static _Atomic bool forked;
static _Atomic bool shut_down;

static struct {
    _Atomic int result; /* set last, cleared first */
    _Atomic int target;
    _Atomic uint64_t skip;
    _Atomic uint64_t seen;
    _Atomic bool lasting;
} injection;

const char *call_name(call which) {
    return descriptions[which].name;
}

int call_first_version(call which) {
    /* The lists give the oldest driver that cairn supports for everything older than it, too. */
    const bool new_in_baseline = which == CALL_cuStreamGetId || which == CALL_cuCtxGetId ||
                                 which == CALL_cuGetProcAddress_v2;
    const int listed = descriptions[which].listed_version;
    return listed != BASELINE_VERSION || new_in_baseline ? listed : 0;
}

/* CALL_COUNT, which no call has, for an unknown name. */
static int call_named(const char *name) {
    int which = 0;
    while (which < CALL_COUNT && strcmp(descriptions[which].name, name) != 0) {
        which++;
    }
    return which;
}

static drv_result injected_result(call which) {
    if (RELAXED_LOAD(injection.result) == DRV_SUCCESS) {
        return DRV_SUCCESS;
    }
    const drv_result result = atomic_load(&injection.result);
    const int target = RELAXED_LOAD(injection.target);
    if (result == DRV_SUCCESS || (target != ANY_CALL && target != (int)which)) {
        return DRV_SUCCESS;
    }
    const uint64_t earlier = RELAXED_ADD(injection.seen, 1);
    const uint64_t skip = RELAXED_LOAD(injection.skip);
    if (earlier < skip || (earlier > skip && !RELAXED_LOAD(injection.lasting))) {
        return DRV_SUCCESS;
    }
    RELAXED_ADD(faults, 1);
    return result;
}

static bool needs_no_state(call which) {
    return which == CALL_cuDriverGetVersion || which == CALL_cuGetErrorName ||
           which == CALL_cuGetErrorString || which == CALL_cuGetProcAddress ||
           which == CALL_cuGetProcAddress_v2;
}

drv_result call_admit(call which) {
    RELAXED_ADD(calls_made[which], 1);
    if (RELAXED_LOAD(shut_down)) {
        return DRV_DEINITIALIZED;
    }
    TRY(injected_result(which));
    if (needs_no_state(which)) {
        return DRV_SUCCESS;
    }
    if (in_forked_child()) {
        return DRV_NOT_INITIALIZED;
    }
    if (this_thread.is_worker) {
        return violation(DRV_NOT_PERMITTED);
    }
    const int version = RELAXED_LOAD(open_version);
    if (version == 0) {
        return which == CALL_cuInit ? DRV_SUCCESS : DRV_NOT_INITIALIZED;
    }
    return call_first_version(which) <= version ? DRV_SUCCESS : DRV_NOT_SUPPORTED;
}

static void note_fork(void) {
    RELAXED_STORE(forked, true);
}

void calls_open(int driver_version) {
    pthread_atfork(NULL, NULL, note_fork);
    RELAXED_STORE(open_version, driver_version);
}

bool in_forked_child(void) {
    return RELAXED_LOAD(forked);
}

void count_violation(void) {
    RELAXED_ADD(violations, 1);
}

drv_id new_id(void) {
    static _Atomic drv_id last;
    return RELAXED_ADD(last, 1) + 1;
}

void cairn_sim_fail(const char *name, uint64_t skip, int result, bool lasting) {
    atomic_store(&injection.result, DRV_SUCCESS);
    RELAXED_STORE(injection.target, name ? call_named(name) : ANY_CALL);
    RELAXED_STORE(injection.skip, skip);
    RELAXED_STORE(injection.seen, 0);
    RELAXED_STORE(injection.lasting, lasting);
    atomic_store(&injection.result, result);
}

void cairn_sim_shut_down(void) {
    RELAXED_STORE(shut_down, true);
}

void cairn_sim_get_counts(cairn_sim_counts *counts) {
    *counts = (cairn_sim_counts){
        .faults = RELAXED_LOAD(faults),
        .violations = RELAXED_LOAD(violations),
        .streams = RELAXED_LOAD(live.streams),
        .events = RELAXED_LOAD(live.events),
        .reservations = RELAXED_LOAD(live.reservations),
        .mappings = RELAXED_LOAD(live.mappings),
        .physical_handles = RELAXED_LOAD(live.physical_handles),
        .plain_allocations = RELAXED_LOAD(live.plain_allocations),
        .registrations = RELAXED_LOAD(live.registrations),
        .pinned_bytes = RELAXED_LOAD(live.pinned_bytes),
        .managed_bytes = RELAXED_LOAD(live.managed_bytes),
    };
    for (int which = 0; which < CALL_COUNT; which++) {
        counts->calls += RELAXED_LOAD(calls_made[which]);
    }
}

uint64_t cairn_sim_calls(const char *name) {
    const int which = call_named(name);
    return which < CALL_COUNT ? RELAXED_LOAD(calls_made[which]) : 0;
}
