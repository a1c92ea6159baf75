/* What tests can ask of the simulated driver. Only the simulator exports these. */
#ifndef CAIRN_SIM_CONTROL_H
#define CAIRN_SIM_CONTROL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct cairn_sim_counts {
    uint64_t calls;      /* driver calls so far */
    uint64_t faults;     /* calls that were made to fail */
    uint64_t violations; /* uses that a real driver leaves undefined, such as a dead handle */
    uint64_t streams;    /* this and the rest: how many exist now */
    uint64_t events;
    uint64_t reservations;
    uint64_t mappings;
    uint64_t physical_handles;
    uint64_t plain_allocations;
    uint64_t registrations;
    uint64_t pinned_bytes; /* registered and allocated; this and the next as they were asked for */
    uint64_t managed_bytes;
} cairn_sim_counts;

/* Makes a later call return `result` and do nothing else: the one after `skip` more calls, or
 * with `lasting` all from there on. With a `name`, only calls of that exported name count and
 * fail. Result 0 turns injection off. */
void cairn_sim_fail(const char *name, uint64_t skip, int result, bool lasting);

/* Refuses single address reservations above `bytes`; 0 lifts the limit. */
void cairn_sim_limit_reservations(size_t bytes);

/* From now on every call gives CUDA_ERROR_DEINITIALIZED, as late in a process's exit. */
void cairn_sim_shut_down(void);

void cairn_sim_get_counts(cairn_sim_counts *counts);

/* How often the function of that exported name was called. */
uint64_t cairn_sim_calls(const char *name);

#endif
