/* What the tests of the simulator alone have in common. */
#ifndef CAIRN_TESTS_SIM_SIMULATOR_H
#define CAIRN_TESTS_SIM_SIMULATOR_H

#include "harness.h"
#include "sim/control.h"

#include <stdlib.h>
#include <sys/mman.h>

static inline void load_simulator(void) {
    setenv("CAIRN_DRIVER", "sim", 1);
    load_driver();
}

static inline drv_context start_simulator(void) {
    load_simulator();
    return start_device(0);
}

static inline cairn_sim_counts counts(void) {
    cairn_sim_counts now;
    cairn_sim_get_counts(&now);
    return now;
}

/* A host function. */
static inline void pause_briefly(__attribute__((unused)) void *nothing) {
    settle();
}

/* Of one granule. */
static inline size_t resident_pages(drv_address base) {
    unsigned char resident[GRANULE / (4 * KIB)] = {0};
    CHECK_EQ(mincore((void *)(uintptr_t)base, GRANULE, resident), 0);
    size_t count = 0;
    for (size_t i = 0; i < sizeof resident; i++) {
        count += resident[i] & 1U;
    }
    return count;
}

#endif
