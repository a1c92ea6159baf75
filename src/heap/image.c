#include "heap/image.h"

#include "base/error.h"

#include <stdlib.h>

static cairn_status finish(const heap *h, drv_result result) {
    const drv_result waited = driver.stream_synchronize(h->stream);
    return driver_status(result == DRV_SUCCESS ? waited : result, "copying a heap's records");
}

static cairn_status copy(const heap *h, void *to, const void *from, size_t size) {
    return finish(h, driver.copy_async((uintptr_t)to, (uintptr_t)from, size, h->stream));
}

/* The copy that follows waits for it. After a failure nothing is left queued. */
static cairn_status queue_clearing(const heap *h, const void *from, const void *to) {
    const size_t words = ((uintptr_t)to - (uintptr_t)from) / sizeof(cairn_u32);
    const drv_result result = driver.fill32_async((uintptr_t)from, 0, words, h->stream);
    return result == DRV_SUCCESS ? CAIRN_OK : finish(h, result);
}

cairn_status control_read_counts(const heap *h, cairn_heap_control *control) {
    return copy(h, &control->failures, &h->handle.control->failures,
                offsetof(cairn_heap_control, sweep_undrawn) -
                    offsetof(cairn_heap_control, failures));
}

static void set_groups(cairn_heap_control *control, cairn_u32 groups) {
    control->stalled_since = 0;
    cairn_publish_groups(control, groups);
    cairn_ease(control);
}

cairn_status records_clear(heap *h) {
    /* Serial numbers go on from the last request, so that no old answer fits a new one. */
    const cairn_mailbox *box = h->mailbox.host;
    const cairn_u32 serial = box ? (cairn_u32)(cairn_load64(&box->request) >> 32) : 0;
    const cairn_u32 asks = serial + (serial % 2);
    cairn_heap_control control = {
        .mailbox = (cairn_mailbox *)h->mailbox.device, .most_groups = h->most_groups, .asks = asks};
    set_groups(&control, heap_groups(h));
    cairn_heap_control *there = h->handle.control;
    TRY(queue_clearing(h, (const void *)h->records.segment.base, there));
    TRY(queue_clearing(h, cairn_group(there, 0), cairn_group(there, control.groups)));
    return copy(h, there, &control, sizeof control);
}

cairn_status records_catch_up(heap *h) {
    if (heap_groups(h) == h->first_groups) {
        return CAIRN_OK;
    }
    cairn_heap_control control;
    cairn_heap_control *there = h->handle.control;
    TRY(copy(h, &control, there, sizeof control));
    if (control.groups >= heap_groups(h)) {
        return CAIRN_OK;
    }
    TRY(queue_clearing(h, cairn_group(there, control.groups), cairn_group(there, heap_groups(h))));
    set_groups(&control, heap_groups(h));
    return copy(h, there, &control, sizeof control);
}

cairn_status image_read(const heap *h, image *out) {
    const cairn_u32 groups = heap_groups(h);
    const size_t size = heap_record_bytes(groups, groups);
    *out = (image){.bytes = malloc(size), .groups = groups};
    if (!out->bytes) {
        return FAIL_HOST_MEMORY();
    }
    out->control = (cairn_heap_control *)(out->bytes + heap_line_bytes(groups));
    return copy(h, out->bytes, (const char *)h->handle.control - heap_line_bytes(groups), size);
}

void image_close_lines(const image *im) {
    for (cairn_u32 group = 0; group < im->groups; group++) {
        cairn_sweep_group(im->control, group);
    }
}

cairn_status image_write(heap *h, const image *im, cairn_u32 groups) {
    set_groups(im->control, groups);
    im->control->neared = 0;
    return copy(h, (char *)h->handle.control - heap_line_bytes(im->groups), im->bytes,
                heap_record_bytes(im->groups, groups));
}
