/* What the driver remembers for each thread. */
#ifndef CAIRN_SIM_THREAD_H
#define CAIRN_SIM_THREAD_H

#include "list.h"

typedef struct thread_state {
    list contexts; /* a stack; the last is current */
    list streams;  /* its per-thread stream in each context where it has used one */
    int capture_mode;
    bool is_worker;          /* runs host functions, which may not call the driver */
    bool zero_is_per_thread; /* inside a _ptds or _ptsz function */
} thread_state;

extern _Thread_local thread_state this_thread;

/* Adds to one of this thread's lists, and sees to it that they are emptied when it exits. */
void thread_remember(list *own, void *item);

#endif
