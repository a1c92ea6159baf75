/* Objects behind handles. A handle is a number, not an address, and an object's memory is never
 * freed, so that any value at all can be checked, and without the lock. */
#ifndef CAIRN_SIM_TABLE_H
#define CAIRN_SIM_TABLE_H

#include "call.h"

enum { TABLE_PAGES = 1 << 14 };

typedef enum table_kind {
    TABLE_CONTEXT = 1,
    TABLE_STREAM, /* the only kind whose handles are used again */
    TABLE_EVENT,
    TABLE_GRAPH,
    TABLE_EXECUTABLE,
    TABLE_USER_OBJECT,
    TABLE_PHYSICAL
} table_kind;

/* The first member of every object. */
typedef struct slot {
    _Atomic uintptr_t handle; /* 0 while the slot is free */
    uintptr_t next_handle;
    struct slot *next_free;
} slot;

typedef struct table {
    table_kind kind;
    size_t object_size;
    size_t used; /* slots below this have held an object */
    slot *free;
    char *_Atomic pages[TABLE_PAGES];
} table;

/* A zeroed object with a handle, or NULL if the table is full. */
void *table_add(table *objects);
void table_remove(table *objects, void *object);

/* NULL unless the handle is live. */
void *table_find(table *objects, uintptr_t handle);

/* For walking a table, with `index` below `used`. NULL for a free slot. */
void *table_at(table *objects, size_t index);

static inline void *handle_of(const void *object) {
    return (void *)RELAXED_LOAD(((const slot *)object)->handle);
}

#endif
