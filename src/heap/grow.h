/* Mapping a heap's memory, for the user and for running kernels. */
#ifndef CAIRN_HEAP_GROW_H
#define CAIRN_HEAP_GROW_H

#include "heap/heap.h"

/* What a heap that can grow to `most_groups` holds when it has `groups`. */
size_t heap_size(size_t granule, cairn_u32 most_groups, cairn_u32 groups);

/* The most groups that fit in `size`. With `most_groups` 0, in a heap that goes no further. */
cairn_u32 heap_groups_within(size_t granule, cairn_u32 most_groups, size_t size);

/* These need the heap locked, or not yet served. */

/* Maps `groups`, waiting for pools to give memory back if need be. Kernels do not see them yet. */
cairn_status heap_map(heap *h, cairn_u32 groups);

/* Tells kernels how many groups are mapped, and that their last request has been dealt with. */
void heap_answer(heap *h);

bool heap_poll(service_client *client);

#endif
