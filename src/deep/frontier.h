/* The work that a walk has yet to do, and how its threads pass it around. */
#ifndef CAIRN_DEEP_FRONTIER_H
#define CAIRN_DEEP_FRONTIER_H

#include "base/spinlock.h"
#include "deep/scratch.h"

/* Values of a step's target. */
typedef struct task {
    uintptr_t address;
    uint32_t count; /* or CLAIMED */
    uint32_t step;
} task;

/* One value, which is marked already and nobody else will scan. */
enum { CLAIMED = 0 };

enum { BUNDLE_TASKS = 255 };

typedef struct bundle {
    struct bundle *next;
    size_t count;
    task tasks[BUNDLE_TASKS];
} bundle;

/* All zeros is empty. */
typedef struct pile {
    spinlock lock;
    _Atomic(bundle *) top;
} pile;

void pile_put(pile *p, bundle *b);

/* NULL if it is empty. */
bundle *pile_take(pile *p);

typedef struct frontier {
    scratch *memory;
    pile spare;
    _Alignas(CACHE_LINE) pile ready;
    _Alignas(CACHE_LINE) atomic_size_t unfinished; /* ready bundles, and threads that have work */
} frontier;

/* An empty one; NULL if there is no memory. */
bundle *frontier_new_bundle(frontier *f);

void frontier_offer(frontier *f, bundle *b);

/* Waits for a ready bundle, at most `microseconds`. NULL after that, or once all work is done. The
 * taker owes a call to frontier_finish, when it has done the tasks and all that it has kept. */
bundle *frontier_await(frontier *f, uint64_t microseconds);
void frontier_finish(frontier *f);

/* Adds to `*filling`, which may be NULL, and moves it to `p` when it is full. False if there is no
 * memory. */
bool frontier_set_aside(frontier *f, pile *p, bundle **filling, task t);

#endif
