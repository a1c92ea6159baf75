#include "advice.h"

#include "capture.h"
#include "device.h"
#include "region.h"
#include "settings.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Pages that were all told the same. It ends where the next one starts. */
typedef struct stretch {
    drv_address start;
    bool read_mostly;
    int preferred;
    int last_prefetch;
    bool accessed_by[1 + MAX_DEVICES]; /* the host first */
} stretch;

struct sim_advice {
    stretch *stretches; /* by address; the first starts at the allocation's base */
    size_t count;
};

/* Some of an allocation's stretches, valid until the next call of `pick`. */
typedef struct selection {
    stretch *first;
    stretch *end;
} selection;

static sim_advice *advice_create(drv_address base) {
    sim_advice *advice = record_alloc(sizeof *advice);
    advice->count = 1;
    advice->stretches = record_alloc(sizeof(stretch));
    *advice->stretches =
        (stretch){.start = base, .preferred = DRV_DEVICE_NONE, .last_prefetch = DRV_DEVICE_NONE};
    return advice;
}

void advice_destroy(sim_advice *advice) {
    if (advice) {
        free(advice->stretches);
        free(advice);
    }
}

/* Makes a stretch start at the address, and returns its index. */
static size_t split_at(sim_advice *advice, drv_address address) {
    size_t index = advice->count - 1;
    while (advice->stretches[index].start > address) {
        index--;
    }
    if (advice->stretches[index].start == address) {
        return index;
    }
    advice->stretches =
        or_abort(reallocarray(advice->stretches, advice->count + 1, sizeof(stretch)));
    stretch *split = &advice->stretches[index];
    memmove(split + 1, split, (advice->count++ - index) * sizeof *split);
    split[1].start = address;
    return index + 1;
}

/* The whole pages that the range touches, which must lie in one managed allocation. */
static drv_result pick(drv_address base, size_t size, selection *picked) {
    sim_region *region = region_overlapping(base, 1);
    REQUIRE(size > 0 && region_holds(region, base, size) && region->kind == REGION_MANAGED);
    if (!region->advice) {
        region->advice = advice_create(region->base);
    }
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t first = split_at(region->advice, round_down(base, page));
    const size_t end = split_at(region->advice, round_up(base + size, page));
    *picked = (selection){&region->advice->stretches[first], &region->advice->stretches[end]};
    return DRV_SUCCESS;
}

static drv_result check_processor(int device) {
    if (device < 0) {
        return device == DRV_DEVICE_HOST ? DRV_SUCCESS : DRV_INVALID_DEVICE;
    }
    return device_check(device);
}

/* DRV_DEVICE_NONE for the kinds of location that the simulator lacks. */
static int processor_at(drv_location location) {
    if (location.type == DRV_LOCATION_HOST) {
        return DRV_DEVICE_HOST;
    }
    return location.type == DRV_LOCATION_DEVICE && location.id >= 0 ? location.id : DRV_DEVICE_NONE;
}

/* ---- Prefetches ---- */

static drv_result prefetch(drv_address address, size_t size, int device, drv_stream stream) {
    sim_stream *found = NULL;
    selection picked;
    TRY(stream_find_usable(stream, &found));
    TRY(capture_forbid_on_stream(found));
    TRY(check_processor(device));
    TRY(pick(address, size, &picked));
    for (stretch *pages = picked.first; pages < picked.end; pages++) {
        pages->last_prefetch = device;
    }
    stream_submit(found, NULL);
    return DRV_SUCCESS;
}

drv_result cuMemPrefetchAsync(drv_address address, size_t size, int device, drv_stream stream) {
    ENTER(cuMemPrefetchAsync);
    return prefetch(address, size, device, stream);
}

drv_result cuMemPrefetchAsync_v2(drv_address address, size_t size, drv_location location,
                                 unsigned flags, drv_stream stream) {
    ENTER(cuMemPrefetchAsync_v2);
    REQUIRE(flags == 0);
    return prefetch(address, size, processor_at(location), stream);
}

/* ---- Advice ---- */

static void apply(stretch *pages, int advice, int device) {
    if (advice == DRV_ADVISE_READ_MOSTLY || advice == DRV_ADVISE_NO_READ_MOSTLY) {
        pages->read_mostly = advice == DRV_ADVISE_READ_MOSTLY;
    } else if (advice == DRV_ADVISE_PREFER || advice == DRV_ADVISE_NO_PREFER) {
        pages->preferred = advice == DRV_ADVISE_PREFER ? device : DRV_DEVICE_NONE;
    } else {
        pages->accessed_by[1 + device] = advice == DRV_ADVISE_ACCESSED_BY;
    }
}

static drv_result advise(drv_address address, size_t size, int advice, int device) {
    sim_context *current = NULL;
    selection picked;
    TRY(context_find_healthy(NULL, &current));
    REQUIRE(advice >= DRV_ADVISE_READ_MOSTLY && advice <= DRV_ADVISE_NO_ACCESSED_BY);
    if (advice == DRV_ADVISE_PREFER || advice >= DRV_ADVISE_ACCESSED_BY) {
        TRY(check_processor(device));
    }
    TRY(pick(address, size, &picked));
    for (stretch *pages = picked.first; pages < picked.end; pages++) {
        apply(pages, advice, device);
    }
    return DRV_SUCCESS;
}

drv_result cuMemAdvise(drv_address address, size_t size, int advice, int device) {
    ENTER(cuMemAdvise);
    return advise(address, size, advice, device);
}

drv_result cuMemAdvise_v2(drv_address address, size_t size, int advice, drv_location location) {
    ENTER(cuMemAdvise_v2);
    return advise(address, size, advice, processor_at(location));
}

/* ---- Reading it back ---- */

/* What holds of every page. */
static stretch common_to(selection picked) {
    stretch all = *picked.first;
    for (const stretch *pages = picked.first + 1; pages < picked.end; pages++) {
        all.read_mostly &= pages->read_mostly;
        if (all.preferred != pages->preferred) {
            all.preferred = DRV_DEVICE_NONE;
        }
        if (all.last_prefetch != pages->last_prefetch) {
            all.last_prefetch = DRV_DEVICE_NONE;
        }
        for (size_t i = 0; i <= MAX_DEVICES; i++) {
            all.accessed_by[i] &= pages->accessed_by[i];
        }
    }
    return all;
}

static void list_accessors(const stretch *pages, int *devices, size_t room) {
    size_t listed = 0;
    for (int device = DRV_DEVICE_HOST; device < MAX_DEVICES && listed < room; device++) {
        if (pages->accessed_by[1 + device]) {
            devices[listed++] = device;
        }
    }
    while (listed < room) {
        devices[listed++] = DRV_DEVICE_NONE;
    }
}

drv_result cuMemRangeGetAttribute(void *value, size_t value_size, int attribute,
                                  drv_address address, size_t size) {
    ENTER(cuMemRangeGetAttribute);
    int *answer = value;
    selection picked;
    REQUIRE(answer && value_size > 0 && value_size % sizeof *answer == 0);
    REQUIRE(value_size == sizeof *answer || attribute == DRV_RANGE_ACCESSED_BY);
    TRY(pick(address, size, &picked));
    const stretch all = common_to(picked);
    switch (attribute) {
    case DRV_RANGE_READ_MOSTLY:
        *answer = all.read_mostly;
        return DRV_SUCCESS;
    case DRV_RANGE_PREFERRED:
        *answer = all.preferred;
        return DRV_SUCCESS;
    case DRV_RANGE_LAST_PREFETCH:
        *answer = all.last_prefetch;
        return DRV_SUCCESS;
    case DRV_RANGE_ACCESSED_BY:
        list_accessors(&all, answer, value_size / sizeof *answer);
        return DRV_SUCCESS;
    default:
        return DRV_INVALID_VALUE;
    }
}
