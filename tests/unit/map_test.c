#include "check.h"
#include "range/map.h"

#include <stdbool.h>
#include <stdlib.h>

enum { CELLS = 300, CELL = 16 };

/* Each cell holds at most one span, so none overlap. */
static void disjoint_spans_match_a_model(void) {
    static span spans[CELLS];
    static bool is_in[CELLS];
    span_map map = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 20000; step++) {
        const size_t i = next_random(&seed) % CELLS;
        if (is_in[i]) {
            map_remove(&map, &spans[i]);
        } else {
            spans[i].start = (i * CELL) + (next_random(&seed) % (CELL / 2));
            spans[i].end = spans[i].start + 1 + (next_random(&seed) % (CELL / 2));
            map_insert(&map, &spans[i]);
        }
        is_in[i] = !is_in[i];
        CHECK(!map_check(&map));
        CHECK(map_find(&map, spans[i].start, spans[i].end) == (is_in[i] ? &spans[i] : NULL));

        const uintptr_t start = next_random(&seed) % ((size_t)CELLS * CELL);
        const uintptr_t end = start + 1 + (next_random(&seed) % ((size_t)3 * CELL));
        const span *first = NULL;
        for (size_t j = CELLS; j-- > 0;) {
            first = is_in[j] && spans[j].start < end && spans[j].end > start ? &spans[j] : first;
        }
        CHECK(map_first_in(&map, start, end) == first);
        const span *next = NULL;
        for (size_t j = CELLS - 1; j > i; j--) {
            next = is_in[j] ? &spans[j] : next;
        }
        CHECK(map_after(&map, spans[i].start, spans[i].end) == next);
    }
}

/* The checker fails a map that is much deeper than a balanced one. */
static void nested_spans_in_order_stay_balanced(void) {
    enum { COUNT = 200000 };
    span *spans = calloc(COUNT, sizeof *spans);
    CHECK(spans);
    span_map map = {0};
    for (size_t i = 0; i < COUNT; i++) {
        spans[i] = (span){.start = COUNT - (i / 2), .end = ((size_t)3 * COUNT) - i};
        map_insert(&map, &spans[i]);
    }
    CHECK(!map_check(&map));
    for (size_t i = 0; i < COUNT; i++) {
        CHECK(map_find(&map, spans[i].start, spans[i].end) == &spans[i]);
        map_remove(&map, &spans[i]);
    }
    CHECK(!map.root);
    free(spans);
}

static void the_checker_notices_disorder(void) {
    span spans[] = {{.start = 1, .end = 2}, {.start = 3, .end = 4}};
    span_map map = {0};
    map_insert(&map, &spans[0]);
    map_insert(&map, &spans[1]);
    spans[0].start = 9;
    CHECK(map_check(&map));
}

RUN_TESTS(TEST(disjoint_spans_match_a_model), TEST(nested_spans_in_order_stay_balanced),
          TEST(the_checker_notices_disorder))
