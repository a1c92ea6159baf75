/* How pools make room for memory that grows under a running kernel, and so cannot wait for one. */
#ifndef CAIRN_POOL_YIELD_H
#define CAIRN_POOL_YIELD_H

#include "vm/store.h"

/* Between these two, no stream keeps more than 32 MiB of freed memory that no event covers. */
void pools_begin_yielding(int device);
void pools_end_yielding(void);

/* Releases the idle memory of the device's pools, without waiting. True if more will be idle once
 * queued work has run. */
bool pools_yield(int device);

/* The same for a caller that may wait. */
void pools_yield_all(int device);

/* For a request that is about to fail. The driver tells late of a destroyed graph, so this waits
 * briefly if graphs keep memory of the budget of `s`. True once capture_count_gone has passed
 * `graphs_gone`. */
bool pools_await_graphs(const store *s, uint64_t graphs_gone);

/* Set by a layer above that has memory waiting for queued work, which then yields as a pool's does,
 * and to pools too. It needs the capture mode relaxed, and returns as pools_yield. */
extern __attribute__((visibility("hidden"))) bool (*_Atomic pools_yield_hook)(int device,
                                                                              bool may_wait);

/* Asks that layer, if there is one. */
bool pools_ask_above(int device, bool may_wait);

#endif
