/* Transfers within host memory. */
#ifndef CAIRN_COPY_BY_CPU_H
#define CAIRN_COPY_BY_CPU_H

#include "copy/transfer.h"

/* Narrower rows have too few whole cache lines. */
static inline bool cpu_can_bypass_cache(const transfer *t) {
    return t->row_bytes >= 1024;
}

/* On the calling thread. `bypass_cache` suits bytes that this core will not want soon. */
void cpu_move(const transfer *t, bool bypass_cache);

/* With the team, if it is large. */
void cpu_move_together(const transfer *t);

#endif
