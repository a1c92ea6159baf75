/* The host's calls on a heap that exists. */
#include "base/error.h"
#include "heap/census.h"
#include "heap/grow.h"
#include "heap/life.h"

#include <stdlib.h>

static cairn_status reserve(heap *h, void *user) {
    const size_t size = *(const size_t *)user;
    const size_t most = heap_size(h->store.granule, h->most_groups, h->most_groups);
    if (size > most && size - most >= GROUP_BYTES + h->store.granule) {
        return FAIL(CAIRN_OUT_OF_MEMORY,
                    "cairn_heap_reserve: %s is more than the %s that the heap's limit, its "
                    "addresses, CAIRN_LIMIT and the device allow",
                    SIZE_TEXT(size), SIZE_TEXT(most));
    }
    TRY(heap_map(h, heap_groups_within(h->store.granule, h->most_groups, size)));
    heap_answer(h);
    return records_catch_up(h);
}

cairn_status cairn_heap_reserve(cairn_heap handle, size_t size) {
    return heap_visit(__func__, handle, reserve, &size);
}

static cairn_status reset(heap *h, void *unused) {
    (void)unused;
    TRY(records_clear(h));
    h->growths = 0;
    return CAIRN_OK;
}

cairn_status cairn_heap_reset(cairn_heap handle) {
    return heap_visit(__func__, handle, reset, NULL);
}

/* Free the image's `bytes` afterwards, whatever the status. */
static cairn_status inspect(heap *h, image *im, census *counted) {
    TRY(records_catch_up(h));
    TRY(image_read(h, im));
    const char *broken = census_take(im, counted);
    return broken ? FAIL(CAIRN_BAD_ARGUMENT, "the heap is damaged: %s", broken) : CAIRN_OK;
}

static cairn_status cut(heap *h, const image *im, cairn_u32 used_groups) {
    const size_t needed = cairn_most(used_groups, h->first_groups) * GROUP_BYTES;
    const size_t kept = growable_shrunk_size(&h->store, &h->pages, needed);
    const cairn_u32 groups = (cairn_u32)(kept / GROUP_BYTES);
    /* A listing may outlast its page, and the counts must not include those that are cut off. */
    for (cairn_u32 page = groups * CAIRN_GROUP_PAGES; page < im->groups * CAIRN_GROUP_PAGES;
         page++) {
        for (cairn_u32 size_class = 0; size_class < CAIRN_CLASSES; size_class++) {
            if (cairn_group(im->control, page / CAIRN_GROUP_PAGES)->listed[size_class]) {
                cairn_unlist(im->control, page, size_class);
            }
        }
    }
    TRY(image_write(h, im, groups));
    const cairn_status status = growable_shrink(&h->store, &h->pages, kept);
    heap_answer(h);
    TRY(status);
    return growable_shrink(&h->store, &h->records, heap_record_bytes(h->most_groups, groups));
}

static cairn_status trim(heap *h, void *unused) {
    (void)unused;
    image im = {0};
    census counted;
    cairn_status status = inspect(h, &im, &counted);
    if (status == CAIRN_OK) {
        status = cut(h, &im, counted.used_groups);
    }
    free(im.bytes);
    return status;
}

cairn_status cairn_heap_trim(cairn_heap handle) {
    return heap_visit(__func__, handle, trim, NULL);
}

static cairn_status get_stats(heap *h, void *user) {
    image im = {0};
    census counted;
    const cairn_status status = inspect(h, &im, &counted);
    if (status == CAIRN_OK) {
        *(cairn_heap_stats *)user =
            (cairn_heap_stats){.live_bytes = counted.live_bytes,
                               .held_bytes = h->store.held,
                               .live_blocks = counted.live_blocks,
                               .growths = h->growths,
                               .failures = im.control->failures,
                               .stalls = im.control->stalls,
                               .bad_requests = im.control->bad_requests,
                               .bad_frees = im.control->bad_frees,
                               .last_failed_size = im.control->last_failed_size,
                               .last_bad_pointer = (void *)im.control->last_bad_pointer};
    }
    free(im.bytes);
    return status;
}

cairn_status cairn_heap_get_stats(cairn_heap handle, cairn_heap_stats *stats) {
    return stats ? heap_visit(__func__, handle, get_stats, stats) : FAIL_NULL(stats);
}

cairn_status cairn_heap_check(cairn_heap handle) {
    cairn_heap_stats unused;
    return heap_visit(__func__, handle, get_stats, &unused);
}

static cairn_status report(heap *h, void *unused) {
    (void)unused;
    cairn_heap_control control;
    TRY(control_read_counts(h, &control));
    if (control.bad_frees > 0) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "kernels made %llu bad frees, the last of %p: a double free, or a foreign or "
                    "interior pointer. The heap ignored them",
                    control.bad_frees, (void *)control.last_bad_pointer);
    }
    if (control.failures + control.stalls + control.bad_requests == 0) {
        return CAIRN_OK;
    }
    return FAIL(
        control.failures + control.stalls > 0 ? CAIRN_OUT_OF_MEMORY : CAIRN_BAD_ARGUMENT,
        "requests from kernels gave NULL: %llu were out of memory, %llu came while growth "
        "stalled (map ahead with cairn_heap_reserve), and %llu had a bad size or alignment. "
        "The last was for %s. The heap holds %s, and its limit is %s",
        control.failures, control.stalls, control.bad_requests, SIZE_TEXT(control.last_failed_size),
        SIZE_TEXT(h->store.held),
        SIZE_TEXT(heap_size(h->store.granule, h->most_groups, h->most_groups)));
}

cairn_status cairn_heap_status(cairn_heap handle) {
    return heap_visit(__func__, handle, report, NULL);
}
