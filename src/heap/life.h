/* Finding a heap from its handle, and making it ready for the host. */
#ifndef CAIRN_HEAP_LIFE_H
#define CAIRN_HEAP_LIFE_H

#include "heap/heap.h"

/* Waits for the heap's context, and runs `action` with the context current and the heap locked. */
cairn_status heap_visit(const char *function, cairn_heap handle,
                        cairn_status (*action)(heap *h, void *user), void *user);

#endif
