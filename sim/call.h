/* What every driver call does on entry, and the one lock over the simulator's state.
 *
 * The calls that programs make most often take no lock and use relaxed atomics only. They order
 * nothing between threads, so they hide none of the caller's races from ThreadSanitizer. */
#ifndef CAIRN_SIM_CALL_H
#define CAIRN_SIM_CALL_H

#include "exports.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define RELAXED_LOAD(object) atomic_load_explicit(&(object), memory_order_relaxed)
#define RELAXED_STORE(object, value) atomic_store_explicit(&(object), value, memory_order_relaxed)
#define RELAXED_ADD(object, value) atomic_fetch_add_explicit(&(object), value, memory_order_relaxed)
#define RELAXED_SUB(object, value) atomic_fetch_sub_explicit(&(object), value, memory_order_relaxed)

#define DECLARE_CALL(name, exported, version, parameters) CALL_##exported,
typedef enum call { DRV_ALL_FUNCTIONS(DECLARE_CALL) CALL_COUNT } call;

const char *call_name(call which);

/* The driver version that introduced it, or 0 if every version worth simulating has it. */
int call_first_version(call which);

/* Counts the call, and says whether it may go on. */
drv_result call_admit(call which);

/* Lets calls that need an initialised driver through, in this process but in no child of it. */
void calls_open(int driver_version);

bool in_forked_child(void);

extern pthread_mutex_t sim_lock;

static inline void unlock_at_return(pthread_mutex_t *const *lock) {
    pthread_mutex_unlock(*lock);
}

/* Returns from the calling function unless the result is success. */
#define TRY(expression)                                                                            \
    do {                                                                                           \
        const drv_result tried = (expression);                                                     \
        if (tried != DRV_SUCCESS) {                                                                \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

#define REQUIRE(condition) TRY((condition) ? DRV_SUCCESS : DRV_INVALID_VALUE)

#define ENTER_UNLOCKED(exported) TRY(call_admit(CALL_##exported))

/* Holds the lock until the calling function returns. */
#define ENTER(exported)                                                                            \
    ENTER_UNLOCKED(exported);                                                                      \
    pthread_mutex_lock(&sim_lock);                                                                 \
    __attribute__((cleanup(unlock_at_return), unused)) pthread_mutex_t *const held = &sim_lock

void count_violation(void);

/* The result of a use that a real driver leaves undefined. */
static inline drv_result violation(drv_result result) {
    count_violation();
    return result;
}

/* For streams, contexts, captures and buffers; never 0, and never repeated. */
drv_id new_id(void);

typedef struct live_counts {
    _Atomic uint64_t streams;
    _Atomic uint64_t events;
    _Atomic uint64_t reservations;
    _Atomic uint64_t mappings;
    _Atomic uint64_t physical_handles;
    _Atomic uint64_t plain_allocations;
    _Atomic uint64_t registrations;
    _Atomic uint64_t pinned_bytes;
    _Atomic uint64_t managed_bytes;
} live_counts;

extern live_counts live;

#endif
