/* How pools make room for memory that grows under a running kernel, and so cannot wait for one. */
#ifndef CAIRN_POOL_YIELD_H
#define CAIRN_POOL_YIELD_H

#include <stdbool.h>

/* Between these two, no stream keeps more than 32 MiB of freed memory that no event covers. */
void pools_begin_yielding(int device);
void pools_end_yielding(void);

/* Releases the idle memory of the device's pools, without waiting. True if more will be idle once
 * queued work has run. */
bool pools_yield(int device);

/* The same for a caller that may wait. */
void pools_yield_all(int device);

#endif
