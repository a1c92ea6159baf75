/* The drop-in's cache, seen from inside, on the simulated driver. */
#ifndef CAIRN_TESTS_RUN_CACHE_FIXTURE_H
#define CAIRN_TESTS_RUN_CACHE_FIXTURE_H

#include "harness.h"
#include "preload/stock.h"
#include "sim/control.h"

#define DEVICE (4 * GIB)

drv_context start(void);
cairn_sim_counts counts(void);
void check_all(void);
void leave_idle(size_t size, size_t count);

/* Whether the driver is asked in a loop that has had time to settle. */
bool is_caching(void);

#endif
