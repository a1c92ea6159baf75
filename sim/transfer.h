/* A copy or a fill, as it waits in a stream and runs. */
#ifndef CAIRN_SIM_TRANSFER_H
#define CAIRN_SIM_TRANSFER_H

#include "api.h"

#include <stdbool.h>

struct sim_context;

typedef struct sim_place {
    drv_address address; /* of the first byte that moves */
    size_t pitch;
    size_t slice_pitch;
    bool pageable;
} sim_place;

/* Rows never overlap, so addresses rise with the number of bytes moved. */
typedef struct sim_transfer {
    sim_place dst;
    sim_place src;
    size_t row_bytes;
    size_t rows;
    size_t slices;
    unsigned char pattern[4];
    size_t pattern_size; /* 0 for a copy */
    const char *staged;  /* the first bytes of a pageable source, read at the call and packed */
    size_t staged_size;
} sim_transfer;

/* The bytes that move. */
static inline size_t transfer_size(const sim_transfer *transfer) {
    return transfer->row_bytes * transfer->rows * transfer->slices;
}

/* Whether it reads or writes the pinned memory of that extent. */
bool transfer_uses(const sim_transfer *transfer, drv_address base, size_t size);

/* Whether `context` may move `size` of the bytes, after the first `done`. Needs the lock. */
bool transfer_is_reachable(const sim_transfer *transfer, const struct sim_context *context,
                           size_t done, size_t size);

/* Reads the first `size` bytes of the source now. Returns them, to be freed after it has run. */
void *transfer_stage(sim_transfer *transfer, size_t size);

/* Called with the lock, which it lets go of now and then. Memory that the context can no longer
 * reach gives it a lasting error. */
void transfer_run(const sim_transfer *transfer, struct sim_context *context);

#endif
