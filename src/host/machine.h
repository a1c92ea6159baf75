/* What the machine, and the cgroups that the process is in, allow it. */
#ifndef CAIRN_HOST_MACHINE_H
#define CAIRN_HOST_MACHINE_H

#include <stddef.h>

/* Each is SIZE_MAX where nothing says. */
typedef struct machine {
    size_t total_bytes;
    size_t available_bytes; /* free, or in caches that can be dropped */
    size_t cpus;            /* by quota, rounded up */
} machine;

/* Reads /proc and /sys under `root`, which is "" except in tests. */
machine machine_read(const char *root);

#endif
