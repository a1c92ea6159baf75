#include "base/spinlock.h"

#include "base/clock.h"

#include <sched.h>

enum { SPINNING_ROUNDS = 8, YIELDING_ROUNDS = 64 };

void spin_wait(spinlock *lock) {
    for (unsigned round = 0; LOAD_RELAXED(lock->taken) || !spin_try_lock(lock); round++) {
        if (round < SPINNING_ROUNDS) {
            /* Looking less and less often leaves the cache line with the holder. */
            for (unsigned i = 0; i < 1U << round; i++) {
                spin_relax();
            }
        } else if (round < YIELDING_ROUNDS) {
            sched_yield();
        } else {
            clock_nap();
        }
    }
}
