/* Plain, managed, pinned and registered memory, which all belong to a context. */
#ifndef CAIRN_SIM_ALLOCATION_H
#define CAIRN_SIM_ALLOCATION_H

#include "context.h"

void allocations_drop_context(sim_context *context);

#endif
