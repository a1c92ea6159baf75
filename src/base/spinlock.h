/* A lock for the common paths: one atomic exchange to take, where a mutex needs another to leave.
 * All zeros is unlocked. A waiter spins, then yields, then sleeps. */
#ifndef CAIRN_BASE_SPINLOCK_H
#define CAIRN_BASE_SPINLOCK_H

#include "base/compiler.h"

#include <stdbool.h>

typedef struct spinlock {
    atomic_bool taken;
} spinlock;

/* One turn of a spinning wait. */
ALWAYS_INLINE void spin_relax(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

void spin_wait(spinlock *lock);

ALWAYS_INLINE bool spin_try_lock(spinlock *lock) {
    return !atomic_exchange_explicit(&lock->taken, true, memory_order_acquire);
}

ALWAYS_INLINE void spin_lock(spinlock *lock) {
    if (UNLIKELY(!spin_try_lock(lock))) {
        spin_wait(lock);
    }
}

ALWAYS_INLINE void spin_unlock(spinlock *lock) {
    STORE_RELEASE(lock->taken, false);
}

#endif
