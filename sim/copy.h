/* What all copies and fills do at the call: check their memory, join a stream, and perhaps wait.
 * All of it needs the lock. */
#ifndef CAIRN_SIM_COPY_H
#define CAIRN_SIM_COPY_H

#include "call.h"
#include "transfer.h"

/* What a call says about one of its addresses. */
typedef enum side { SIDE_ANY, SIDE_HOST, SIDE_DEVICE } side;

typedef enum call_form { BLOCKING, ASYNC } call_form;

/* These take the addresses and the shape from `transfer`, and work out the rest. */
drv_result copy_submit(sim_transfer transfer, side to, side from, drv_stream stream,
                       call_form form);
drv_result fill_submit(sim_transfer transfer, drv_stream stream, call_form form);

#endif
