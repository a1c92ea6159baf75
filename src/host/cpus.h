/* The CPUs that the library's threads may use, as they were when first asked for. */
#ifndef CAIRN_HOST_CPUS_H
#define CAIRN_HOST_CPUS_H

enum { ANY_NODE = -1, MAX_NODES = 64 };

/* How many can run at once, under the process's affinity and its cgroups' quota. */
unsigned cpus_count(void);

/* Moves the calling thread to those of a NUMA node if there are `least` of them, or else to all. */
void cpus_move_to(int node, unsigned least);

#endif
