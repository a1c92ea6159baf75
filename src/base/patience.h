/* Waiting for something that usually comes within microseconds, and that cannot wake us. */
#ifndef CAIRN_BASE_PATIENCE_H
#define CAIRN_BASE_PATIENCE_H

#include "base/clock.h"
#include "base/spinlock.h"

#include <sched.h>

/* All zeros has not waited yet. */
typedef struct patience {
    uint64_t since;
} patience;

/* One step of the wait. Returns the microseconds that it had lasted. */
static inline uint64_t patience_wait(patience *p) {
    enum { SPINNING = 10, YIELDING = 2000 };
    const uint64_t now = clock_microseconds();
    p->since = p->since ? p->since : now;
    if (now - p->since < SPINNING) {
        spin_relax();
    } else if (now - p->since < YIELDING) {
        sched_yield();
    } else {
        clock_nap();
    }
    return now - p->since;
}

#endif
