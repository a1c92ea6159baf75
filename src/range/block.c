#include "range/block.h"

#include "base/spinlock.h"

#include <stdlib.h>
#include <string.h>

enum { SLAB_RECORDS = 1023, BATCH = 32 };

typedef struct slab {
    struct slab *next;
    block records[SLAB_RECORDS];
} slab;

static spinlock lock;
static slab *slabs;
static spares shared;

static bool add_slab(void) {
    slab *added = aligned_alloc(_Alignof(slab), sizeof *added);
    if (!added) {
        return false;
    }
    memset(added, 0, sizeof *added);
    added->next = slabs;
    slabs = added;
    for (size_t i = SLAB_RECORDS; i > 0; i--) {
        spares_put(&shared, &added->records[i - 1]);
    }
    return true;
}

bool spares_reserve(spares *s, size_t count) {
    if (s->count >= count) {
        return true;
    }
    spin_lock(&lock);
    while (s->count < count + BATCH && (shared.count > 0 || add_slab())) {
        spares_put(s, spares_take(&shared));
    }
    spin_unlock(&lock);
    return s->count >= count;
}

void spares_trim(spares *s, size_t keep) {
    if (s->count <= keep) {
        return;
    }
    spin_lock(&lock);
    while (s->count > keep) {
        spares_put(&shared, spares_take(s));
    }
    spin_unlock(&lock);
}

block *block_make_segment(uintptr_t address, size_t size, unsigned zone, spares *s) {
    block *b = spares_take(s);
    STORE_RELAXED(b->address, address);
    STORE_RELAXED(b->prev, NULL);
    b->size = size;
    b->next = NULL;
    b->zone = (uint8_t)zone;
    return b;
}
