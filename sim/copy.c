#include "copy.h"

#include "base/size.h"
#include "capture.h"
#include "region.h"

#include <stdlib.h>

#define LARGEST_STAGED (16 * MIB)
#define LARGEST_INLINE (32 * KIB)

/* What an address turns out to be. */
typedef enum memory_kind {
    MEMORY_PAGEABLE,
    MEMORY_PINNED,
    MEMORY_MANAGED,
    MEMORY_DEVICE
} memory_kind;

static bool is_on_host(memory_kind kind) {
    return kind == MEMORY_PAGEABLE || kind == MEMORY_PINNED;
}

static bool is_empty(const sim_transfer *transfer) {
    return transfer->row_bytes == 0 || transfer->rows == 0 || transfer->slices == 0;
}

/* The bytes from the first that moves to the last, padding included. */
static drv_result measure(const sim_transfer *transfer, const sim_place *place, size_t *span) {
    size_t to_last_slice = 0;
    size_t to_last_row = 0;
    REQUIRE(!__builtin_mul_overflow(transfer->slices - 1, place->slice_pitch, &to_last_slice) &&
            !__builtin_mul_overflow(transfer->rows - 1, place->pitch, &to_last_row) &&
            !__builtin_add_overflow(to_last_slice, to_last_row, span) &&
            !__builtin_add_overflow(*span, transfer->row_bytes, span));
    REQUIRE(place->address != 0 && place->address + *span > place->address);
    return DRV_SUCCESS;
}

static memory_kind kind_of(const sim_region *region, const sim_context *context) {
    switch (region->kind) {
    case REGION_REGISTERED:
        return region->context == context || region->flags & DRV_REGISTER_PORTABLE
                   ? MEMORY_PINNED
                   : MEMORY_PAGEABLE;
    case REGION_PINNED:
        return MEMORY_PINNED;
    case REGION_MANAGED:
        return MEMORY_MANAGED;
    default:
        return MEMORY_DEVICE;
    }
}

static drv_result classify(const sim_transfer *transfer, sim_place *place, side said,
                           const sim_context *context, memory_kind *kind) {
    size_t span = 0;
    TRY(measure(transfer, place, &span));
    const sim_region *region = region_overlapping(place->address, span);
    *kind = region ? kind_of(region, context) : MEMORY_PAGEABLE;
    place->pageable = *kind == MEMORY_PAGEABLE;
    REQUIRE(said != SIDE_HOST || *kind != MEMORY_DEVICE);
    REQUIRE(said != SIDE_DEVICE || *kind != MEMORY_PAGEABLE);
    if (!region) {
        REQUIRE(space_is_host_memory(place->address, span));
    } else if (region->kind == REGION_REGISTERED) {
        REQUIRE(region_holds(region, place->address, span));
        /* A real driver would go on using the pages that were there. */
        TRY(space_is_host_memory(place->address, span) ? DRV_SUCCESS
                                                       : violation(DRV_INVALID_VALUE));
    }
    return DRV_SUCCESS;
}

static drv_result find_stream(drv_stream handle, call_form form, sim_stream **found) {
    TRY(stream_find_usable(handle, found));
    return form == BLOCKING ? capture_forbid_on_stream(*found) : DRV_SUCCESS;
}

static bool must_complete(const sim_stream *stream, call_form form) {
    return form == BLOCKING && stream->context->flags & DRV_CONTEXT_SYNC_MEMOPS;
}

static drv_result submit(sim_stream *stream, const sim_transfer *transfer, bool wait) {
    const sim_context *context = stream->context;
    stream_submit(stream, &(sim_action){.kind = ACTION_TRANSFER, .transfer = *transfer});
    if (wait && !stream->capture) {
        work_wait(stream->last);
    }
    return context->error;
}

/* From pageable memory to a device. The source is read as early as the call's form allows, and the
 * call returns as soon as the caller may reuse it. */
static drv_result submit_staged(sim_stream *stream, const sim_transfer *transfer, call_form form) {
    sim_context *context = stream->context;
    if (form == BLOCKING) {
        stream_submit(stream, NULL);
        work_wait(stream->last);
    }
    const size_t size = transfer_size(transfer);
    sim_work *work =
        work_create(context, &(sim_action){.kind = ACTION_TRANSFER, .transfer = *transfer});
    work->owned = transfer_stage(&work->action.transfer, size_min(size, LARGEST_STAGED));
    work->dispose = free;
    stream_append(stream, work);
    if (size > LARGEST_STAGED || must_complete(stream, form)) {
        work_wait(work);
    }
    return context->error;
}

drv_result copy_submit(sim_transfer transfer, side to, side from, drv_stream stream,
                       call_form form) {
    sim_stream *found = NULL;
    TRY(find_stream(stream, form, &found));
    if (is_empty(&transfer)) {
        return DRV_SUCCESS;
    }
    memory_kind dst = MEMORY_PAGEABLE;
    memory_kind src = MEMORY_PAGEABLE;
    TRY(classify(&transfer, &transfer.dst, to, found->context, &dst));
    TRY(classify(&transfer, &transfer.src, from, found->context, &src));
    REQUIRE(transfer_is_reachable(&transfer, found->context, 0, transfer_size(&transfer)));
    /* As on a GPU, the order that the legacy stream implies does not hold this read back. */
    const bool is_inline = src == MEMORY_PINNED && form != BLOCKING && found->blocking &&
                           transfer_size(&transfer) <= LARGEST_INLINE && work_is_done(found->last);
    if ((src == MEMORY_PAGEABLE || is_inline) && !is_on_host(dst) && !found->capture) {
        return submit_staged(found, &transfer, form);
    }
    const bool wait = dst == MEMORY_PAGEABLE || (is_on_host(dst) && is_on_host(src)) ||
                      (form == BLOCKING && (is_on_host(dst) || is_on_host(src)));
    return submit(found, &transfer, wait || must_complete(found, form));
}

drv_result fill_submit(sim_transfer transfer, drv_stream stream, call_form form) {
    sim_stream *found = NULL;
    TRY(find_stream(stream, form, &found));
    if (is_empty(&transfer)) {
        return DRV_SUCCESS;
    }
    memory_kind dst = MEMORY_PAGEABLE;
    TRY(classify(&transfer, &transfer.dst, SIDE_DEVICE, found->context, &dst));
    REQUIRE(transfer_is_reachable(&transfer, found->context, 0, transfer_size(&transfer)));
    const bool wait = form == BLOCKING && dst != MEMORY_DEVICE;
    return submit(found, &transfer, wait || must_complete(found, form));
}
