/* What happens before an allocation is reported out of memory. */
#ifndef CAIRN_POOL_SHORTAGE_H
#define CAIRN_POOL_SHORTAGE_H

#include "pool/pool.h"

/* Serves a request, reclaiming from every stream and pool of the device if it has to. Call it with
 * no lock held. CAIRN_OUT_OF_MEMORY comes with no message. */
cairn_status shortage_allocate(pool *p, const stream_call *call, const request *r, void **ptr);

typedef struct shortage {
    int fruitless_calls;
    size_t best_room;
    uint64_t graphs_gone; /* capture_count_gone, before the last try */
    int graph_waits;
} shortage;

/* Asks the user's handler and then awaits destroyed graphs, outside any stream_call. True if the
 * request should be tried again. `state` starts as zeros. */
bool shortage_may_end(shortage *state, pool *p, const request *r);

/* Between these two the thread does not call the handler, which could want a lock that it holds. */
void shortage_mute_handler(void);
void shortage_unmute_handler(void);

/* Counts the failure, and gives CAIRN_OUT_OF_MEMORY with a message. */
cairn_status shortage_report(pool *p, const request *r);

#endif
