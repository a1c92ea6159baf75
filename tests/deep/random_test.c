/* Seeded random graphs of random types go every way, and are refreshed both ways. */
#include "deep/layout.h"
#include "deep/walk.h"
#include "match.h"

#undef KIB
#undef MIB
#undef GIB
#include "pools.h"

#include <stdlib.h>

static const cairn_type *type_of(const model *m) {
    return &m->described[ROOT_TYPE];
}

static void check_matches(const model *m, const void *copy) {
    match found = match_copy(m, copy);
    match_end(&found);
}

static void *checked_copy(const model *m, const void *root, cairn_deep_way way) {
    void *copy = NULL;
    CHECK_OK(cairn_deep_copy(&copy, root, m->root_count, type_of(m), way, NULL));
    CHECK_EQ(info_of(copy).kind,
             way == CAIRN_DEVICE_TO_HOST ? CAIRN_KIND_FOREIGN : CAIRN_KIND_DEVICE);
    check_matches(m, copy);
    return copy;
}

/* The sanitizers, or else glibc, see to it that these are just the blocks that were allocated. */
static void check_as_nodes(const model *m, const void *root) {
    void *copy = NULL;
    CHECK_OK(cairn_deep_copy(&copy, root, m->root_count, type_of(m), CAIRN_DEVICE_TO_MALLOC, NULL));
    match found = match_copy(m, copy);
    for (size_t at = 0; at <= m->used; at++) {
        if (found.flags[at] && !(found.flags[at] & IS_JOINED)) {
            free((void *)found.places[at]);
        }
    }
    match_end(&found);
}

static bool is_on_device(const model *m) {
    return m->base != (uintptr_t)m->arena;
}

static void check_refreshes(model *m, void *copy) {
    match found = match_copy(m, copy);
    for (size_t at = 0; at < m->used; at++) {
        m->arena[at] = (char)(m->arena[at] + (found.flags[at] & IS_FIRST_WORD ? 1 : 0));
    }
    if (is_on_device(m)) {
        CHECK_OK(cairn_copy((void *)m->base, m->arena, m->used, NULL));
    }
    CHECK_OK(cairn_deep_refresh(copy, model_root(m), type_of(m), NULL));
    match_end(&found);

    /* Now the copy changes. Nothing else of the arena may, be it a pointer or a neighbour. */
    found = match_copy(m, copy);
    char *expected = malloc(m->used);
    CHECK(expected);
    memcpy(expected, m->arena, m->used);
    for (size_t at = 0; at < m->used; at++) {
        if (found.flags[at] & IS_FIRST_WORD) {
            expected[at] = ++*match_view(&found, found.places[at]);
        }
    }
    if (found.image) {
        CHECK_OK(cairn_copy(found.block.base, found.image, found.block.size, NULL));
    }
    CHECK_OK(cairn_deep_refresh(model_root(m), copy, type_of(m), NULL));
    if (is_on_device(m)) {
        CHECK_OK(cairn_copy(m->arena, (void *)m->base, m->used, NULL));
    }
    CHECK(memcmp(m->arena, expected, m->used) == 0);
    free(expected);
    match_end(&found);
}

static size_t check_layout(const model *m) {
    survey s = {.function = __func__, .chart = {.memory = scratch_begin(), .is_of_host = true}};
    CHECK_OK(schema_compile(&s.schema, __func__, type_of(m), ARENA_BYTES, s.chart.memory));
    CHECK_OK(walk_from(&s, (uintptr_t)model_root(m), m->root_count));
    CHECK_OK(layout_make(&s));
    const char *broken = layout_check(&s);
    if (broken) {
        fail_test(__FILE__, __LINE__, "%s", broken);
    }
    scratch_end(s.chart.memory);
    return s.size;
}

static size_t from_the_host(uint64_t seed, size_t arrays) {
    model *m = model_create(seed, arrays, 0);
    const size_t size = check_layout(m);
    void *up = checked_copy(m, model_root(m), CAIRN_HOST_TO_DEVICE);
    CHECK_EQ(info_of(up).size, size);
    CHECK_OK(cairn_deep_free(checked_copy(m, up, CAIRN_DEVICE_TO_HOST), NULL));
    check_as_nodes(m, up);
    check_refreshes(m, up);
    CHECK_OK(cairn_deep_free(up, NULL));
    model_destroy(m);
    return size;
}

static void from_a_device(uint64_t seed, size_t arrays) {
    void *arena = NULL;
    CHECK_OK(cairn_alloc_aligned(&arena, ARENA_BYTES, 4096, NULL));
    model *m = model_create(seed, arrays, (uintptr_t)arena);
    CHECK_OK(cairn_copy(arena, m->arena, m->used, NULL));
    check_as_nodes(m, model_root(m));
    void *copy =
        checked_copy(m, model_root(m), seed % 2 ? CAIRN_DEVICE_TO_HOST : CAIRN_DEVICE_TO_DEVICE);
    check_refreshes(m, copy);
    CHECK_OK(cairn_deep_free(copy, NULL));
    CHECK_OK(cairn_free(arena, NULL));
    model_destroy(m);
}

/* DEEP_SEEDS multiplies the number of graphs. */
static void run_seeds(uint64_t count, size_t most_arrays, size_t least_mean_size) {
    setenv("CAIRN_COPY_THREADS", "4", 0);
    start_gpu();
    const char *factor = getenv("DEEP_SEEDS");
    count *= factor ? strtoull(factor, NULL, 10) : 1;
    size_t total = 0;
    for (uint64_t seed = most_arrays; seed < most_arrays + count; seed++) {
        const size_t arrays = most_arrays - (seed % (most_arrays / 2));
        total += from_the_host(seed, arrays);
        from_a_device(seed, arrays);
    }
    CHECK_LE(least_mean_size * count, total);
    check_pool_empties(default_pool(0));
}

static void small_graphs(void) {
    run_seeds(60, 4, 1000);
}

static void middling_graphs(void) {
    run_seeds(6, 40, 50000);
}

static void graphs_for_several_threads(void) {
    run_seeds(2, 1500, 1000000);
}

RUN_TESTS_SHARING_A_GPU(TEST(small_graphs), TEST(middling_graphs), TEST(graphs_for_several_threads))
