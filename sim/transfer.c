#include "transfer.h"

#include "base/size.h"
#include "region.h"

#include <string.h>

#define PIECE_SIZE MIB

/* Where the byte lies that moves after `done` others. */
static drv_address address_at(const sim_transfer *transfer, const sim_place *place, size_t done) {
    const size_t row = done / transfer->row_bytes;
    return place->address + (row / transfer->rows * place->slice_pitch) +
           (row % transfer->rows * place->pitch) + (done % transfer->row_bytes);
}

static size_t rest_of_row(const sim_transfer *transfer, size_t done, size_t end) {
    return size_min(transfer->row_bytes - (done % transfer->row_bytes), end - done);
}

static bool reads_driver_memory(const sim_transfer *transfer) {
    return transfer->pattern_size == 0 && !transfer->src.pageable;
}

/* A pinned side lies within one region, so its first byte speaks for the rest. */
bool transfer_uses(const sim_transfer *transfer, drv_address base, size_t size) {
    return (!transfer->dst.pageable && transfer->dst.address - base < size) ||
           (reads_driver_memory(transfer) && transfer->src.address - base < size);
}

static bool reaches(const sim_transfer *transfer, const sim_place *place,
                    const sim_context *context, size_t done, size_t size) {
    const drv_address first = address_at(transfer, place, done);
    const drv_address last = address_at(transfer, place, done + size - 1);
    return memory_is_reachable(context, first, last - first + 1, place == &transfer->dst);
}

bool transfer_is_reachable(const sim_transfer *transfer, const sim_context *context, size_t done,
                           size_t size) {
    return (transfer->dst.pageable || reaches(transfer, &transfer->dst, context, done, size)) &&
           (!reads_driver_memory(transfer) ||
            reaches(transfer, &transfer->src, context, done, size));
}

void *transfer_stage(sim_transfer *transfer, size_t size) {
    char *staged = record_alloc(size);
    for (size_t done = 0; done < size; done += rest_of_row(transfer, done, size)) {
        memcpy(staged + done, host_pointer(address_at(transfer, &transfer->src, done)),
               rest_of_row(transfer, done, size));
    }
    transfer->staged = staged;
    transfer->staged_size = size;
    return staged;
}

/* The bytes lie in one row, and are all staged or all not. */
static void move(const sim_transfer *transfer, size_t done, size_t size) {
    char *dst = host_pointer(address_at(transfer, &transfer->dst, done));
    if (done < transfer->staged_size) {
        memcpy(dst, transfer->staged + done, size);
    } else if (transfer->pattern_size == 0) {
        memmove(dst, host_pointer(address_at(transfer, &transfer->src, done)), size);
    } else {
        memcpy(dst, transfer->pattern, transfer->pattern_size);
        for (size_t filled = transfer->pattern_size; filled < size; filled *= 2) {
            memcpy(dst + filled, dst, size_min(filled, size - filled));
        }
    }
}

static void run_piece(const sim_transfer *transfer, size_t done, size_t end) {
    while (done < end) {
        const size_t size = rest_of_row(transfer, done, end);
        move(transfer, done, size);
        done += size;
    }
}

/* Each piece is checked and moved under the lock, so that no unmapping can come between. */
void transfer_run(const sim_transfer *transfer, sim_context *context) {
    const size_t total = transfer_size(transfer);
    for (size_t done = 0; done < total && !context->error;) {
        const size_t end = done < transfer->staged_size ? transfer->staged_size : total;
        const size_t size = size_min(PIECE_SIZE, end - done);
        if (transfer_is_reachable(transfer, context, done, size)) {
            run_piece(transfer, done, done + size);
        } else {
            context->error = violation(DRV_ILLEGAL_ADDRESS);
        }
        done += size;
        pthread_mutex_unlock(&sim_lock);
        pthread_mutex_lock(&sim_lock);
    }
}
