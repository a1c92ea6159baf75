/* Runs a scenario again and again, each time in a fresh process, with the next driver call or host
 * allocation of the library made to fail, until a run meets no fault. The scenario's own driver
 * calls never fail. */
#ifndef CAIRN_TESTS_FAULT_SWEEP_H
#define CAIRN_TESTS_FAULT_SWEEP_H

#include "pools.h"

void begin_attempt(void);
bool end_attempt(const char *file, int line, cairn_status status, cairn_status expected);

/* Makes one call under the faults. It must give `expected`, or a status that suits a fault which
 * has struck. True if it gave `expected`. */
#define ATTEMPT_FOR(expected, call)                                                                \
    (begin_attempt(), end_attempt(__FILE__, __LINE__, call, expected))
#define ATTEMPT(call) ATTEMPT_FOR(CAIRN_OK, call)

/* The sweep keeps track of what these make. After the scenario it checks that every pool still
 * works, frees what is left, and checks that nothing leaked. They give NULL, and take it, on
 * failure. */
cairn_pool try_create(cairn_pool_options options);
void try_destroy(cairn_pool pool);
void *try_alloc(cairn_pool pool, size_t size, cairn_stream stream);
void try_free(void *ptr, cairn_stream stream);

/* Sweeps driver calls and host allocations, each with single and with lasting faults. */
void sweep(void (*scenario)(void));

/* Defines the test faults_while_SCENARIO. */
#define SWEEP(scenario)                                                                            \
    static void faults_while_##scenario(void) {                                                    \
        sweep(scenario);                                                                           \
    }

#endif
