/* A container's addresses and memory: mapping it for the host and for running kernels. */
#ifndef CAIRN_CONTAINERS_ROOM_H
#define CAIRN_CONTAINERS_ROOM_H

#include "containers/container.h"

/* These take `mapping` themselves, and need `calls`. */

/* Reserves the addresses, unless that has been done. It may lower the parts' bounds. */
cairn_status room_reserve(const char *function, container *c);

/* Makes `amount` fit, and unless `is_exact` a step more. */
cairn_status room_map(const char *function, container *c, tally amount, bool is_exact);

tally room_offered(container *c);

/* What would still be offered after shrinking to `amount`. False if that gives nothing back. */
bool room_plan_shrink(container *c, tally amount, tally *left);

/* No work may be using what lies past `amount`, nor kernels know of it. */
cairn_status room_shrink(container *c, tally amount);

void room_drop_spares(container *c);

/* Gives it a mailbox, through which kernels can have it grown. */
cairn_status room_open_to_kernels(const char *function, container *c);

/* Needs `mapping` instead. Each step is done once, so after a failure it can be called again. */
cairn_status room_release(container *c);

#endif
