/* Keeps the blocks that the program frees, and hands them out again.
 *
 * No allocation waits for a clearing. It takes a block that is clean already, or else a new one,
 * and has a dirty one of its kind cleared beside the program's work. The wait in the next free
 * shows that to be done. So a loop settles on two blocks for each that it uses. */
#ifndef CAIRN_PRELOAD_REUSE_H
#define CAIRN_PRELOAD_REUSE_H

#include "preload/stock.h"

/* An item in hand, or NULL where the driver should be asked. `h` is current. */
item *reuse_take(home *h, const order *wanted);

/* Readies a new block for reuse, if it is really its home's. */
void reuse_adopt(item *it, drv_address address);

/* Does what freeing an item in hand would, but for giving it back. False if the driver should free
 * it after all, which also lets the driver name any error. */
bool reuse_keep(item *it);

#endif
