/* Claiming marks a scanned value in the chart. Of all who claim one, at least one and seldom two
 * are told that it is new, and go on to scan it. */
#ifndef CAIRN_DEEP_CLAIM_H
#define CAIRN_DEEP_CLAIM_H

#include "deep/layout.h"
#include "deep/scanner.h"

/* Reports a flaw unless the step's target can lie there. */
bool claim_is_possible(scanner *s, const step *st, uintptr_t address, size_t size);

bool claim_value(scanner *s, const shape *sh, uintptr_t address);

/* Those that are new become tasks. */
void claim_sightings(scanner *s);

/* The rare parts of claim_by_pattern. */
void claim_extras(scanner *s, const shape *sh, uintptr_t address);
uint64_t claim_two_cells(scanner *s, const shape *sh, uintptr_t address, mark_cell *first);

ALWAYS_INLINE bool has_extras(purpose why, const shape *sh) {
    return why != FOR_A_BLOCK || sh->alignment > GRAIN;
}

ALWAYS_INLINE mark_cell *first_cell(scanner *s, const shape *sh, uintptr_t address) {
    return chart_cell(&s->scribe, chart_layer(s->scribe.chart, sh->layer, address), address,
                      WORD_CELL);
}

/* What a loop of claims needs, where the compiler can keep it in registers. */
typedef struct manner {
    bool is_alone;
    purpose purpose;
} manner;

ALWAYS_INLINE manner manner_of(const scanner *s) {
    return (manner){s->scribe.is_alone, s->crew->survey->purpose};
}

ALWAYS_INLINE bool claim_by_pattern(scanner *s, manner how, const shape *sh, uintptr_t address,
                                    mark_cell *first) {
    const size_t offset = address % WORD_CELL;
    const uint64_t fresh = LIKELY(offset + sh->size <= WORD_CELL)
                               ? cell_set(how.is_alone, first, sh->pattern << (offset / WORD))
                               : claim_two_cells(s, sh, address, first);
    if (UNLIKELY(has_extras(how.purpose, sh)) && fresh) {
        claim_extras(s, sh, address);
    }
    return fresh != 0;
}

ALWAYS_INLINE bool is_usable_sighting(scanner *s, uintptr_t address, uint32_t step_index) {
    return LIKELY(!(address & (~(UINTPTR_MAX >> 1) | (WORD - 1)))) ||
           claim_is_possible(s, s->crew->survey->schema.steps[step_index], address, WORD_CELL);
}

/* There is room for it. Whether a pointer is NULL is hard to foresee, so there is no branch. */
ALWAYS_INLINE size_t sight(scanner *s, size_t sighted, uintptr_t target, uint32_t step_index) {
    s->sightings[sighted] = (task){target, CLAIMED, step_index};
    return sighted + (target != 0);
}

ALWAYS_INLINE void make_room_to_sight(scanner *s, size_t count) {
    if (UNLIKELY(s->sighted + count > SIGHTINGS)) {
        claim_sightings(s);
    }
}

#endif
