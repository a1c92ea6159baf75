/* Takes free blocks out of lanes, for other streams or for the driver. Needs the pool's lock. */
#ifndef CAIRN_POOL_HARVEST_H
#define CAIRN_POOL_HARVEST_H

#include "pool/lane.h"

#define STRANDED_BEFORE_A_FENCE (128 * MIB)

typedef enum harvest_depth { HARVEST_COVERED, HARVEST_UNCOVERED_TOO } harvest_depth;

/* With the lane locked. Blocks become idle, or go to barriers. A failure moves none. */
cairn_status harvest_lane(pool *p, lane *l, harvest_depth depth);

/* The rest need no lane locked, and leave `except` alone. */

/* From lanes that seem not to need theirs, until `wanted` bytes have come. */
void harvest_quiet(pool *p, const lane *except, size_t wanted);

/* Also from busy lanes that have much, and fences if much is stranded where no marker covers it. */
void harvest_surplus(pool *p, const lane *except, size_t wanted, size_t crest);

cairn_status harvest_all(pool *p, const lane *except, harvest_depth depth);

/* Notes that the lane ran short. If it was harvested, it is left alone for longer from now on. */
void harvest_regret(lane *l);

#endif
