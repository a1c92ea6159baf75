/* Host memory for the simulator's own records, and a growing list of pointers. */
#ifndef CAIRN_SIM_LIST_H
#define CAIRN_SIM_LIST_H

#include <stdbool.h>
#include <stddef.h>

/* Ends the process if the host gave no memory: no driver error could describe that. */
__attribute__((returns_nonnull)) void *or_abort(void *memory);

/* Zeroed, and never NULL. */
void *record_alloc(size_t size);

typedef struct list {
    void **items;
    size_t count;
    size_t capacity;
} list;

void list_add(list *items, void *item);
bool list_has(const list *items, const void *item);

/* Adds those of `more` that are not there yet. */
void list_merge(list *items, const list *more);

/* The last item takes its place. Returns whether it was there. */
bool list_remove(list *items, const void *item);

/* In constant time. Returns the item that was last, whose place is now `index`. */
void *list_remove_at(list *items, size_t index);

/* NULL if the list is empty. */
void *list_last(const list *items);

/* Leaves an empty list that holds no memory. */
void list_clear(list *items);

#endif
