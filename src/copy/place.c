#include "copy/place.h"

#include "base/error.h"
#include "host/pages.h"
#include "pool/atlas.h"

enum { SMALLEST_PAGE = 4096 };

static memory_kind kind_of(const pool *p) {
    if (p->store.kind == CAIRN_KIND_PINNED) {
        return p->home ? MEMORY_PINNED : MEMORY_PAGEABLE;
    }
    return p->store.kind == CAIRN_KIND_MANAGED ? MEMORY_MANAGED : MEMORY_DEVICE;
}

/* To the driver, freed device memory is like any address that it does not know. */
static cairn_status check_readable(const char *function, const char *name, uintptr_t start,
                                   size_t size) {
    const uintptr_t last = start + size - 1;
    if (!pages_can_read(start) || ((start ^ last) >= SMALLEST_PAGE && !pages_can_read(last))) {
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "%s: the %zu bytes at `%s`, %p, are not all memory of the host or of a device: "
                    "they were freed, or run past the end of their allocation",
                    function, size, name, (void *)start);
    }
    return CAIRN_OK;
}

static cairn_status ask_driver(const char *function, const char *name, uintptr_t start, size_t size,
                               place *out) {
    pointer_facts first;
    TRY(pointer_examine(start, &first));
    *out = (place){.kind = first.kind, .device = first.device, .end = first.end};
    if (start >= first.start && start + size <= first.end) {
        return CAIRN_OK;
    }
    if (place_is_host(*out)) {
        out->kind = MEMORY_PAGEABLE;
        return check_readable(function, name, start, size);
    }
    /* Reservations may lie end to end, and be used as one. */
    pointer_facts last;
    TRY(pointer_examine(start + size - 1, &last));
    if (last.kind != first.kind) {
        return FAIL(
            CAIRN_BAD_ARGUMENT,
            "%s: `%s` runs %zu bytes past the end of its allocation, which is %zu bytes at %p",
            function, name, (size_t)(start + size - first.end), (size_t)(first.end - first.start),
            (void *)first.start);
    }
    out->is_doubtful = true;
    return CAIRN_OK;
}

cairn_status place_find_ours(const char *function, const char *name, const void *ptr, size_t size,
                             place *out) {
    const uintptr_t start = (uintptr_t)ptr;
    if (start + size < start) {
        return FAIL(CAIRN_BAD_ARGUMENT, "%s: %zu bytes at `%s`, %p, overflow the addresses",
                    function, size, name, ptr);
    }
    const whereabouts found = atlas_find(start);
    if (!found.pool) {
        *out = (place){.kind = MEMORY_PAGEABLE};
        return CAIRN_OK;
    }
    *out = (place){.kind = kind_of(found.pool),
                   .device = found.pool->store.device,
                   .end = found.start + found.size};
    return atlas_check_range(&found, function, name, start, size);
}

cairn_status place_find(const char *function, const char *name, const void *ptr, size_t size,
                        place *out) {
    TRY(place_find_ours(function, name, ptr, size, out));
    return out->end ? CAIRN_OK : ask_driver(function, name, (uintptr_t)ptr, size, out);
}

/* Neither the driver nor a pool shares an aligned region of this size with ordinary memory, unless
 * as registered memory. So one answer serves all the rows that start in it. */
enum { REGION_BITS = 16, REMEMBERED_REGIONS = 512 };

cairn_status place_check_rows(const char *function, const char *name, char *const *rows,
                              size_t count, size_t size, bool *are_all_host) {
    uintptr_t ordinary[REMEMBERED_REGIONS] = {0};
    *are_all_host = true;
    for (size_t i = 0; i < count; i++) {
        if (!rows[i]) {
            return FAIL(CAIRN_BAD_ARGUMENT, "%s: `%s[%zu]` is NULL", function, name, i);
        }
        const uintptr_t region = ((uintptr_t)rows[i] >> REGION_BITS) + 1;
        if (ordinary[region % REMEMBERED_REGIONS] == region) {
            continue;
        }
        place row;
        TRY(place_find(function, name, rows[i], size, &row));
        *are_all_host &= place_is_host(row);
        if (row.end == 0) {
            ordinary[region % REMEMBERED_REGIONS] = region;
        }
    }
    return CAIRN_OK;
}
