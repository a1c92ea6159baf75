/* The contexts that plain pools have their memory in. Many pools share one, so looking for a lost
 * one here costs the same however many pools there are. */
#ifndef CAIRN_POOL_HOMES_H
#define CAIRN_POOL_HOMES_H

#include "driver/context.h"

/* Adding one again does nothing. */
cairn_status homes_add(context *ctx);

/* Calls `bury` for each that has ended, and forgets those for which it gives true. Takes no lock.
 */
void homes_bury_lost(bool (*bury)(const context *home));

#endif
