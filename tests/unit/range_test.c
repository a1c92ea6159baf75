/* Placement and the address table, against a model that has a cell for every unit. */
#include "base/size.h"
#include "check.h"
#include "range/index.h"
#include "range/table.h"

#include <pthread.h>

enum { UNITS = 1 << 15, SLOTS = 200, STEPS = 20000, THREADS = 4 };

/* Across a root entry's edge, to reach every kind of node. */
#define BASE (((uintptr_t)5 << TABLE_ROOT_BITS) - (3 * MIB))
#define SPAN ((size_t)UNITS * BLOCK_UNIT)

typedef struct walk {
    range_index index;
    spares spares;
    block *live[SLOTS];
    uintptr_t owner[UNITS]; /* the start of the live block that covers each unit, or 0 */
    uint64_t seed;
} walk;

static void paint(walk *w, const block *b, uintptr_t before, uintptr_t after) {
    for (uintptr_t at = block_start(b); at < block_end(b); at += BLOCK_UNIT) {
        CHECK_EQ(w->owner[(at - BASE) / BLOCK_UNIT], before);
        w->owner[(at - BASE) / BLOCK_UNIT] = after;
    }
}

static size_t largest_hole(const walk *w) {
    size_t largest = 0;
    for (size_t unit = 0, run = 0; unit < UNITS; unit++) {
        run = w->owner[unit] ? 0 : run + BLOCK_UNIT;
        largest = size_max(largest, run);
    }
    return largest;
}

static size_t random_units(uint64_t *seed, unsigned bits) {
    const uint64_t most = (uint64_t)1 << (next_random(seed) % bits);
    return 1 + (next_random(seed) % most);
}

static block *take(walk *w) {
    const size_t size = random_units(&w->seed, 14) * BLOCK_UNIT;
    block *b = index_find(&w->index, size);
    if (!b) {
        CHECK_LE(largest_hole(w), size + (size / INDEX_COLUMNS));
        return NULL;
    }
    const size_t skipped =
        next_random(&w->seed) % 4 ? 0 : next_random(&w->seed) % (b->size - size + 1);
    b = index_carve(&w->index, b, block_start(b) + round_down(skipped, BLOCK_UNIT), size,
                    &w->spares);
    CHECK_EQ(b->size, size);
    paint(w, b, 0, block_start(b));
    STORE_RELAXED(b->holder, HOLDER_LIVE);
    *table_place(block_start(b), size) = b;
    return b;
}

static void check_lookup(const walk *w, uintptr_t address) {
    const uintptr_t owner = w->owner[(address - BASE) / BLOCK_UNIT];
    CHECK_EQ(table_find(address) != NULL, owner == address);
    const uintptr_t start = table_find_before(address, BASE);
    CHECK(owner ? start == owner : !start || block_end(table_find(start)) <= address);
}

static void random_walks_agree_with_the_model(void) {
    static walk w = {.seed = 1};
    CHECK(spares_reserve(&w.spares, (2 * SLOTS) + 4));
    index_set_top(&w.index,
                  index_put(&w.index, block_make_segment(BASE, SPAN, 0, &w.spares), &w.spares));
    for (int step = 0; step < STEPS + SLOTS; step++) {
        block **slot = &w.live[step < STEPS ? next_random(&w.seed) % SLOTS : (size_t)step - STEPS];
        if (*slot) {
            const uintptr_t start = block_start(*slot);
            paint(&w, *slot, start, 0);
            index_put(&w.index, *slot, &w.spares);
            *slot = NULL;
            check_lookup(&w, start);
        } else if (step < STEPS) {
            *slot = take(&w);
            check_lookup(&w, *slot ? block_start(*slot) : BASE);
        }
        check_lookup(&w, BASE + (next_random(&w.seed) % SPAN));
        CHECK(!index_check(&w.index));
    }
    CHECK_EQ(index_find(&w.index, SPAN)->size, SPAN);
    CHECK(!table_find(UINTPTR_MAX) && !table_find(0));
}

static void bins_rise_with_size_up_to_the_limit(void) {
    unsigned last = 0;
    for (size_t size = BLOCK_UNIT; size < INDEX_SIZE_LIMIT;
         size += round_up(size / 40, BLOCK_UNIT)) {
        CHECK(index_bin(size) == last || index_bin(size) == last + 1);
        last = index_bin(size);
    }
    CHECK_EQ(index_bin(INDEX_SIZE_LIMIT - BLOCK_UNIT), INDEX_BINS - 1);
}

static void the_checker_notices_damage(void) {
    static range_index index;
    spares records = {0};
    CHECK(spares_reserve(&records, 1));
    block *b = index_put(&index, block_make_segment(BASE, SPAN, 0, &records), &records);
    CHECK(!index_check(&index));
    b->size /= 2;
    CHECK(index_check(&index));
    b->size *= 2;
    index.rows = 0;
    CHECK(index_check(&index));
}

typedef struct holder {
    range_index index;
    spares spares;
    uint64_t seed;
} holder;

static _Atomic(block *) exchange[SLOTS];

/* Blocks pass between threads, so each thread's neighbours are soon the others'. */
static void *trade_blocks(void *user) {
    holder *self = user;
    for (int step = 0; step < STEPS; step++) {
        CHECK(spares_reserve(&self->spares, 1));
        const size_t size = random_units(&self->seed, 6) * BLOCK_UNIT;
        block *b = index_find(&self->index, size);
        if (b) {
            index_take(&self->index, b, size, &self->spares);
            block_set_holder(b, NULL);
        }
        b = atomic_exchange(&exchange[next_random(&self->seed) % SLOTS], b);
        if (b) {
            index_put(&self->index, b, &self->spares);
        }
        spares_trim(&self->spares, 4);
    }
    return NULL;
}

static void neighbours_change_under_different_holders_at_once(void) {
    static holder holders[THREADS];
    static holder all;
    pthread_t threads[THREADS];
    CHECK(spares_reserve(&all.spares, THREADS));
    block *rest = block_make_segment(BASE, SPAN, 0, &all.spares);
    for (size_t i = 0; i < THREADS; i++) {
        block *share = rest;
        rest = i + 1 < THREADS ? block_split(share, SPAN / THREADS, &all.spares) : NULL;
        index_put(&holders[i].index, share, &all.spares);
        holders[i].seed = i;
    }
    for (size_t i = 0; i < THREADS; i++) {
        CHECK_EQ(pthread_create(&threads[i], NULL, trade_blocks, &holders[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        CHECK_EQ(pthread_join(threads[i], NULL), 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        CHECK(!index_check(&holders[i].index));
        for (block *b = index_take_all(&holders[i].index, 0), *next = NULL; b; b = next) {
            next = b->link;
            index_put(&all.index, b, &all.spares);
        }
    }
    for (size_t i = 0; i < SLOTS; i++) {
        if (exchange[i]) {
            index_put(&all.index, exchange[i], &all.spares);
        }
    }
    CHECK(index_find(&all.index, SPAN));
}

RUN_TESTS(TEST(random_walks_agree_with_the_model), TEST(bins_rise_with_size_up_to_the_limit),
          TEST(the_checker_notices_damage), TEST(neighbours_change_under_different_holders_at_once))
