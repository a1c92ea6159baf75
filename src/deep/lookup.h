/* A hash table in scratch memory, from non-zero keys to pointers. Readers need no lock; writers
 * bring one. A reader that races with a writer may miss its entry, and must then ask under it. */
#ifndef CAIRN_DEEP_LOOKUP_H
#define CAIRN_DEEP_LOOKUP_H

#include "base/compiler.h"
#include "deep/scratch.h"

typedef struct lookup_entry {
    _Atomic uint64_t key;
    void *value;
} lookup_entry;

typedef struct lookup_table {
    unsigned shift; /* it has 2^(64 - shift) entries, at most half of them in use */
    size_t count;
    lookup_entry entries[];
} lookup_table;

/* All zeros is empty. */
typedef struct lookup {
    _Atomic(lookup_table *) table;
} lookup;

ALWAYS_INLINE size_t lookup_home(const lookup_table *t, uint64_t key) {
    return (key * 0x9e3779b97f4a7c15U) >> t->shift;
}

/* A loop may hold on to a table, at the price of missing newer entries. */
ALWAYS_INLINE void *lookup_in(const lookup_table *t, uint64_t key) {
    size_t i = lookup_home(t, key);
    for (uint64_t found = 0; UNLIKELY((found = LOAD_ACQUIRE(t->entries[i].key)) != key);) {
        if (found == 0) {
            return NULL;
        }
        i = (i + 1) & (UINT64_MAX >> t->shift);
    }
    return t->entries[i].value;
}

ALWAYS_INLINE void *lookup_find(const lookup *l, uint64_t key) {
    const lookup_table *t = LOAD_ACQUIRE(l->table);
    return LIKELY(t) ? lookup_in(t, key) : NULL;
}

/* The key is new. False if there is no memory. */
bool lookup_add(lookup *l, scratch *memory, uint64_t key, void *value);

#endif
