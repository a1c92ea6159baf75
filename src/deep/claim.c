#include "deep/claim.h"

/* No range may end later, so that rounding one up never wraps. */
#define LAST_END (UINTPTR_MAX - GIB)

void claim_extras(scanner *s, const shape *sh, uintptr_t address) {
    const purpose why = s->crew->survey->purpose;
    if (why == FOR_A_REFRESH && sh->pattern) {
        chart_mark_words(&s->scribe, shape_starts(sh), address, address + WORD, REACHED_HALF);
    }
    if (why == FOR_NODES) {
        chart_mark_bytes(&s->scribe, LAYER_JOINED, address + 1, address + sh->size);
    }
    if (sh->alignment > GRAIN) {
        chart_keep_alignment(s->scribe.chart, address, sh->alignment);
    }
}

static NEVER_INLINE void prefetch_extras(const scanner *s, const shape *sh, uintptr_t address) {
    const bool is_joins = s->crew->survey->purpose == FOR_NODES;
    const layer *l =
        chart_find_layer(s->scribe.chart, is_joins ? LAYER_JOINED : shape_starts(sh), address);
    const mark_cell *leaf = l ? LOAD_ACQUIRE(l->leaves[page_in_tile(address)]) : NULL;
    if (leaf) {
        __builtin_prefetch((const void *)&leaf[address % PAGE / (is_joins ? BYTE_CELL : WORD_CELL)],
                           1);
    }
}

uint64_t claim_two_cells(scanner *s, const shape *sh, uintptr_t address, mark_cell *first) {
    const size_t shift = address % WORD_CELL / WORD;
    const uint64_t lower = (REACHED_HALF >> shift) * (1 + ((uint64_t)1 << 32));
    return cell_set(s->scribe.is_alone, first, (sh->pattern & lower) << shift) |
           cell_set(s->scribe.is_alone, first_cell(s, sh, round_up(address, WORD_CELL)),
                    (sh->pattern & ~lower) >> (32 - shift));
}

bool claim_value(scanner *s, const shape *sh, uintptr_t address) {
    if (sh->pattern) {
        return claim_by_pattern(s, manner_of(s), sh, address, first_cell(s, sh, address));
    }
    if (!chart_mark_bytes(&s->scribe, shape_starts(sh), address, address + 1)) {
        return false;
    }
    chart_mark_bytes(&s->scribe, LAYER_PLAIN, address, address + sh->size);
    claim_extras(s, sh, address);
    return true;
}

bool claim_is_possible(scanner *s, const step *st, uintptr_t address, size_t size) {
    if (UNLIKELY(address > LAST_END - size)) {
        scanner_report(s, (flaw){.kind = FLAW_WRAPS, .step = st, .pointer = address});
        return false;
    }
    if (UNLIKELY(address % WORD != 0 && size > 0 && st->target->has_slots)) {
        scanner_report(s, (flaw){.kind = FLAW_MISALIGNED, .step = st, .pointer = address});
        return false;
    }
    return true;
}

/* First all of their cells are asked for, so that those cache misses overlap. */
void claim_sightings(scanner *s) {
    const shape **targets = s->crew->survey->schema.targets;
    const lookup_table *index = LOAD_ACQUIRE(s->scribe.chart->layer_index.table);
    const manner how = manner_of(s);
    const size_t count = s->sighted;
    mark_cell *cells[SIGHTINGS];
    s->sighted = 0;
    for (size_t i = 0; i < count; i++) {
        const task t = s->sightings[i];
        if (!is_usable_sighting(s, t.address, t.step)) {
            return;
        }
        const layer_id id = targets[t.step]->layer;
        layer *l = lookup_in(index, chart_key(id, t.address));
        l = LIKELY(l) ? l : chart_add_layer(s->scribe.chart, id, t.address);
        cells[i] = chart_cell(&s->scribe, l, t.address, WORD_CELL);
        __builtin_prefetch((const void *)cells[i], 1);
        if (UNLIKELY(how.purpose != FOR_A_BLOCK)) {
            prefetch_extras(s, targets[t.step], t.address);
        }
    }
    if (s->height + count > STACK_TASKS) {
        scanner_give(s, BUNDLE_TASKS);
    }
    task *top = s->stack + s->height;
    for (size_t i = 0; i < count; i++) {
        const task t = s->sightings[i];
        const bool is_new = claim_by_pattern(s, how, targets[t.step], t.address, cells[i]);
        *top = t;
        top += is_new;
        const uintptr_t bytes = (uintptr_t)mirror_glance(s->scribe.chart, t.address, 0);
        __builtin_prefetch((const void *)(is_new ? bytes : (uintptr_t)top), 0, 2);
    }
    s->height = (size_t)(top - s->stack);
}
