#include "pool/registry.h"

#include "base/error.h"
#include "base/options.h"
#include "host/pin.h"
#include "pool/homes.h"
#include "pool/lane.h"
#include "pool/release.h"

#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(pool *) pools;
static _Atomic(pool *) last_defaults[CAIRN_KIND_MANAGED + 1][MAX_DEVICES];
static pool *imports[MAX_DEVICES];

/* A record is vacated under its pool's lock, where the registry's may not be taken. */
static spinlock vacancies_lock;
static pool *vacancies;

pool *registry_first(void) {
    return LOAD_ACQUIRE(pools);
}

cairn_status registry_check(const char *function, const pool *p) {
    if (!p) {
        return FAIL(CAIRN_BAD_ARGUMENT, "%s: `pool` is NULL", function);
    }
    TRY(driver_load());
    if (p->state != POOL_OPEN) {
        return FAIL(CAIRN_BAD_ARGUMENT, "%s: %p is not a pool, or the pool was destroyed", function,
                    (const void *)p);
    }
    registry_bury_lost_memory();
    return CAIRN_OK;
}

bool registry_has_lost_its_home(const pool *p) {
    context *home = p->home;
    return home && context_probe(home) == DRV_CONTEXT_DESTROYED;
}

static bool outlives_its_home(const pool *p) {
    return p->store.kind == CAIRN_KIND_PINNED && pin_outlives_context(p->store.device);
}

static bool bury_pools_of(const context *home) {
    bool are_buried = true;
    for (pool *p = registry_first(); p; p = p->next) {
        if (p->home == home) {
            pool_lock(p);
            if (p->home == home && outlives_its_home(p)) {
                p->home = NULL;
            } else if (p->home == home) {
                release_lost(p);
            }
            are_buried &= p->home != home;
            pool_unlock(p);
        }
    }
    return are_buried;
}

void registry_bury_lost_memory(void) {
    homes_bury_lost(bury_pools_of);
}

/* With the registry locked. */
static pool *find_vacant_record(void) {
    spin_lock(&vacancies_lock);
    pool *p = vacancies;
    vacancies = p ? p->next_vacant : NULL;
    spin_unlock(&vacancies_lock);
    if (!p) {
        p = calloc(1, sizeof *p);
        if (p) {
            pthread_mutex_init(&p->lock, NULL);
            p->state = POOL_VACANT;
            p->next = pools;
            pools = p;
        }
    }
    return p;
}

static size_t granule_of(cairn_kind kind, int device) {
    return kind == CAIRN_KIND_PINNED ? PIN_GRANULE : driver.facts[device].granule;
}

typedef enum pool_role { ROLE_CREATED, ROLE_DEFAULT, ROLE_IMPORTS } pool_role;

/* With the registry locked. */
static cairn_status open_pool(int device, const cairn_pool_options *options, pool_role role,
                              pool **out) {
    const cairn_kind kind = options->kind ? options->kind : CAIRN_KIND_DEVICE;
    cairn_backing backing = kind == CAIRN_KIND_DEVICE ? options->backing : CAIRN_BACKING_PLAIN;
    backing = backing == CAIRN_BACKING_DEFAULT ? store_default_backing(device) : backing;
    if (kind == CAIRN_KIND_MANAGED && !driver.facts[device].managed_memory) {
        return FAIL(CAIRN_UNSUPPORTED, "device %d has no managed memory. Use pinned memory",
                    device);
    }
    if (backing == CAIRN_BACKING_VIRTUAL && !driver.facts[device].virtual_memory) {
        return FAIL(CAIRN_UNSUPPORTED,
                    "device %d has no virtual memory management. Ask for the plain backing, or "
                    "leave the choice to cairn",
                    device);
    }
    store chosen = {.device = device, .granule = granule_of(kind, device)};
    TRY(backing == CAIRN_BACKING_SHAREABLE ? store_make_shareable(&chosen) : CAIRN_OK);
    pool *p = find_vacant_record();
    if (!p) {
        return FAIL_HOST_MEMORY();
    }
    pool_lock(p);
    p->is_default = role == ROLE_DEFAULT;
    p->is_shareable = backing == CAIRN_BACKING_SHAREABLE;
    p->is_plain = backing == CAIRN_BACKING_PLAIN;
    p->max_idle = options->max_idle > 0 ? size_min(options->max_idle, PTRDIFF_MAX) : SIZE_MAX;
    p->store.kind = kind;
    p->store.device = device;
    p->store.granule = chosen.granule;
    p->store.handle_types = chosen.handle_types;
    p->store.rdma = chosen.rdma;
    p->store.is_imported = role == ROLE_IMPORTS;
    p->store.limit = options->limit > 0 ? options->limit : SIZE_MAX;
    p->state = POOL_OPEN;
    pool_unlock(p);
    *out = p;
    return CAIRN_OK;
}

/* With the pool locked and empty. Its lanes stay, for the record's next life. */
static void vacate(pool *p) {
    ledger_reset(&p->ledger);
    spares_trim(&p->spares, 0);
    p->home = NULL;
    p->store.peers = 0;
    p->store.peak_held = 0;
    p->habits = (habits){0};
    p->failures = 0;
    p->moved_bytes = 0;
    p->state = POOL_VACANT;
    spin_lock(&vacancies_lock);
    p->next_vacant = vacancies;
    vacancies = p;
    spin_unlock(&vacancies_lock);
}

cairn_status registry_trim(pool *p) {
    const cairn_status status = release_all(p);
    pool_lock(p);
    if (p->state == POOL_CLOSED && !p->segments && !p->lanes && p->releasing == 0) {
        vacate(p);
    }
    pool_unlock(p);
    return status;
}

static cairn_status enable_plain_peer(const context *home, int device) {
    context *peer = NULL;
    TRY(context_on_device(device, NULL, &peer));
    drv_result result = context_enter(peer);
    if (result == DRV_SUCCESS) {
        result = driver.context_enable_peer(home->handle, 0);
        context_leave();
    }
    return driver_status(result == DRV_PEER_ALREADY_ENABLED ? DRV_SUCCESS : result,
                         "enabling peer access");
}

/* With the pool locked. */
static cairn_status settle_home(pool *p, context *ctx) {
    if (p->home) {
        return CAIRN_OK;
    }
    if (ctx->device != p->store.device) {
        TRY(context_on_device(p->store.device, NULL, &ctx));
    }
    TRY(homes_add(ctx));
    for (uint64_t peers = p->store.peers; peers; peers &= peers - 1) {
        TRY(enable_plain_peer(ctx, __builtin_ctzl(peers)));
    }
    for (segment *seg = outlives_its_home(p) ? p->segments : NULL; seg; seg = seg->next) {
        if (context_probe(seg->context) == DRV_CONTEXT_DESTROYED) {
            TRY(driver_status(pin_register(ctx, (void *)seg->base, seg->size, false),
                              "pinning memory again after its context ended"));
            seg->context = ctx;
        }
    }
    p->home = ctx;
    return CAIRN_OK;
}

cairn_status registry_admit(pool *p, context *ctx) {
    if (!p->is_plain || p->home == ctx) {
        return CAIRN_OK;
    }
    pool_lock(p);
    const cairn_status status = settle_home(p, ctx);
    const context *home = p->home;
    pool_unlock(p);
    TRY(status);
    if (home->dead) {
        return FAIL_HOST_MEMORY(); /* nothing else keeps its memory from being buried */
    }
    if (home != ctx && home->device == ctx->device && !store_is_shared(&p->store)) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "a pool with plain backing serves the context that first used it, and this "
                    "call is in another. Create a pool for each context, or use virtual backing");
    }
    return CAIRN_OK;
}

/* With the registry locked. */
static cairn_status find_default(context *ctx, cairn_kind kind, pool **out) {
    pool *homeless = NULL;
    for (pool *p = pools; p; p = p->next) {
        if (p->is_default && p->store.kind == kind && p->store.device == ctx->device) {
            if (p->home == ctx) {
                *out = p;
                return CAIRN_OK;
            }
            homeless = p->home ? homeless : p;
        }
    }
    *out = homeless;
    if (!homeless) {
        TRY(open_pool(ctx->device, &(cairn_pool_options){.kind = kind}, ROLE_DEFAULT, out));
    }
    return registry_admit(*out, ctx);
}

pool *registry_known_default(const context *ctx, cairn_kind kind) {
    pool *p = LOAD_ACQUIRE(last_defaults[kind][ctx->device]);
    return p && (!p->is_plain || p->home == ctx) ? p : NULL;
}

cairn_status registry_default_pool(context *ctx, cairn_kind kind, pool **out) {
    *out = registry_known_default(ctx, kind);
    if (*out) {
        return CAIRN_OK;
    }
    pthread_mutex_lock(&lock);
    const cairn_status status = find_default(ctx, kind, out);
    if (status == CAIRN_OK) {
        last_defaults[kind][ctx->device] = *out;
    }
    pthread_mutex_unlock(&lock);
    return status;
}

cairn_status registry_imports(int device, pool **out) {
    static const cairn_pool_options options = {.backing = CAIRN_BACKING_SHAREABLE};
    pthread_mutex_lock(&lock);
    const cairn_status status =
        imports[device] ? CAIRN_OK : open_pool(device, &options, ROLE_IMPORTS, &imports[device]);
    *out = imports[device];
    pthread_mutex_unlock(&lock);
    return status;
}

cairn_status cairn_get_default_pool(cairn_pool *pool_out, cairn_kind kind, int device) {
    if (!pool_out) {
        return FAIL(CAIRN_BAD_ARGUMENT, "%s: `pool` is NULL", __func__);
    }
    *pool_out = NULL;
    if (kind < CAIRN_KIND_DEVICE || kind > CAIRN_KIND_MANAGED) {
        return FAIL(CAIRN_BAD_ARGUMENT, "%s: %d is not a kind of pool", __func__, (int)kind);
    }
    TRY(context_resolve_device(&device));
    pool *p = LOAD_ACQUIRE(last_defaults[kind][device]);
    if (!p || p->is_plain) {
        stream_call call;
        registry_bury_lost_memory();
        TRY(call_begin(&call, CAIRN_ANY_STREAM, device, NULL));
        const cairn_status status = registry_default_pool(call.context, kind, &p);
        call_end(&call);
        TRY(status);
    }
    *pool_out = p;
    return CAIRN_OK;
}

static cairn_status check_options(const cairn_pool_options *options, size_t granule) {
    if ((unsigned)options->kind > CAIRN_KIND_MANAGED) {
        return FAIL(CAIRN_BAD_ARGUMENT, "cairn_pool_create: %d is not a kind of memory",
                    (int)options->kind);
    }
    if (options->kind > CAIRN_KIND_DEVICE && options->backing != CAIRN_BACKING_DEFAULT) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "cairn_pool_create: pinned and managed pools take no backing. Leave it zero");
    }
    if ((unsigned)options->backing > CAIRN_BACKING_SHAREABLE) {
        return FAIL(CAIRN_BAD_ARGUMENT, "cairn_pool_create: %d is not a backing",
                    (int)options->backing);
    }
    if (options->limit > 0 && options->limit < granule) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "cairn_pool_create: a limit of %s leaves room for nothing, because the device "
                    "gives memory in units of %s",
                    SIZE_TEXT(options->limit), SIZE_TEXT(granule));
    }
    return CHECK_RESERVED("cairn_pool_create", cairn_pool_options, options);
}

cairn_status cairn_pool_create(cairn_pool *pool_out, int device,
                               const cairn_pool_options *options) {
    static const cairn_pool_options defaults;
    if (!pool_out) {
        return FAIL_NULL(pool);
    }
    *pool_out = NULL;
    options = options ? options : &defaults;
    TRY(context_resolve_device(&device));
    TRY(check_options(options, granule_of(options->kind, device)));
    pthread_mutex_lock(&lock);
    const cairn_status status = open_pool(device, options, ROLE_CREATED, pool_out);
    pthread_mutex_unlock(&lock);
    return status;
}

cairn_status cairn_pool_destroy(cairn_pool p) {
    if (!p || driver_is_forked()) {
        return CAIRN_OK;
    }
    TRY(registry_check(__func__, p));
    if (p->is_default || p->store.is_imported) {
        return FAIL(CAIRN_BAD_ARGUMENT, "%s cannot be destroyed; trim it instead",
                    p->is_default ? "a default pool" : "the pool of imported blocks");
    }
    int mode = 0;
    const drv_result result = driver_relax_capture(&mode);
    if (result == DRV_DEINITIALIZED) {
        return CAIRN_OK; /* the memory went with the driver */
    }
    TRY(driver_status(result, RELAXING));
    const size_t live = ledger_read(&p->ledger).live;
    pool_state open = POOL_OPEN;
    if (live == 0 && atomic_compare_exchange_strong(&p->state, &open, POOL_CLOSED)) {
        /* Whatever cannot be released now is released by a later trim. */
        registry_trim(p);
    }
    driver_restore_capture(mode);
    if (live > 0) {
        return FAIL(CAIRN_BUSY, "the pool still has %s in live blocks. Free them first",
                    SIZE_TEXT(live));
    }
    return CAIRN_OK;
}

/* With the pool locked. */
static cairn_status allow_peer(pool *p, int device) {
    if (p->home) {
        TRY(enable_plain_peer(p->home, device));
    }
    for (segment *seg = p->is_plain ? NULL : p->segments; seg; seg = seg->next) {
        TRY(driver_status(segment_allow(&p->store, seg, device), "granting peer access"));
    }
    p->store.peers |= (uint64_t)1 << device;
    return CAIRN_OK;
}

cairn_status cairn_pool_allow_peer(cairn_pool p, int device) {
    TRY(registry_check(__func__, p));
    TRY(context_resolve_device(&device));
    if (device == p->store.device || store_is_shared(&p->store)) {
        return CAIRN_OK;
    }
    int can = 0;
    TRY(driver_status(driver.device_can_access(&can, device, p->store.device),
                      "examining a device"));
    if (!can) {
        return FAIL(CAIRN_UNSUPPORTED,
                    "device %d has no peer access to device %d. Copy between them instead", device,
                    p->store.device);
    }
    int mode = 0;
    TRY(driver_status(driver_relax_capture(&mode), RELAXING));
    pool_lock(p);
    const cairn_status status = allow_peer(p, device);
    pool_unlock(p);
    driver_restore_capture(mode);
    return status;
}
