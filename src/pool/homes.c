#include "pool/homes.h"

#include "base/error.h"
#include "base/forever.h"

typedef struct entry {
    _Atomic(context *) home; /* NULL while the entry is spare */
    struct entry *next;      /* constant */
} entry;

static spinlock adding;
static _Atomic(entry *) entries;

static entry *find(const context *home) {
    entry *e = entries;
    while (e && e->home != home) {
        e = e->next;
    }
    return e;
}

cairn_status homes_add(context *ctx) {
    spin_lock(&adding);
    entry *e = find(ctx);
    e = e ? e : find(NULL);
    if (!e) {
        e = forever_alloc(sizeof *e);
        if (e) {
            e->next = entries;
            entries = e;
        }
    }
    if (e) {
        e->home = ctx;
    }
    spin_unlock(&adding);
    return e ? CAIRN_OK : FAIL_HOST_MEMORY();
}

void homes_bury_lost(bool (*bury)(const context *home)) {
    for (entry *e = entries; e; e = e->next) {
        context *home = e->home;
        if (home && context_probe(home) == DRV_CONTEXT_DESTROYED && bury(home)) {
            atomic_compare_exchange_strong(&e->home, &home, NULL);
        }
    }
}
