#include "deep/chart.h"

#include <string.h>

#define STOCK (4 * KIB)

_Static_assert(TILE == (size_t)1 << LAYER_ID_BITS, "a key holds a layer and a tile's number");

static void *lack_memory(chart *c) {
    STORE_RELAXED(c->lacks_memory, true);
    return NULL;
}

/* With the lock. */
static tile *find_or_add_tile(chart *c, uintptr_t address) {
    tile *t = chart_find_tile(c, address);
    if (t) {
        return t;
    }
    t = scratch_take(c->memory, sizeof *t);
    if (!t) {
        return lack_memory(c);
    }
    const uintptr_t start = round_down(address, TILE);
    *t = (tile){.start = start, .bytes = c->is_of_host ? (char *)start : NULL, .next = c->tiles};
    if (!lookup_add(&c->tile_index, c->memory, tile_key(address), t)) {
        return lack_memory(c);
    }
    c->tiles = t;
    c->tile_count++;
    return t;
}

tile *chart_tile(chart *c, uintptr_t address) {
    tile *t = chart_find_tile(c, address);
    if (!t) {
        spin_lock(&c->lock);
        t = find_or_add_tile(c, address);
        spin_unlock(&c->lock);
    }
    return t;
}

/* With the lock. */
static layer *add_layer(chart *c, layer_id id, uintptr_t address) {
    tile *t = find_or_add_tile(c, address);
    layer *l = t ? scratch_take_zeroed(c->memory, sizeof *l) : NULL;
    if (!l) {
        return lack_memory(c);
    }
    l->tile = t;
    l->id = id;
    l->next = t->layers;
    t->layers = l;
    return lookup_add(&c->layer_index, c->memory, chart_key(id, address), l) ? l : lack_memory(c);
}

layer *chart_add_layer(chart *c, layer_id id, uintptr_t address) {
    spin_lock(&c->lock);
    layer *l = chart_find_layer(c, id, address);
    l = l ? l : add_layer(c, id, address);
    spin_unlock(&c->lock);
    return l;
}

static bool has_stock(scribe *s, size_t size) {
    if (s->stock_left < size) {
        s->stock = scratch_take(s->chart->memory, STOCK);
        s->stock_left = s->stock ? STOCK : 0;
    }
    return s->stock_left >= size;
}

mark_cell *chart_add_cell(scribe *s, layer *l, uintptr_t address) {
    const size_t coverage = l && layer_is_of_bytes(l->id) ? BYTE_CELL : WORD_CELL;
    const size_t size = PAGE / coverage * sizeof(mark_cell);
    if (!l || !has_stock(s, size)) {
        lack_memory(s->chart);
        STORE_RELAXED(s->sink, UINT64_MAX);
        return &s->sink;
    }
    mark_cell *fresh = memset(s->stock, 0, size);
    mark_cell *leaf = NULL;
    if (atomic_compare_exchange_strong(&l->leaves[page_in_tile(address)], &leaf, fresh)) {
        leaf = fresh;
        s->stock += size;
        s->stock_left -= size;
    }
    return &leaf[address % PAGE / coverage];
}

/* The end of the aligned `unit` that holds `at`, or `end` if that comes first. */
static uintptr_t stop_in(uintptr_t at, size_t unit, uintptr_t end) {
    return size_min(round_down(at, unit) + unit, end);
}

uint64_t chart_claim_pages(scribe *s, layer_id id, uintptr_t *start, uintptr_t end) {
    for (uintptr_t at = *start; at < end;) {
        layer *l = chart_layer(s->chart, id, at);
        if (!l) {
            break;
        }
        const uintptr_t stop = stop_in(at, TILE, end);
        if (stop - at == TILE) {
            const uintptr_t until = LOAD_RELAXED(l->whole_until);
            if (until < round_down(end, TILE)) {
                STORE_RELAXED(l->whole_until, round_down(end, TILE));
            }
            if (until > at) {
                at = until;
                continue;
            }
        }
        const uint64_t fresh = cell_set(s->is_alone, &l->whole,
                                        bits_between(page_in_tile(at), page_in_tile(stop - 1) + 1));
        at = stop;
        if (fresh) {
            *start = at;
            return fresh;
        }
    }
    return 0;
}

ALWAYS_INLINE bool mark_cells(scribe *s, layer_id id, uintptr_t start, uintptr_t end,
                              size_t coverage, uint64_t halves) {
    const size_t unit = coverage == BYTE_CELL ? 1 : WORD;
    uint64_t fresh = 0;
    layer *l = NULL;
    for (uintptr_t at = start; at < end;) {
        l = l && at % TILE != 0 ? l : chart_layer(s->chart, id, at);
        const uintptr_t stop = stop_in(at, coverage, end);
        const uint64_t bits =
            bits_between(at % coverage / unit, ((stop - 1) % coverage / unit) + 1);
        fresh |= cell_set(s->is_alone, chart_cell(s, l, at, coverage),
                          coverage == BYTE_CELL ? bits : (bits | bits << 32) & halves);
        at = stop;
    }
    return fresh != 0;
}

bool chart_mark_words(scribe *s, layer_id id, uintptr_t start, uintptr_t end, uint64_t halves) {
    return mark_cells(s, id, start, end, WORD_CELL, halves);
}

bool chart_mark_bytes(scribe *s, layer_id id, uintptr_t start, uintptr_t end) {
    uintptr_t pages = round_up(start, PAGE);
    const uintptr_t pages_end = round_down(end, PAGE);
    if (pages >= pages_end) {
        return mark_cells(s, id, start, end, BYTE_CELL, 0);
    }
    bool is_new = mark_cells(s, id, start, pages, BYTE_CELL, 0);
    while (chart_claim_pages(s, id, &pages, pages_end)) {
        is_new = true;
    }
    return mark_cells(s, id, pages_end, end, BYTE_CELL, 0) || is_new;
}

void chart_keep_alignment(chart *c, uintptr_t address, size_t alignment) {
    tile *t = chart_tile(c, address);
    size_t old = t ? LOAD_RELAXED(t->alignment) : alignment;
    while (old < alignment && !atomic_compare_exchange_weak(&t->alignment, &old, alignment)) {
    }
}

uint64_t layer_bytes(const layer *l, uintptr_t address) {
    if (!l) {
        return 0;
    }
    if (LOAD_RELAXED(l->whole) >> page_in_tile(address) & 1) {
        return UINT64_MAX;
    }
    const mark_cell *leaf = LOAD_ACQUIRE(l->leaves[page_in_tile(address)]);
    return leaf ? LOAD_RELAXED(leaf[address % PAGE / BYTE_CELL]) : 0;
}

uintptr_t layer_marked_until(const layer *l, uintptr_t start, uintptr_t end) {
    for (uintptr_t at = start; at < end;) {
        const uint64_t missing = ~layer_bytes(l, at) >> (at % BYTE_CELL);
        if (missing) {
            return size_min(at + lowest_bit(missing), end);
        }
        const bool is_whole = LOAD_RELAXED(l->whole) >> page_in_tile(at) & 1;
        at = stop_in(at, is_whole ? PAGE : BYTE_CELL, end);
    }
    return end;
}
