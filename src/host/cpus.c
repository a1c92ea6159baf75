#include "host/cpus.h"

#include "base/size.h"
#include "host/machine.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static cpu_set_t allowed;
static unsigned count;

/* The caller may be bound to one CPU of the process's. */
static void find_allowed(void) {
    cpu_set_t callers = {0};
    sched_getaffinity(0, sizeof callers, &callers);
    sched_getaffinity(getpid(), sizeof allowed, &allowed);
    CPU_OR(&allowed, &allowed, &callers);
    count = (unsigned)size_max(size_min((size_t)CPU_COUNT(&allowed), machine_read("").cpus), 1);
}

unsigned cpus_count(void) {
    pthread_once(&once, find_allowed);
    return count;
}

static cpu_set_t allowed_on(int node) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static cpu_set_t sets[MAX_NODES];
    static bool is_known[MAX_NODES];
    pthread_mutex_lock(&lock);
    for (size_t cpu = 0; cpu < CPU_SETSIZE && !is_known[node]; cpu++) {
        char path[64];
        if (CPU_ISSET(cpu, &allowed) &&
            snprintf(path, sizeof path, "/sys/devices/system/node/node%d/cpu%zu", node, cpu) > 0 &&
            access(path, F_OK) == 0) {
            CPU_SET(cpu, &sets[node]);
        }
    }
    is_known[node] = true;
    pthread_mutex_unlock(&lock);
    return sets[node];
}

void cpus_move_to(int node, unsigned least) {
    pthread_once(&once, find_allowed);
    const cpu_set_t near = node >= 0 && node < MAX_NODES ? allowed_on(node) : allowed;
    sched_setaffinity(0, sizeof near, (unsigned)CPU_COUNT(&near) >= least ? &near : &allowed);
}
