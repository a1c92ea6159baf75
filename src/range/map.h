/* Spans of addresses in order, for those that are too few or too odd for the table. It is a treap
 * in the spans themselves, so no change can fail. The owner brings the lock. */
#ifndef CAIRN_RANGE_MAP_H
#define CAIRN_RANGE_MAP_H

#include <stdint.h>

typedef struct span {
    uintptr_t start;
    uintptr_t end;
    struct span *below;
    struct span *above;
} span;

/* All zeros is empty. */
typedef struct span_map {
    span *root;
} span_map;

void map_insert(span_map *map, span *s);
void map_remove(span_map *map, const span *s);

/* A span with just these bounds, or NULL. */
span *map_find(const span_map *map, uintptr_t start, uintptr_t end);

/* The first in the order of starts, and then ends, that comes after these bounds; or NULL. */
span *map_after(const span_map *map, uintptr_t start, uintptr_t end);

/* In a map whose spans do not overlap: the lowest that has a byte in the range, or NULL. */
span *map_first_in(const span_map *map, uintptr_t start, uintptr_t end);

/* NULL, or the invariant that is broken. */
const char *map_check(const span_map *map);

#endif
