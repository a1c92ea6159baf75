#include "deep/mirror.h"

#include "base/error.h"
#include "driver/pointer.h"
#include "pool/atlas.h"

#include <string.h>

/* A tile costs several times less as part of a long copy. So once this share of an extent has been
 * wanted, all of it is fetched. */
enum { DENSE_SHARE = 16, LEAST_DENSE = 3 };

/* Scattered values would bring in all of the memory around them. So after the first tiles, a value
 * brings only its pages. A tile comes whole, and counts as wanted, once several have missed it. */
enum { EAGER_TILES = 128, MISSES_FOR_A_TILE = 4 };

static cairn_status ask_for_extent(uintptr_t address, extent *out) {
    const whereabouts found = atlas_find(address);
    if (found.pool) {
        *out = (extent){found.start, found.start + found.size};
        return CAIRN_OK;
    }
    pointer_facts facts;
    TRY(pointer_examine(address, &facts));
    *out = (extent){facts.start, facts.end};
    if (facts.kind != MEMORY_DEVICE) {
        return CAIRN_OK;
    }
    /* That may be a reservation, of which only parts are mapped. */
    drv_address start = 0;
    size_t size = 0;
    const drv_result result = driver.address_range(&start, &size, address);
    *out = result == DRV_SUCCESS ? (extent){start, start + size} : (extent){0};
    return result == DRV_NOT_FOUND ? CAIRN_OK
                                   : driver_status(result, "finding the extent of device memory");
}

static bool holds(extent e, uintptr_t address) {
    return e.start <= address && address < e.end;
}

cairn_status mirror_find_extent(mirror *m, uintptr_t address, extent *out) {
    if (!holds(m->last, address)) {
        TRY(ask_for_extent(address, out));
        m->last = holds(*out, address) ? *out : (extent){0};
    }
    *out = m->last;
    return CAIRN_OK;
}

static cairn_status fetch_whole_tiles(mirror *m, uintptr_t start, uintptr_t end) {
    chart *c = m->scribe.chart;
    const size_t spare = end - start >= LARGE_PIECE ? TILE : 0;
    char *memory = scratch_take_for_values(c->memory, end - start + (2 * spare));
    if (!memory) {
        return FAIL_HOST_MEMORY();
    }
    if (spare && end - start > m->longest.end - m->longest.start) {
        m->longest = (extent){start, end};
        m->longest_memory = memory;
    }
    char *bytes = memory + spare;
    host_block_populate(bytes, end - start);
    TRY(cairn_copy(bytes, (const void *)start, end - start, m->stream));
    for (uintptr_t at = start; at < end; at += TILE) {
        tile *t = chart_tile(c, at);
        if (!t) {
            return FAIL_HOST_MEMORY();
        }
        t->bytes = bytes + (at - start);
        t->is_fetched = true;
    }
    return CAIRN_OK;
}

/* Known arrays are left out. Tiles that are there already come again, which costs less than going
 * around them. */
cairn_status mirror_fetch_extent(mirror *m, extent e) {
    const uintptr_t end = round_down(e.end, TILE);
    uintptr_t run = round_up(e.start, TILE);
    for (uintptr_t at = run; at <= end; at += TILE) {
        if (at == end || chart_is_plain_throughout(m->scribe.chart, at)) {
            TRY(run < at ? fetch_whole_tiles(m, run, at) : CAIRN_OK);
            run = at + TILE;
        }
    }
    return CAIRN_OK;
}

static cairn_status note_miss(mirror *m, extent e) {
    const size_t tiles = (e.end - e.start) / TILE;
    if (tiles <= LEAST_DENSE) {
        return CAIRN_OK;
    }
    scratch *memory = m->scribe.chart->memory;
    size_t *misses = lookup_find(&m->misses, e.start);
    if (!misses) {
        misses = scratch_take_zeroed(memory, sizeof *misses);
        if (!misses || !lookup_add(&m->misses, memory, e.start, misses)) {
            return FAIL_HOST_MEMORY();
        }
    }
    const bool is_dense = ++*misses == size_max(tiles / DENSE_SHARE, LEAST_DENSE);
    return is_dense ? mirror_fetch_extent(m, e) : CAIRN_OK;
}

static bool is_frugal(const mirror *m) {
    return m->single_tiles >= EAGER_TILES;
}

/* `part` lies in the tile, and in one extent. */
static cairn_status fetch_part(mirror *m, tile *t, extent part) {
    chart *c = m->scribe.chart;
    if (!t->bytes) {
        t->bytes = is_frugal(m) ? scratch_take_sparse(c->memory, TILE)
                                : scratch_take_for_values(c->memory, TILE);
        m->single_tiles++;
    }
    if (!t->bytes) {
        return FAIL_HOST_MEMORY();
    }
    const size_t size = part.end - part.start;
    TRY(cairn_copy(t->bytes + (part.start - t->start), (const void *)part.start, size, m->stream));
    if (size == TILE) {
        t->is_fetched = true;
    } else {
        chart_mark_bytes(&m->scribe, LAYER_FETCHED, part.start, part.end);
    }
    return LOAD_RELAXED(c->lacks_memory) ? FAIL_HOST_MEMORY() : CAIRN_OK;
}

static extent common_part(extent a, extent b) {
    return (extent){size_max(a.start, b.start), size_min(a.end, b.end)};
}

/* What one tile has of `wanted`, which starts in it and in `e`, and what is worth having nearby. */
static cairn_status fetch_around(mirror *m, extent e, extent wanted, bool tells_of_more) {
    chart *c = m->scribe.chart;
    tile *t = chart_tile(c, wanted.start);
    if (!t) {
        return FAIL_HOST_MEMORY();
    }
    const extent all = common_part(e, (extent){t->start, t->start + TILE});
    if (is_frugal(m) && ++t->misses < MISSES_FOR_A_TILE) {
        const extent pages = {round_down(wanted.start, PAGE), round_up(wanted.end, PAGE)};
        return fetch_part(m, t, common_part(all, pages));
    }
    TRY(tells_of_more ? note_miss(m, e) : CAIRN_OK);
    return t->is_fetched ? CAIRN_OK : fetch_part(m, t, all);
}

cairn_status mirror_fetch(mirror *m, uintptr_t start, uintptr_t end, bool spare_whole_tiles) {
    const chart *c = m->scribe.chart;
    const extent spared =
        spare_whole_tiles ? (extent){round_up(start, TILE), round_down(end, TILE)} : (extent){0};
    for (uintptr_t at = start; (at = mirror_readable_until(c, at, end)) < end;) {
        extent e;
        TRY(mirror_find_extent(m, at, &e));
        if (!holds(e, at)) {
            m->nowhere = at;
            return CAIRN_OK;
        }
        if (holds(spared, at)) {
            at = size_min(e.end, spared.end);
            continue;
        }
        /* The ends of a long array say nothing of what else is wanted. */
        TRY(fetch_around(m, e, (extent){at, end}, spared.start >= spared.end));
    }
    return CAIRN_OK;
}

uintptr_t mirror_readable_until(const chart *c, uintptr_t start, uintptr_t end) {
    for (uintptr_t at = start; at < end && !c->is_of_host;) {
        const uintptr_t stop = size_min(round_down(at, TILE) + TILE, end);
        const tile *t = chart_find_tile(c, at);
        at = t && t->is_fetched
                 ? stop
                 : layer_marked_until(chart_find_layer(c, LAYER_FETCHED, at), at, stop);
        if (at < stop) {
            return at;
        }
    }
    return end;
}

void mirror_read(const chart *c, void *dst, uintptr_t address, size_t size) {
    for (size_t done = 0; done < size;) {
        const uintptr_t at = address + done;
        const size_t part = size_min(size - done, TILE - (at % TILE));
        memcpy((char *)dst + done, chart_find_tile(c, at)->bytes + (at % TILE), part);
        done += part;
    }
}

const char *mirror_view(const chart *c, uintptr_t address, size_t size, char *buffer) {
    if (c->is_of_host) {
        return (const char *)address;
    }
    if (size <= TILE - (address % TILE)) {
        return chart_find_tile(c, address)->bytes + (address % TILE);
    }
    mirror_read(c, buffer, address, size);
    return buffer;
}
