/* Contexts. Their records are never given up, so a pointer to one stays valid. */
#ifndef CAIRN_SIM_CONTEXT_H
#define CAIRN_SIM_CONTEXT_H

#include "table.h"
#include "work.h"

typedef struct sim_context {
    slot slot;
    int device;
    bool primary;
    struct sim_stream *legacy;
    _Atomic drv_id id;                  /* 0 once it is destroyed or reset */
    _Atomic unsigned blocking_captures; /* blocking streams that are capturing */

    unsigned flags;
    unsigned retains;
    drv_result error; /* an illegal address, which lasts until the context ends */
    list frontier;    /* the last work of each busy stream, destroyed ones too */
    list allocations; /* all of its memory, registrations too */
    list peers;       /* contexts whose plain memory this one reaches */
} sim_context;

/* NULL stands for the current context. Needs no lock. */
drv_result context_find(drv_context handle, sim_context **found);

/* Also fails after an illegal address. */
drv_result context_find_healthy(drv_context handle, sim_context **found);

/* A started marker that follows all work queued so far, or only that of the blocking streams.
 * The caller releases it. */
sim_work *context_fence(sim_context *context, bool blocking_only);

/* Waits for such a marker, as work_wait does. */
void context_wait(sim_context *context, bool blocking_only);

#endif
