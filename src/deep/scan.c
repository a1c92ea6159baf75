#include "deep/scan.h"

#include "deep/claim.h"
#include "deep/reach.h"

enum { BATCH = 128, ELEMENTS_AT_ONCE = 64 };

static void follow_pointers(scanner *s, const step *st, const char *slots) {
    for (size_t i = 0; i < st->slots; i++) {
        const uintptr_t target = pointer_at(slots, i * WORD);
        if (st->target->pattern) {
            make_room_to_sight(s, 1);
            s->sighted = sight(s, s->sighted, target, st->index);
        } else if (target) {
            reach_targets(s, st, target, 1);
        }
    }
}

static void take_step(scanner *s, const shape *sh, const step *st, uintptr_t address,
                      const char *object) {
    if (!step_applies(st, object)) {
        return;
    }
    const uintptr_t slot = address + st->offset;
    const bool is_set_aside = st->action == ACTION_CURSOR && s->crew->survey->purpose == FOR_NODES;
    if (!st->is_in_pattern && !is_set_aside) {
        chart_mark_words(&s->scribe, st->action == ACTION_CLEAR ? LAYER_CLEARED : sh->layer, slot,
                         slot + (st->slots * WORD), UINT64_MAX);
    }
    if (st->action == ACTION_POINTERS) {
        follow_pointers(s, st, object + st->offset);
    } else if (st->action == ACTION_INLINE) {
        reach_inline(s, st, address, object);
    } else if (st->action == ACTION_ARRAY && pointer_at(object, st->offset)) {
        reach_targets(s, st, pointer_at(object, st->offset), step_length(st, object));
    } else if (st->action == ACTION_CURSOR && pointer_at(object, st->offset)) {
        reach_cursor(s, st, address, object);
    }
}

static NEVER_INLINE void take_other_steps(scanner *s, const shape *sh, uintptr_t address,
                                          const char *object) {
    for (const step *st = sh->steps; st < sh->steps_end; st++) {
        if (!st->is_routine) {
            take_step(s, sh, st, address, object);
        }
    }
}

ALWAYS_INLINE void scan_value(scanner *s, const shape *sh, uintptr_t address, const char *object) {
    make_room_to_sight(s, sh->routine_count);
    size_t sighted = s->sighted;
    for (const routine *r = sh->routines, *end = r + sh->routine_count; r < end; r++) {
        sighted = sight(s, sighted, pointer_at(object, r->offset), r->step);
    }
    s->sighted = sighted;
    if (!sh->is_all_routine) {
        take_other_steps(s, sh, address, object);
    }
}

static NEVER_INLINE const char *view_with_care(scanner *s, uintptr_t address, size_t size) {
    const survey *sv = s->crew->survey;
    if (mirror_readable_until(&sv->chart, address, address + size) < address + size) {
        return NULL;
    }
    if (!s->buffer && size > TILE - (address % TILE)) {
        s->buffer = scratch_take_for_values(sv->chart.memory, sv->schema.largest_scanned);
        if (!s->buffer) {
            scanner_lack_memory(s);
            return NULL;
        }
    }
    return mirror_view(&sv->chart, address, size, s->buffer);
}

/* The value's bytes, or NULL if some are not in the mirror. */
ALWAYS_INLINE const char *view(scanner *s, uintptr_t address, size_t size) {
    const char *object = mirror_glance(s->scribe.chart, address, size);
    return LIKELY(object) ? object : view_with_care(s, address, size);
}

/* A marked byte has been seen by someone who goes on to the zero, so suffixes cost little. */
static void scan_string(scanner *s, const step *st, uintptr_t address) {
    chart *c = s->scribe.chart;
    if (layer_bytes(chart_find_layer(c, LAYER_TEXT, address), address) >> (address % BYTE_CELL) &
        1) {
        return;
    }
    const size_t room =
        mirror_readable_until(c, address, round_down(address, PAGE) + PAGE) - address;
    if (room == 0) {
        scanner_wait_for_bytes(s, st, address, CLAIMED);
        return;
    }
    const size_t length = strnlen(mirror_view(c, address, room, NULL), room);
    chart_mark_bytes(&s->scribe, LAYER_TEXT, address, address + size_min(length + 1, room));
    reach_join(s, address, address + length + 1);
    if (length == room) {
        scanner_push(s, st, address + room, CLAIMED);
    }
}

/* Only some at a time, so that what they lead to is done before it piles up. */
static void scan_array(scanner *s, const step *st, task t) {
    const shape *sh = st->target;
    const size_t count = size_min(t.count, ELEMENTS_AT_ONCE);
    if (!view(s, t.address, sh->size)) {
        scanner_wait_for_bytes(s, st, t.address, t.count);
        return;
    }
    if (count < t.count) {
        scanner_push(s, st, t.address + (count * sh->size), t.count - count);
    }
    for (size_t i = 0; i < count; i++) {
        const uintptr_t address = t.address + (i * sh->size);
        const char *object = view(s, address, sh->size);
        if (!object) {
            scanner_wait_for_bytes(s, st, address, count - i);
            return;
        }
        if (claim_value(s, sh, address)) {
            scan_value(s, sh, address, object);
        }
    }
    s->scanned += count;
}

static NEVER_INLINE void run_task(scanner *s, task t) {
    const step *st = s->crew->survey->schema.steps[t.step];
    const shape *sh = st->target;
    if (sh->form == FORM_STRING) {
        scan_string(s, st, t.address);
    } else if (sh->form == FORM_SCANNED && t.count != CLAIMED) {
        scan_array(s, st, t);
    } else if (sh->form == FORM_SCANNED) {
        const char *object = view(s, t.address, sh->size);
        if (object) {
            scan_value(s, sh, t.address, object);
        } else {
            scanner_wait_for_bytes(s, st, t.address, CLAIMED);
        }
    }
}

/* ---- Few tasks, as in a list or a small tree ----
 *
 * A batch would have little to overlap, and would make each value wait for the claim on the one
 * before. So these go one by one, oldest first, with branches that let the CPU run ahead. */

enum { TRAIL = 64, TRAIL_WIDTH = TRAIL - (WORD_CELL / WORD), FEW_TASKS = 4, LONGEST_STROLL = 4096 };

/* The counts of a ring of tasks, and the layer that was claimed in last. */
typedef struct trail {
    size_t begun;
    size_t added;
    uint64_t last_key;
    layer *last_layer;
} trail;

ALWAYS_INLINE bool claim_on_trail(scanner *s, manner how, trail *tr, const shape *sh,
                                  uintptr_t address) {
    const uint64_t key = chart_key(sh->layer, address);
    if (key != tr->last_key) {
        tr->last_key = key;
        tr->last_layer = chart_layer(s->scribe.chart, sh->layer, address);
    }
    return claim_by_pattern(s, how, sh, address,
                            chart_cell(&s->scribe, tr->last_layer, address, WORD_CELL));
}

ALWAYS_INLINE void stroll_in(scanner *s, manner how) {
    const shape **targets = s->crew->survey->schema.targets;
    task ring[TRAIL];
    trail tr = {0};
    const size_t height = s->height;
    s->height = 0;
    for (size_t i = 0; i < height; i++) {
        const task t = s->stack[i];
        *(t.count == CLAIMED && targets[t.step]->pattern ? &ring[tr.added++]
                                                         : &s->stack[s->height++]) = t;
    }
    while (tr.added - tr.begun - 1 < TRAIL_WIDTH && tr.begun < LONGEST_STROLL) {
        const uintptr_t address = ring[tr.begun % TRAIL].address;
        const shape *sh = targets[ring[tr.begun % TRAIL].step];
        const char *object = mirror_glance(s->scribe.chart, address, sh->size);
        if (!object) {
            break;
        }
        tr.begun++;
        for (const routine *r = sh->routines, *end = r + sh->routine_count; r < end; r++) {
            const uintptr_t next = pointer_at(object, r->offset);
            if (next && is_usable_sighting(s, next, r->step) &&
                claim_on_trail(s, how, &tr, targets[r->step], next)) {
                __builtin_prefetch((const void *)next);
                ring[tr.added % TRAIL].address = next;
                ring[tr.added++ % TRAIL].step = r->step;
            }
        }
        if (UNLIKELY(!sh->is_all_routine)) {
            take_other_steps(s, sh, address, object);
        }
    }
    s->scanned += tr.begun;
    for (size_t i = tr.begun; i < tr.added; i++) {
        scanner_push_task(s, (task){ring[i % TRAIL].address, CLAIMED, ring[i % TRAIL].step});
    }
}

/* The commonest manner is compiled by itself. */
static NEVER_INLINE void stroll(scanner *s) {
    const manner how = manner_of(s);
    if (how.is_alone && how.purpose == FOR_A_BLOCK) {
        stroll_in(s, (manner){true, FOR_A_BLOCK});
    } else {
        stroll_in(s, how);
    }
}

void scan_some(scanner *s) {
    if (s->height <= FEW_TASKS) {
        stroll(s);
    }
    const shape **targets = s->crew->survey->schema.targets;
    const size_t count = size_min(s->height, BATCH);
    task batch[BATCH];
    const char *objects[BATCH];
    s->height -= count;
    s->scanned += count;
    for (size_t i = 0; i < count; i++) {
        batch[i] = s->stack[s->height + i];
        const size_t size = targets[batch[i].step]->size;
        objects[i] = mirror_glance(s->scribe.chart, batch[i].address, size);
        __builtin_prefetch(objects[i]);
    }
    for (size_t i = 0; i < count; i++) {
        const shape *sh = targets[batch[i].step];
        if (LIKELY(batch[i].count == CLAIMED && sh->pattern && objects[i])) {
            scan_value(s, sh, batch[i].address, objects[i]);
        } else {
            run_task(s, batch[i]);
        }
    }
    claim_sightings(s);
}
