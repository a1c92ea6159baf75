/* Copies and fills. */
#ifndef CAIRN_SIM_TRANSFER_H
#define CAIRN_SIM_TRANSFER_H

#include "api.h"

#include <stdbool.h>

struct sim_context;

typedef struct sim_transfer {
    drv_address dst;
    drv_address src;
    size_t size;
    bool dst_pageable;
    bool src_pageable;
    unsigned char pattern[4];
    size_t pattern_size; /* 0 for a copy */
} sim_transfer;

/* Called with the lock, which it lets go of now and then. Memory that the context can no longer
 * reach gives it a lasting error. */
void transfer_run(const sim_transfer *transfer, struct sim_context *context);

#endif
