#include "transfer.h"

#include "base/size.h"
#include "capture.h"
#include "region.h"

#include <stdlib.h>
#include <string.h>

#define PIECE_SIZE MIB
#define LARGEST_STAGED (16 * MIB)

/* What a call says about one of its addresses, and what the address turns out to be. */
typedef enum side { SIDE_ANY, SIDE_HOST, SIDE_DEVICE, SIDE_PINNED, SIDE_PAGEABLE } side;

typedef enum call_form { BLOCKING, ASYNC } call_form;

/* ---- Running ---- */

static bool is_reachable(const sim_transfer *transfer, const sim_context *context, size_t offset,
                         size_t size) {
    const bool reads_driver_memory = transfer->pattern_size == 0 && !transfer->src_pageable;
    return (transfer->dst_pageable ||
            memory_is_reachable(context, transfer->dst + offset, size, true)) &&
           (!reads_driver_memory ||
            memory_is_reachable(context, transfer->src + offset, size, false));
}

static void run_piece(const sim_transfer *transfer, size_t offset, size_t size) {
    char *dst = host_pointer(transfer->dst + offset);
    if (transfer->pattern_size == 0) {
        memmove(dst, host_pointer(transfer->src + offset), size);
        return;
    }
    memcpy(dst, transfer->pattern, transfer->pattern_size);
    for (size_t filled = transfer->pattern_size; filled < size; filled *= 2) {
        memcpy(dst + filled, dst, size_min(filled, size - filled));
    }
}

/* Each piece is checked and moved under the lock, so that no unmapping can come between. */
void transfer_run(const sim_transfer *transfer, sim_context *context) {
    for (size_t done = 0; done < transfer->size && !context->error; done += PIECE_SIZE) {
        const size_t size = size_min(PIECE_SIZE, transfer->size - done);
        if (is_reachable(transfer, context, done, size)) {
            run_piece(transfer, done, size);
        } else {
            context->error = violation(DRV_ILLEGAL_ADDRESS);
        }
        pthread_mutex_unlock(&sim_lock);
        pthread_mutex_lock(&sim_lock);
    }
}

/* ---- Queueing ---- */

static drv_result classify(drv_address base, size_t size, side *kind) {
    REQUIRE(base != 0 && base + size > base);
    const sim_region *region = region_overlapping(base, size);
    if (region) {
        REQUIRE(region->kind == REGION_PINNED || *kind != SIDE_HOST);
        *kind = region->kind == REGION_PINNED ? SIDE_PINNED : SIDE_DEVICE;
    } else {
        REQUIRE(*kind != SIDE_DEVICE && space_is_host_memory(base, size));
        *kind = SIDE_PAGEABLE;
    }
    return DRV_SUCCESS;
}

/* Reads the pageable source now, so that the caller may reuse it at once. */
static void submit_staged(sim_stream *stream, const sim_action *action) {
    const size_t size = action->transfer.size;
    sim_work *work = work_create(stream->context, action);
    work->owned = memcpy(record_alloc(size), host_pointer(action->transfer.src), size);
    work->dispose = free;
    work->action.transfer.src = (uintptr_t)work->owned;
    stream_append(stream, work);
}

static drv_result submit(sim_stream *stream, const sim_transfer *transfer, bool wait) {
    const sim_context *context = stream->context;
    const sim_action action = {.kind = ACTION_TRANSFER, .transfer = *transfer};
    REQUIRE(is_reachable(transfer, context, 0, transfer->size));
    if (transfer->src_pageable && !wait && !stream->capture) {
        submit_staged(stream, &action);
        return DRV_SUCCESS;
    }
    stream_submit(stream, &action);
    if (wait && !stream->capture) {
        work_wait(stream->last);
    }
    return context->error;
}

static drv_result find_stream(drv_stream handle, call_form form, sim_stream **found) {
    TRY(stream_find_usable(handle, found));
    return form == BLOCKING ? capture_forbid_on_stream(*found) : DRV_SUCCESS;
}

static drv_result copy(drv_address dst, side to, drv_address src, side from, size_t size,
                       drv_stream stream, call_form form) {
    sim_stream *found = NULL;
    TRY(find_stream(stream, form, &found));
    if (size == 0) {
        return DRV_SUCCESS;
    }
    TRY(classify(dst, size, &to));
    TRY(classify(src, size, &from));
    const sim_transfer transfer = {.dst = dst,
                                   .src = src,
                                   .size = size,
                                   .dst_pageable = to == SIDE_PAGEABLE,
                                   .src_pageable = from == SIDE_PAGEABLE};
    const int host_sides = (to != SIDE_DEVICE) + (from != SIDE_DEVICE);
    const bool wait = host_sides == 2 || (host_sides == 1 && form == BLOCKING) ||
                      transfer.dst_pageable || (transfer.src_pageable && size > LARGEST_STAGED);
    return submit(found, &transfer, wait);
}

static drv_result fill(drv_address dst, const void *value, size_t value_size, size_t count,
                       drv_stream stream, call_form form) {
    sim_stream *found = NULL;
    TRY(find_stream(stream, form, &found));
    if (count == 0) {
        return DRV_SUCCESS;
    }
    REQUIRE(dst % value_size == 0 && count <= SIZE_MAX / value_size);
    sim_transfer transfer = {.dst = dst, .size = count * value_size, .pattern_size = value_size};
    memcpy(transfer.pattern, value, value_size);
    side to = SIDE_DEVICE;
    TRY(classify(dst, transfer.size, &to));
    return submit(found, &transfer, form == BLOCKING && to == SIDE_PINNED);
}

/* ---- The calls ---- */

drv_result cuMemcpy(drv_address dst, drv_address src, size_t size) {
    ENTER(cuMemcpy);
    return copy(dst, SIDE_ANY, src, SIDE_ANY, size, NULL, BLOCKING);
}

drv_result cuMemcpyHtoD_v2(drv_address dst, const void *src, size_t size) {
    ENTER(cuMemcpyHtoD_v2);
    return copy(dst, SIDE_DEVICE, (uintptr_t)src, SIDE_HOST, size, NULL, BLOCKING);
}

drv_result cuMemcpyDtoH_v2(void *dst, drv_address src, size_t size) {
    ENTER(cuMemcpyDtoH_v2);
    return copy((uintptr_t)dst, SIDE_HOST, src, SIDE_DEVICE, size, NULL, BLOCKING);
}

drv_result cuMemcpyDtoD_v2(drv_address dst, drv_address src, size_t size) {
    ENTER(cuMemcpyDtoD_v2);
    return copy(dst, SIDE_DEVICE, src, SIDE_DEVICE, size, NULL, BLOCKING);
}

drv_result cuMemcpyAsync(drv_address dst, drv_address src, size_t size, drv_stream stream) {
    ENTER(cuMemcpyAsync);
    return copy(dst, SIDE_ANY, src, SIDE_ANY, size, stream, ASYNC);
}

drv_result cuMemcpyHtoDAsync_v2(drv_address dst, const void *src, size_t size, drv_stream stream) {
    ENTER(cuMemcpyHtoDAsync_v2);
    return copy(dst, SIDE_DEVICE, (uintptr_t)src, SIDE_HOST, size, stream, ASYNC);
}

drv_result cuMemcpyDtoHAsync_v2(void *dst, drv_address src, size_t size, drv_stream stream) {
    ENTER(cuMemcpyDtoHAsync_v2);
    return copy((uintptr_t)dst, SIDE_HOST, src, SIDE_DEVICE, size, stream, ASYNC);
}

drv_result cuMemcpyDtoDAsync_v2(drv_address dst, drv_address src, size_t size, drv_stream stream) {
    ENTER(cuMemcpyDtoDAsync_v2);
    return copy(dst, SIDE_DEVICE, src, SIDE_DEVICE, size, stream, ASYNC);
}

drv_result cuMemsetD8_v2(drv_address dst, unsigned char value, size_t count) {
    ENTER(cuMemsetD8_v2);
    return fill(dst, &value, sizeof value, count, NULL, BLOCKING);
}

drv_result cuMemsetD16_v2(drv_address dst, unsigned short value, size_t count) {
    ENTER(cuMemsetD16_v2);
    return fill(dst, &value, sizeof value, count, NULL, BLOCKING);
}

drv_result cuMemsetD32_v2(drv_address dst, unsigned value, size_t count) {
    ENTER(cuMemsetD32_v2);
    return fill(dst, &value, sizeof value, count, NULL, BLOCKING);
}

drv_result cuMemsetD8Async(drv_address dst, unsigned char value, size_t count, drv_stream stream) {
    ENTER(cuMemsetD8Async);
    return fill(dst, &value, sizeof value, count, stream, ASYNC);
}

drv_result cuMemsetD16Async(drv_address dst, unsigned short value, size_t count,
                            drv_stream stream) {
    ENTER(cuMemsetD16Async);
    return fill(dst, &value, sizeof value, count, stream, ASYNC);
}

drv_result cuMemsetD32Async(drv_address dst, unsigned value, size_t count, drv_stream stream) {
    ENTER(cuMemsetD32Async);
    return fill(dst, &value, sizeof value, count, stream, ASYNC);
}
