/* Chooses how a transfer is made: by the driver, by the CPUs, or by both through a ring. */
#ifndef CAIRN_COPY_ROUTE_H
#define CAIRN_COPY_ROUTE_H

#include "copy/errand.h"

/* Below these, the driver's own handling of pageable memory is quicker. */
#define LEAST_STAGED_UP (192 * KIB)
#define LEAST_STAGED_DOWN (384 * KIB)
#define LEAST_STAGED_ROWS (8 * KIB)

/* For a simplified and placed transfer between pageable memory and a device's. */
bool route_is_worth_staging(const transfer *t);

/* The transfer is simplified, placed and admitted. A side of row starts is host memory. */
cairn_status route(errand *e, const transfer *t);

/* A small blocking copy goes the same way whatever its kinds of memory, and asking the driver for
 * them would be a noticeable share of its time. So it need not be placed or admitted. After
 * ROUTE_DECLINED no byte has moved, and the usual way will succeed or say why not. */
#define ROUTE_DECLINED CAIRN_BUSY
bool route_is_short(const errand *e, const transfer *t);
cairn_status route_short(errand *e, const transfer *t);

/* The device's side of `work` is placed and admitted. */
cairn_status route_staged(errand *e, const staging *work);

#endif
