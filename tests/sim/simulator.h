/* What the tests of the simulator alone have in common. */
#ifndef CAIRN_TESTS_SIM_SIMULATOR_H
#define CAIRN_TESTS_SIM_SIMULATOR_H

#include "harness.h"
#include "sim/control.h"

#include <stdlib.h>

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

#endif
