/* Eight threads allocate and fill blocks on sixteen streams that lag at random, and trade them.
 * Whoever receives a block copies all of it to the host on any stream, and frees it at once. */
#ifndef CAIRN_TESTS_SEEDED_RUN_H
#define CAIRN_TESTS_SEEDED_RUN_H

#include "pools.h"

typedef struct run_result {
    size_t checked_blocks;
    size_t corrupt_blocks;
    size_t refusals;
} run_result;

/* Leaves no block live and no work pending. */
run_result seeded_run(cairn_pool pool, uint64_t seed);

#endif
