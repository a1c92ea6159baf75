/* Counts and fails the host allocations of a program that links the library statically, with the
 * allocation functions wrapped. The driver is a shared object, so its own are not seen. */
#ifndef CAIRN_TESTS_HOST_MEMORY_H
#define CAIRN_TESTS_HOST_MEMORY_H

#include <stdbool.h>
#include <stdint.h>

typedef struct host_memory_counts {
    uint64_t calls;  /* allocations tried so far */
    uint64_t faults; /* those that were made to fail */
    int64_t bytes;   /* allocated and not yet freed */
} host_memory_counts;

host_memory_counts host_memory(void);

/* Fails the allocation after `skip` more, or with `lasting` all from there on. */
void fail_host_memory(uint64_t skip, bool lasting);
void stop_failing_host_memory(void);

#endif
