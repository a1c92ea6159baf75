/* Runs a trace on a pool of its own. Failures are reported on standard error. */
#ifndef CAIRN_CLI_REPLAY_H
#define CAIRN_CLI_REPLAY_H

#include "command.h"
#include "trace.h"

typedef struct replay_result {
    uint64_t peak_held_bytes;
    double ns_per_operation;
    bool simulated;
} replay_result;

/* A limit of 0 is none. */
exit_status replay(const trace *t, size_t limit, replay_result *result);

#endif
