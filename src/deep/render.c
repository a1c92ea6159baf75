#include "deep/render.h"

#include "deep/layout.h"
#include "deep/marks.h"

static const spot whole_page = {{UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX},
                                {0, STRIP, 2 * STRIP, 3 * STRIP}};

typedef struct stretch {
    const survey *survey;
    uintptr_t base;
    char *bytes;
    size_t start;
    size_t end;
    size_t done;
} stretch;

/* A page, as the host reads it and as it lies in the copy. */
typedef struct page_pair {
    char *original;
    const spot *spot; /* NULL if it is solid */
} page_pair;

/* A tile whose addresses only need a place has no bytes. */
static char *page_bytes(const tile *t, size_t page) {
    return (char *)((uintptr_t)t->bytes + (page * PAGE));
}

static page_pair pair_of(placed_page p) {
    return (page_pair){page_bytes(p.tile, p.index),
                       p.tile->spots ? spot_of(p.tile, p.index) : NULL};
}

/* From the page's first byte in the copy. */
ALWAYS_INLINE size_t place_in_page(page_pair p, size_t offset) {
    return spot_place(p.spot, offset) - p.spot->offsets[0];
}

/* `sets` has a bit for each `unit` bytes. */
ALWAYS_INLINE void copy_runs(char *out, page_pair p, const uint64_t *sets, size_t unit) {
    for (size_t set = 0; set < PAGE / unit / 64; set++) {
        for (uint64_t bits = sets[set]; bits;) {
            size_t first = 0;
            const size_t count = take_run(&bits, &first);
            const size_t offset = ((set * 64) + first) * unit;
            memcpy(out + place_in_page(p, offset), p.original + offset, count * unit);
        }
    }
}

/* For a page whose grains are all values through and through, as most are. */
static void copy_grains(char *out, page_pair p) {
    for (size_t strip = 0; strip < PAGE / STRIP; strip++) {
        const char *in = p.original + (strip * STRIP);
        for (uint64_t bits = p.spot->kept[strip]; bits; bits &= bits - 1, out += GRAIN) {
            memcpy(out, in + (lowest_bit(bits) * GRAIN), GRAIN);
        }
    }
}

static size_t count_words(const marks *m) {
    size_t count = 0;
    for (size_t set = 0; set < WORD_SETS; set++) {
        count += (size_t)__builtin_popcountll(m->words[set]);
    }
    return count;
}

static void copy_values(char *out, size_t size, page_pair p, const marks *m) {
    if (out == p.original) {
        return;
    }
    if (count_words(m) * WORD != size) {
        memset(out, 0, size);
        copy_runs(out, p, m->words, WORD);
        if (m->has_bytes) {
            copy_runs(out, p, m->bytes, 1);
        }
    } else if (size == PAGE) {
        memcpy(out, p.original, PAGE);
    } else {
        copy_grains(out, p);
    }
}

/* Lists the offsets of the page's pointers, but for those that are NULL. */
static size_t list_pointers(uint32_t *slots, const char *page, const uint64_t *sets) {
    size_t count = 0;
    for (size_t set = 0; set < WORD_SETS; set++) {
        for (uint64_t bits = sets[set]; bits; bits &= bits - 1) {
            const size_t offset = ((set * 64) + lowest_bit(bits)) * WORD;
            slots[count] = (uint32_t)offset;
            count += pointer_at(page, offset) != 0;
        }
    }
    return count;
}

/* For a page that is in the copy whole. Gives how many are left. */
static size_t translate_into_packed(const stretch *st, char *out, const char *page, uint32_t *slots,
                                    size_t count) {
    const extent packed = st->survey->packed;
    const uintptr_t base = st->base + st->survey->packed_offset;
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        const uintptr_t offset = pointer_at(page, slots[i]) - packed.start;
        if (LIKELY(offset < packed.end - packed.start)) {
            memcpy(out + slots[i], &(uintptr_t){base + offset}, WORD);
        } else {
            slots[left++] = slots[i];
        }
    }
    return left;
}

/* For a small structure, all of which is in the cache. */
static void translate_within(const tile *only, uintptr_t base, char *out, page_pair p,
                             const uint32_t *slots, size_t count) {
    const tile t = {.pages = only->pages, .spots = only->spots};
    const spot own = *p.spot;
    for (size_t i = 0; i < count; i++) {
        const uintptr_t target = pointer_at(p.original, slots[i]);
        const uintptr_t moved = base + spot_place(spot_of(&t, page_in_tile(target)), target);
        memcpy(out + (spot_place(&own, slots[i]) - own.offsets[0]), &moved, sizeof moved);
    }
}

/* In two stages, so that the cache misses overlap. */
static void translate(const stretch *st, char *out, page_pair p, const uint32_t *slots,
                      size_t count) {
    const lookup_table *index = LOAD_RELAXED(st->survey->chart.tile_index.table);
    const spot *spots[PAGE / WORD];
    uintptr_t bases[PAGE / WORD];
    for (size_t i = 0; i < count; i++) {
        const uintptr_t target = pointer_at(p.original, slots[i]);
        const tile *t = lookup_in(index, tile_key(target));
        spots[i] = LIKELY(t->spots) ? spot_of(t, page_in_tile(target)) : &whole_page;
        bases[i] = t->offset + (LIKELY(t->spots) ? 0 : page_in_tile(target) * PAGE);
        __builtin_prefetch(spots[i]);
    }
    const uintptr_t base = st->base;
    const spot own = *p.spot;
    for (size_t i = 0; i < count; i++) {
        const uintptr_t moved =
            base + bases[i] + spot_place(spots[i], pointer_at(p.original, slots[i]));
        memcpy(out + (spot_place(&own, slots[i]) - own.offsets[0]), &moved, sizeof moved);
    }
}

/* The hardware does not look beyond a page. */
static void prefetch_next_page(placed_page page) {
    const uint64_t later = page.tile->pages >> page.index >> 1;
    if (later && page.tile->bytes) {
        const size_t index = page.index + 1 + lowest_bit(later);
        const char *bytes = page_bytes(page.tile, index);
        const spot *s = spot_of(page.tile, index);
        for (size_t strip = 0; strip < PAGE / STRIP; strip++) {
            for (size_t line = 0; s->kept[strip] && line < STRIP; line += CACHE_LINE) {
                __builtin_prefetch(bytes + (strip * STRIP) + line, 0, 2);
            }
        }
        for (const layer *l = page.tile->layers; l; l = l->next) {
            const char *leaf = (const char *)LOAD_RELAXED(l->leaves[index]);
            if (leaf) {
                __builtin_prefetch(leaf);
                __builtin_prefetch(leaf + CACHE_LINE);
            }
        }
    }
}

static void render_whole_page(const stretch *st, char *out, placed_page page) {
    const page_pair p = pair_of(page);
    if (!p.spot) {
        memmove(out, p.original, PAGE);
        return;
    }
    if (st->survey->size > TILE) {
        prefetch_next_page(page);
    }
    marks m;
    marks_read(&m, page.tile, page.index, false);
    copy_values(out, page.size, p, &m);
    for (size_t set = 0; set < WORD_SETS; set++) {
        for (uint64_t bits = m.cleared[set]; bits; bits &= bits - 1) {
            memset(out + place_in_page(p, ((set * 64) + lowest_bit(bits)) * WORD), 0, WORD);
        }
    }
    uint32_t slots[PAGE / WORD];
    size_t count = list_pointers(slots, p.original, m.pointers);
    if (st->survey->tile_count == 1) {
        translate_within(page.tile, st->base, out, p, slots, count);
        return;
    }
    if (page.size == PAGE) {
        count = translate_into_packed(st, out, p.original, slots, count);
    }
    translate(st, out, p, slots, count);
}

static void pad_until(stretch *st, size_t offset) {
    if (st->done < offset) {
        memset(st->bytes + (st->done - st->start), 0, offset - st->done);
        st->done = offset;
    }
}

static void render_page(void *user, placed_page page) {
    stretch *st = user;
    pad_until(st, page.offset);
    const size_t end = size_min(page.offset + page.size, st->end);
    char *out = st->bytes + (st->done - st->start);
    if (end - st->done == page.size) {
        render_whole_page(st, out, page);
    } else {
        char whole[PAGE];
        render_whole_page(st, whole, page);
        memcpy(out, whole + (st->done - page.offset), end - st->done);
    }
    st->done = end;
}

void render(const survey *s, uintptr_t base, char *out, size_t offset, size_t size) {
    stretch st = {.survey = s, .base = base, .start = offset, .end = offset + size, .done = offset};
    st.bytes = out;
    layout_each_page(s, st.start, st.end, render_page, &st);
    pad_until(&st, st.end);
}

/* As far as the stretch has them: `size` bytes at `offset` of the copy. */
static void restore(const stretch *st, char *original, size_t offset, size_t size) {
    const size_t start = size_max(offset, st->start);
    const size_t end = size_min(offset + size, st->end);
    if (start < end) {
        char *dst = original + (start - offset);
        const char *src = st->bytes + (start - st->start);
        if (memcmp(dst, src, end - start) != 0) {
            memcpy(dst, src, end - start);
        }
    }
}

static void restore_page(void *user, placed_page page) {
    const page_pair p = pair_of(page);
    if (!p.spot) {
        restore(user, p.original, page.offset, PAGE);
        return;
    }
    marks m;
    marks_read(&m, page.tile, page.index, false);
    for (size_t set = 0; set < BYTE_SETS; set++) {
        for (uint64_t bits = marks_all_bytes(&m, set) & ~marks_slots(&m, set); bits;) {
            size_t first = 0;
            const size_t count = take_run(&bits, &first);
            const size_t offset = (set * 64) + first;
            restore(user, p.original + offset, page.offset + place_in_page(p, offset), count);
        }
    }
}

void render_back(const survey *s, const char *in, size_t offset, size_t size) {
    stretch st = {.survey = s, .bytes = (char *)in, .start = offset, .end = offset + size};
    layout_each_page(s, st.start, st.end, restore_page, &st);
}
