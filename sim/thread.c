#include "thread.h"

#include "stream.h"

#include <stdlib.h>

_Thread_local thread_state this_thread;

static pthread_key_t exit_key;

static void forget_thread(void *state) {
    thread_state *thread = state;
    if (in_forked_child()) {
        return; /* the lock may be held by a thread that the child does not have */
    }
    pthread_mutex_lock(&sim_lock);
    for (size_t i = 0; i < thread->streams.count; i++) {
        stream_abandon(thread->streams.items[i]);
        free(thread->streams.items[i]);
    }
    pthread_mutex_unlock(&sim_lock);
    list_clear(&thread->streams);
    list_clear(&thread->contexts);
}

static void create_exit_key(void) {
    pthread_key_create(&exit_key, forget_thread);
}

void thread_remember(list *own, void *item) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (own->capacity == 0) {
        pthread_once(&once, create_exit_key);
        pthread_setspecific(exit_key, &this_thread);
    }
    list_add(own, item);
}
