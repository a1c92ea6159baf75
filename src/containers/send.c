#include "containers/send.h"

#include "base/error.h"
#include "copy/by_driver.h"
#include "copy/calls.h"
#include "copy/place.h"
#include "trace/record.h"

#include <stdlib.h>

/* The driver reads up to this much pageable memory at once, whatever the stream has to do first. */
#define LARGEST_EAGER (64 * KIB)

/* Very many offsets pass through one buffer, in turns. */
#define MOST_OFFSETS (8 * MIB / sizeof(size_t))

static bool may_be_eager(const visit *v, size_t size) {
    return size > 0 && size <= LARGEST_EAGER && v->call.order == CALL_ORDERED;
}

static cairn_status send_eagerly(const visit *v, void *dst, const void *src, size_t size) {
    const bool is_recorded = watch_is_tracing();
    copy_record copy = is_recorded ? record_copy_start(v->stream) : (copy_record){0};
    const drv_result result = driver.copy_async((uintptr_t)dst, (uintptr_t)src, size, v->stream);
    if (is_recorded) {
        copy.size = result == DRV_SUCCESS ? size : 0;
        copy.to = store_residence(&v->container->store);
        copy.from = (residence){.kind = MEMORY_PAGEABLE};
        record_copy_end(&copy, __builtin_return_address(0));
    }
    /* The driver refuses a range that is partly registered. */
    return result == DRV_INVALID_VALUE ? copy_async_for(v->function, dst, src, size, v->stream)
                                       : driver_move_status(result);
}

cairn_status send_bytes(const visit *v, void *dst, const void *src, size_t size) {
    place source = {.kind = MEMORY_DEVICE};
    if (src && may_be_eager(v, size)) {
        TRY(place_find(v->function, "src", src, size, &source));
    }
    return source.kind == MEMORY_PAGEABLE ? send_eagerly(v, dst, src, size)
                                          : copy_async_for(v->function, dst, src, size, v->stream);
}

cairn_status send_own(const visit *v, void *dst, const void *src, size_t size) {
    /* A program that registers whole pages may have pinned our bytes with its own. */
    pointer_facts source;
    TRY(pointer_examine((uintptr_t)src, &source));
    return source.kind == MEMORY_PAGEABLE && may_be_eager(v, size)
               ? send_eagerly(v, dst, src, size)
               : cairn_copy(dst, src, size, v->stream);
}

cairn_status send_zeros(const visit *v, void *dst, size_t size) {
    return v->call.order == CALL_ORDERED
               ? driver_move_status(driver.fill8_async((uintptr_t)dst, 0, size, v->stream))
               : cairn_fill_async(dst, 0, size, v->stream);
}

cairn_status send_offsets(const visit *v, size_t *dst, size_t start, const size_t *lengths,
                          size_t count) {
    size_t *offsets = malloc(size_min(count, MOST_OFFSETS) * sizeof *offsets);
    cairn_status status = offsets ? CAIRN_OK : FAIL_HOST_MEMORY();
    for (size_t done = 0; done < count && status == CAIRN_OK; done += MOST_OFFSETS) {
        const size_t turn = size_min(count - done, MOST_OFFSETS);
        for (size_t i = 0; i < turn; i++) {
            start += lengths[done + i];
            offsets[i] = start;
        }
        status = send_own(v, dst + done, offsets, turn * sizeof *offsets);
    }
    free(offsets);
    return status;
}
