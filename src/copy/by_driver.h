/* Transfers that the driver makes. */
#ifndef CAIRN_COPY_BY_DRIVER_H
#define CAIRN_COPY_BY_DRIVER_H

#include "copy/transfer.h"

/* Queues a transfer of pitched sides on `stream`, whose context is current and on `device`. */
drv_result driver_move(const transfer *t, drv_stream stream, int device);

/* As driver_status, for the result of moving bytes. */
cairn_status driver_move_status(drv_result result);

#endif
