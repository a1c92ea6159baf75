/* Threads that help callers with work on host memory. They start on first use, sleep when idle, and
 * never call the driver. A caller always works too, so a job ends even if no helper comes. */
#ifndef CAIRN_HOST_TEAM_H
#define CAIRN_HOST_TEAM_H

#include "base/compiler.h"
#include "base/settings.h"
#include "host/cpus.h"

#include <stddef.h>

enum { TEAM_LARGEST = MOST_COPY_THREADS };

/* How many threads may work on one job, the caller included: 1 to TEAM_LARGEST. */
unsigned team_size(void);

/* Calls `work` once for each piece, on up to team_size() threads, and returns when all are done.
 * Pieces begin in order, but one may not wait for a later one. */
void team_run(size_t pieces, int node, void (*work)(void *user, size_t piece), void *user);

typedef struct team_job {
    /* Runs on each helper that comes, and returns once it finds nothing to do. */
    void (*help)(struct team_job *job);
    int node; /* where helpers had best run, or ANY_NODE */

    /* The team's own; zeros at first. */
    atomic_uint engaged; /* helpers that are invited or at work */
    unsigned invited;
    struct team_job *next;
} team_job;

/* Asks for helpers until `count` are engaged. Cheap when they already are. */
void team_invite(team_job *job, unsigned count);

/* On return no helper is in the job, and all that they wrote can be read. */
void team_dismiss(team_job *job);

#endif
