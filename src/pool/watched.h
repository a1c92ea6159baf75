/* The seam between the public calls and the pools. While watch_may_be_on, each call goes to its
 * watched form, which records and checks it around the bare one. */
#ifndef CAIRN_POOL_WATCHED_H
#define CAIRN_POOL_WATCHED_H

#include "pool/pool.h"
#include "trace/watch.h"

/* The arguments of any allocation call, not yet checked. */
typedef struct order {
    const char *function;
    pool *pool;      /* NULL for a default pool, */
    cairn_kind kind; /* which is of this kind */
    size_t size;
    size_t alignment;
    cairn_stream stream;
    const void *return_address; /* of the public call */
    size_t room;                /* as in a request */
} order;

cairn_status watched_allocate(const order *o, void **ptr);
cairn_status watched_free(void *ptr, cairn_stream stream);

cairn_status bare_allocate(const order *o, void **ptr);
cairn_status bare_free(void *ptr, cairn_stream stream);

#endif
