#include "match.h"

#include "pools.h"

#include <stdlib.h>

typedef struct visit {
    size_t offset;
    int type;
} visit;

typedef struct walker {
    match found;
    uint32_t *seen_as; /* a bit for each type, at each offset */
    visit *queue;
    size_t queued;
    size_t room;
} walker;

char *match_view(const match *found, uintptr_t address) {
    if (!found->image) {
        return (char *)address;
    }
    CHECK(address - (uintptr_t)found->block.base < found->block.size);
    return found->image + (address - (uintptr_t)found->block.base);
}

/* Each byte has one place, however it is reached: that is sharing. */
static void pair(match *found, size_t offset, uintptr_t place, size_t size) {
    for (size_t i = 0; i < size; i++) {
        CHECK(!found->places[offset + i] || found->places[offset + i] == place + i);
        found->places[offset + i] = place + i;
        found->reached += !(found->flags[offset + i] & IS_REACHED);
        found->flags[offset + i] |= IS_REACHED | (i > 0 ? IS_JOINED : 0);
    }
}

static void reach(walker *w, size_t offset, uintptr_t place, int t, size_t count) {
    const model *m = w->found.model;
    const model_type *type = &m->types.of[t];
    count = t == STRING_TYPE ? strlen(m->arena + offset) + 1 : count;
    CHECK(place && place != m->base + offset);
    if (count == 0) {
        CHECK(!w->found.places[offset] || w->found.places[offset] == place);
        w->found.places[offset] = place;
        w->found.flags[offset] |= IS_EMPTY_ARRAY;
        return;
    }
    CHECK_EQ(place % type->alignment, 0);
    pair(&w->found, offset, place, count * type->size);
    for (size_t at = offset; t >= FIRST_STRUCT && at < offset + (count * type->size);
         at += type->size) {
        if (w->seen_as[at / 8] >> t & 1) {
            continue;
        }
        w->seen_as[at / 8] |= 1U << t;
        if (w->queued == w->room) {
            w->room = (2 * w->room) + 64;
            visit *more = realloc(w->queue, w->room * sizeof(visit));
            CHECK(more);
            w->queue = more;
        }
        w->queue[w->queued++] = (visit){at, t};
    }
}

static void follow(walker *w, visit v, model_link link) {
    const model *m = w->found.model;
    const size_t slot = v.offset + link.offset;
    const uintptr_t place = w->found.places[slot];
    if (link.kind == LINK_NESTED) {
        reach(w, slot, place, link.target, link.count);
        return;
    }
    for (size_t i = 0; i < 8; i++) {
        w->found.flags[slot + i] |= IS_SLOT;
    }
    const uintptr_t ours = model_read(m->arena + slot, 8);
    const uintptr_t theirs = model_read(match_view(&w->found, place), 8);
    if (!ours || link.kind == LINK_CLEARED) {
        CHECK_EQ(theirs, 0);
    } else if (link.kind == LINK_CURSOR) {
        CHECK_EQ(theirs - model_read(match_view(&w->found, place - 8), 8),
                 ours - model_read(m->arena + slot - 8, 8));
    } else {
        reach(w, ours - m->base, theirs, link.target, link.count);
    }
}

match match_copy(const model *m, const void *copy) {
    walker w = {.found = {.model = m,
                          .flags = calloc(m->used + 1, 1),
                          .places = calloc(m->used + 1, sizeof(uintptr_t)),
                          .block = info_of(copy)},
                .seen_as = calloc((m->used / 8) + 1, sizeof(uint32_t))};
    CHECK(w.found.flags && w.found.places && w.seen_as);
    if (w.found.block.base) {
        w.found.image = malloc(w.found.block.size);
        CHECK_OK(cairn_copy(w.found.image, w.found.block.base, w.found.block.size, NULL));
    }
    reach(&w, m->root, (uintptr_t)copy, ROOT_TYPE, m->root_count);
    while (w.queued > 0) {
        const visit v = w.queue[--w.queued];
        model_link links[MOST_LINKS];
        const size_t count = model_links(&m->types.of[v.type], m->arena + v.offset, links);
        w.found.flags[v.offset] |= v.type < FIRST_POINTER ? IS_FIRST_WORD : 0;
        for (size_t i = 0; i < count; i++) {
            follow(&w, v, links[i]);
        }
    }
    for (size_t at = 0; at < m->used; at++) {
        if ((w.found.flags[at] & (IS_REACHED | IS_SLOT)) == IS_REACHED) {
            CHECK_EQ(*match_view(&w.found, w.found.places[at]), m->arena[at]);
        }
    }
    free(w.queue);
    free(w.seen_as);
    return w.found;
}

void match_end(match *found) {
    free(found->flags);
    free(found->places);
    free(found->image);
}
