#include "preload/gate.h"

#include "base/clock.h"

#include <pthread.h>
#include <stdatomic.h>

/* Each side writes its own count and then reads the other's, so one of them sees the other. */
static atomic_uint closures[CLOSURE_COUNT];
static atomic_uint inside;
static atomic_bool is_exiting;

/* Those who were inside are not in the child. */
static void empty_in_child(void) {
    inside = 0;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, empty_in_child);
}

void gate_stop_waiting(void) {
    is_exiting = true;
}

void gate_close(closure why) {
    closures[why]++;
    while (inside > 0 && !is_exiting) {
        clock_nap();
    }
}

void gate_open(closure why) {
    unsigned count = closures[why];
    while (count > 0 && !atomic_compare_exchange_weak(&closures[why], &count, count - 1)) {
    }
}

bool gate_is_closed(closure why) {
    return closures[why] > 0;
}

static bool try_enter(bool minds_captures) {
    inside++;
    if (gate_is_closed(CLOSED_FOR_ENDING) ||
        (minds_captures && gate_is_closed(CLOSED_FOR_CAPTURE))) {
        gate_leave();
        return false;
    }
    return true;
}

bool gate_try_enter(void) {
    return try_enter(true);
}

void gate_enter_despite_captures(void) {
    while (!try_enter(false)) {
        clock_nap();
    }
}

void gate_leave(void) {
    inside--;
}
