/* Prefetching and advice. The public calls are in <cairn/host.h>. */
#ifndef CAIRN_POOL_MANAGED_H
#define CAIRN_POOL_MANAGED_H

#include "driver/driver.h"

/* Needs a current context, and the capture mode relaxed. */
drv_result managed_withdraw_advice(uintptr_t address, size_t size);

#endif
