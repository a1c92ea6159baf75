/* The common calls of pinned and managed pools: an idle block is there, and the stream of a free
 * has nothing queued. Each returns false, having done nothing, to have the general path taken. */
#ifndef CAIRN_POOL_SHARED_H
#define CAIRN_POOL_SHARED_H

#include "pool/pool.h"

/* `p` is any handle, or NULL for the default pool of `kind`. */
bool shared_try_allocate(pool *p, cairn_kind kind, const request *r, void **ptr);

/* `stream` is ordered. */
bool shared_try_free(uintptr_t address, drv_stream stream);

#endif
