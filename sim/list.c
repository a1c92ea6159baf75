#include "list.h"

#include <stdio.h>
#include <stdlib.h>

void *or_abort(void *memory) {
    if (!memory) {
        fputs("cairn simulator: out of host memory\n", stderr);
        abort();
    }
    return memory;
}

void *record_alloc(size_t size) {
    return or_abort(calloc(1, size ? size : 1));
}

void list_add(list *items, void *item) {
    if (items->count == items->capacity) {
        items->capacity = items->capacity ? 2 * items->capacity : 4;
        items->items =
            (void **)or_abort(realloc((void *)items->items, items->capacity * sizeof(void *)));
    }
    items->items[items->count++] = item;
}

/* Searches from the end, where the items in most use are. */
static void **position(const list *items, const void *item) {
    for (size_t i = items->count; i-- > 0;) {
        if (items->items[i] == item) {
            return &items->items[i];
        }
    }
    return NULL;
}

bool list_has(const list *items, const void *item) {
    return position(items, item) != NULL;
}

void list_merge(list *items, const list *more) {
    for (size_t i = 0; i < more->count; i++) {
        if (!list_has(items, more->items[i])) {
            list_add(items, more->items[i]);
        }
    }
}

bool list_remove(list *items, const void *item) {
    void **place = position(items, item);
    if (place) {
        *place = items->items[--items->count];
    }
    return place != NULL;
}

void *list_remove_at(list *items, size_t index) {
    return items->items[index] = items->items[--items->count];
}

void *list_last(const list *items) {
    return items->count ? items->items[items->count - 1] : NULL;
}

void list_clear(list *items) {
    free((void *)items->items);
    *items = (list){0};
}
