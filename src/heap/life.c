/* Creating, finding and destroying heaps. */
#include "heap/life.h"

#include "base/error.h"
#include "base/options.h"
#include "driver/capture.h"
#include "heap/grow.h"
#include "heap/image.h"
#include "pool/registry.h"
#include "pool/yield.h"

#include <stdlib.h>

#define DEFAULT_SIZE (32 * MIB)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static heap *heaps;

/* Runs `action` with the context current, free of other threads' captures. */
static cairn_status in_context(heap *h, cairn_status (*action)(heap *h, void *user), void *user) {
    int mode = 0;
    TRY(driver_status(driver_relax_capture(&mode), RELAXING));
    cairn_status status = driver_status(context_enter(h->context), "entering a context");
    if (status == CAIRN_OK) {
        pthread_mutex_lock(&h->lock);
        status = action(h, user);
        pthread_mutex_unlock(&h->lock);
        context_leave();
    }
    driver_restore_capture(mode);
    return status;
}

static cairn_status choose_sizes(heap *h, const cairn_heap_options *options) {
    const size_t granule = h->store.granule;
    const size_t capacity = store_capacity(&h->store);
    size_t size = options->size > 0 ? options->size : size_min(DEFAULT_SIZE, capacity);
    bool is_fixed = options->limit > 0 && size >= round_down(options->limit, granule);
    if (!is_fixed && service_is_hindered()) {
        size_t share = 0;
        TRY(supply_share_if_hindered(h->context, &h->store, &share));
        size = size_max(size, share);
        is_fixed = true;
    }
    if (round_down(size, granule) > capacity) {
        return FAIL(
            CAIRN_OUT_OF_MEMORY,
            "cairn_heap_create: %s is more than the %s that the device and CAIRN_LIMIT allow",
            SIZE_TEXT(size), SIZE_TEXT(capacity));
    }
    h->most_groups = heap_groups_within(granule, 0, is_fixed ? size : capacity);
    if (h->most_groups == 0) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "cairn_heap_create: the limit is too small: the smallest heap takes %s",
                    SIZE_TEXT(heap_size(granule, 1, 1)));
    }
    h->first_groups = cairn_most(heap_groups_within(granule, h->most_groups, size), 1);
    return CAIRN_OK;
}

/* Tells a warp's lanes apart when they come with different heaps, and a new heap from a destroyed
 * one at the same address. */
static cairn_u32 take_serial(void) {
    static _Atomic cairn_u32 last;
    return last += CAIRN_CLASS_ROOM;
}

static cairn_status open_heap(heap *h, void *options) {
    TRY(choose_sizes(h, options));
    TRY(driver_status(driver.stream_create(&h->stream, DRV_STREAM_NON_BLOCKING),
                      "creating a stream"));
    const size_t page_bytes =
        (h->store.limit == SIZE_MAX ? h->first_groups : h->most_groups) * GROUP_BYTES;
    cairn_status status =
        growable_open(&h->store, &h->pages, page_bytes, h->most_groups * GROUP_BYTES);
    if (status == CAIRN_OK) {
        h->most_groups = (cairn_u32)(h->pages.segment.size / GROUP_BYTES);
        const size_t record_bytes = heap_record_bytes(h->most_groups, h->most_groups);
        status = growable_open(&h->store, &h->records, record_bytes, record_bytes);
    }
    if (status == CAIRN_OUT_OF_MEMORY) {
        return FAIL(status,
                    "cairn_heap_create: the driver has no %s of addresses to grow into. "
                    "Give the heap a lower limit, or raise `ulimit -v`",
                    SIZE_TEXT(page_bytes));
    }
    TRY(status);
    h->handle.control =
        (cairn_heap_control *)(h->records.segment.base + heap_line_bytes(h->most_groups));
    h->handle.serial = take_serial();
    h->handle.first_groups = h->first_groups;
    h->handle.pages = (char *)h->pages.segment.base;
    TRY(heap_map(h, h->first_groups));
    const bool can_grow = h->first_groups < h->most_groups;
    if (can_grow) {
        TRY(mailbox_open(&h->mailbox, sizeof(cairn_mailbox)));
    }
    heap_answer(h);
    TRY(records_clear(h));
    if (can_grow) {
        TRY(service_add(&h->client));
        h->is_served = true;
        pools_begin_yielding(h->store.device);
    }
    return CAIRN_OK;
}

/* Each step is done at most once, so after a failure it can be called again. */
static cairn_status release_parts(heap *h, void *unused) {
    (void)unused;
    const bool has_stream = h->stream && context_probe(h->context) != DRV_CONTEXT_DESTROYED;
    if (has_stream) {
        TRY(driver_status(driver.stream_synchronize(h->stream), "waiting for a heap's records"));
    }
    TRY(growable_close(&h->store, &h->pages));
    TRY(growable_close(&h->store, &h->records));
    TRY(mailbox_close(&h->mailbox, h->context));
    if (has_stream) {
        TRY(driver_status(driver.stream_destroy(h->stream), "destroying a stream"));
    }
    h->stream = NULL;
    return CAIRN_OK;
}

/* What the driver will not take back now is tried again by the next destroy, or cairn_trim. */
static cairn_status release_closing_heaps(void) {
    pthread_mutex_lock(&lock);
    for (heap **link = &heaps; *link;) {
        heap *h = *link;
        const drv_result state = h->is_closing ? context_probe(h->context) : DRV_NOT_READY;
        if ((state == DRV_SUCCESS && in_context(h, release_parts, NULL) == CAIRN_OK) ||
            (state == DRV_CONTEXT_DESTROYED && release_parts(h, NULL) == CAIRN_OK)) {
            *link = h->next;
            pthread_mutex_destroy(&h->lock);
            free(h);
        } else {
            link = &h->next;
        }
    }
    pthread_mutex_unlock(&lock);
    return CAIRN_OK;
}

static void close_heap(heap *h) {
    if (h->is_served) {
        service_remove(&h->client);
        pools_end_yielding();
    }
    pthread_mutex_lock(&lock);
    h->is_closing = true;
    pthread_mutex_unlock(&lock);
    static trim_hook hook = {.trim = release_closing_heaps};
    registry_add_trim_hook(&hook);
    release_closing_heaps();
}

static cairn_status check_options(const cairn_heap_options *options, int device) {
    TRY(CHECK_RESERVED("cairn_heap_create", cairn_heap_options, options));
    if (options->limit > 0 && options->size > options->limit) {
        return FAIL(CAIRN_BAD_ARGUMENT, "cairn_heap_create: the size, %s, is above the limit, %s",
                    SIZE_TEXT(options->size), SIZE_TEXT(options->limit));
    }
    if (!driver.facts[device].virtual_memory || driver.facts[device].granule > GROUP_BYTES) {
        return FAIL(CAIRN_UNSUPPORTED,
                    "device %d lacks the virtual memory management that a heap needs", device);
    }
    return CAIRN_OK;
}

cairn_status cairn_heap_create(cairn_heap *heap_out, int device,
                               const cairn_heap_options *options) {
    if (!heap_out) {
        return FAIL_NULL(heap);
    }
    *heap_out = (cairn_heap){0};
    cairn_heap_options chosen = options ? *options : (cairn_heap_options){0};
    TRY(context_resolve_device(&device));
    TRY(check_options(&chosen, device));
    context *ctx = NULL;
    TRY(context_on_device(device, NULL, &ctx));
    registry_bury_lost_memory();
    heap *h = calloc(1, sizeof *h);
    if (!h) {
        return FAIL_HOST_MEMORY();
    }
    pthread_mutex_init(&h->lock, NULL);
    h->client.poll = heap_poll;
    h->context = ctx;
    h->store.device = device;
    h->store.granule = driver.facts[device].granule;
    h->store.limit = chosen.limit > 0 ? chosen.limit : SIZE_MAX;
    const cairn_status status = in_context(h, open_heap, &chosen);

    pthread_mutex_lock(&lock);
    h->next = heaps;
    heaps = h;
    pthread_mutex_unlock(&lock);
    if (status == CAIRN_OK) {
        *heap_out = h->handle;
    } else {
        close_heap(h);
    }
    return status;
}

static cairn_status find(const char *function, cairn_heap handle, heap **out) {
    TRY(driver_load());
    pthread_mutex_lock(&lock);
    heap *h = heaps;
    while (h && (h->is_closing || !handle.control || h->handle.control != handle.control ||
                 h->handle.serial != handle.serial)) {
        h = h->next;
    }
    pthread_mutex_unlock(&lock);
    *out = h;
    return h ? CAIRN_OK
             : FAIL(CAIRN_BAD_ARGUMENT, "%s: this is not a heap, or the heap was destroyed",
                    function);
}

/* No lock is held meanwhile: the kernels may need the heap to grow before they can end. */
static cairn_status wait_for_kernels(const char *function, const heap *h) {
    if (capture_forbids_fence(h->context)) {
        return FAIL(CAIRN_BUSY,
                    "%s must wait for the device, which would ruin the capture that is "
                    "open. Call it after the capture",
                    function);
    }
    return driver_status(context_synchronize(h->context), "waiting for the heap's kernels");
}

cairn_status heap_visit(const char *function, cairn_heap handle,
                        cairn_status (*action)(heap *h, void *user), void *user) {
    heap *h = NULL;
    TRY(find(function, handle, &h));
    TRY(wait_for_kernels(function, h));
    if (h->context->dead) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "%s: the heap's context was reset or destroyed. Destroy the heap, and create "
                    "another",
                    function);
    }
    service_wake();
    return in_context(h, action, user);
}

cairn_status cairn_heap_destroy(cairn_heap handle) {
    if (!handle.control || driver_is_forked()) {
        return CAIRN_OK;
    }
    heap *h = NULL;
    TRY(find(__func__, handle, &h));
    /* After shutdown no kernel runs, and the memory has gone with the driver. */
    const cairn_status status = wait_for_kernels(__func__, h);
    TRY(status == CAIRN_NO_DRIVER ? CAIRN_OK : status);
    close_heap(h);
    return CAIRN_OK;
}
