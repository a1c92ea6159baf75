#include "range/block.h"

#include "base/forever.h"
#include "base/spinlock.h"

enum { SLAB_RECORDS = 256, BATCH = 32 };

static spinlock lock;
static spares shared;

static bool add_slab(void) {
    block *slab = forever_alloc(SLAB_RECORDS * sizeof *slab);
    for (size_t i = 0; slab && i < SLAB_RECORDS; i++) {
        spares_put(&shared, &slab[i]);
    }
    return slab != NULL;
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
