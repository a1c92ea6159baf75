#include "vm/growable.h"

#include "base/error.h"
#include "base/size.h"

#include <stdlib.h>
#include <string.h>

/* Few enough mappings to be quick, and small enough units for shrinking. */
#define LARGEST_CHUNK (256 * MIB)

/* Where addresses are likely to be free: past the last range opened, or in a lower one closed
 * since. With no hint, the driver's search takes as long as there are reservations. */
static _Atomic uintptr_t likely_free;

void growable_note_opened(const store *s, const growable *g) {
    if (watch_is_tracing()) {
        record_allocation(g->segment.base, g->mapped, store_residence(s), CAIRN_ANY_STREAM,
                          CALL_SITE_HERE());
    }
}

cairn_status growable_open(const store *s, growable *g, size_t least, size_t most) {
    TRY(segment_take_addresses(s, &g->segment, least, most, LOAD_RELAXED(likely_free)));
    STORE_RELAXED(likely_free, g->segment.base + g->segment.size);
    growable_note_opened(s, g);
    return CAIRN_OK;
}

static void set_mapped(growable *g, size_t size) {
    g->mapped = size;
    if (watch_is_tracing()) {
        record_resize(g->segment.base, size, CAIRN_ANY_STREAM, NULL);
    }
}

/* A table for the whole reservation would cost an empty range 640 KiB. */
static cairn_status cover(const store *s, growable *g, size_t size) {
    if (size <= g->covered) {
        return CAIRN_OK;
    }
    size = size_min(size_max(size, 2 * g->covered), g->segment.size);
    chunk *chunks = realloc(g->segment.chunks, size / s->granule * sizeof *chunks);
    if (!chunks) {
        return FAIL_HOST_MEMORY();
    }
    memset(chunks + (g->covered / s->granule), 0,
           (size - g->covered) / s->granule * sizeof *chunks);
    g->segment.chunks = chunks;
    g->covered = size;
    return CAIRN_OK;
}

/* Also whatever an earlier failure left there. */
static cairn_status drop_the_rest(store *s, growable *g) {
    segment *seg = &g->segment;
    return driver_status(segment_drop(s, seg, seg->base + g->mapped, g->covered - g->mapped),
                         "unmapping memory");
}

cairn_status growable_extend(store *s, growable *g, size_t size) {
    size = round_up(size, s->granule);
    if (size <= g->mapped) {
        return CAIRN_OK;
    }
    TRY(cover(s, g, size));
    segment *seg = &g->segment;
    const uintptr_t end = seg->base + g->mapped;
    if (g->has_debris) {
        TRY(drop_the_rest(s, g));
        g->has_debris = false;
    }
    const cairn_status status = segment_fill(s, seg, end, size - g->mapped, LARGEST_CHUNK, NULL, 0);
    if (status == CAIRN_OK) {
        set_mapped(g, size);
    } else {
        g->has_debris = segment_drop(s, seg, end, size - g->mapped) != DRV_SUCCESS;
    }
    return status;
}

size_t growable_shrunk_size(const store *s, growable *g, size_t size) {
    const uintptr_t base = g->segment.base;
    const chunk_ref first = segment_next_chunk(s, &g->segment, base + size, base + g->mapped);
    return first.size > 0 ? first.address - base : g->mapped;
}

cairn_status growable_shrink(store *s, growable *g, size_t size) {
    set_mapped(g, growable_shrunk_size(s, g, size));
    const cairn_status status = drop_the_rest(s, g);
    g->has_debris = status != CAIRN_OK;
    return status;
}

void growable_note_freed(const growable *g, cairn_stream stream) {
    if (g->segment.size > 0 && watch_is_tracing()) {
        record_free(g->segment.base, stream, CALL_SITE_HERE());
    }
}

cairn_status growable_close(store *s, growable *g) {
    growable_note_freed(g, CAIRN_ANY_STREAM);
    if (g->segment.size > 0) {
        TRY(growable_shrink(s, g, 0));
        TRY(segment_give_addresses(&g->segment));
        STORE_RELAXED(likely_free, size_min(LOAD_RELAXED(likely_free), g->segment.base));
        free(g->segment.chunks);
    }
    *g = (growable){0};
    return CAIRN_OK;
}
