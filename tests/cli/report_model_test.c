/* The report's analysis, beside a model that keeps every step and adds up anew for each question.
 * It is linked so that its host allocations can be made to fail. */
#include "host_memory.h"
#include "report_fixture.h"

enum { MOST_STEPS = 30000, MOST_LIVE = 40, MEMORIES = 4 };

static const uint8_t memories[MEMORIES] = {0, 3, PINNED_MEMORY, MANAGED_MEMORY};
static const char *const memory_cells[MEMORIES] = {"0,device", "3,device", ",pinned", ",managed"};

typedef struct model_block {
    uint64_t born; /* the step; 0 for no block */
    uint64_t size;
    origin origin;
} model_block;

typedef struct model_state {
    uint64_t time;
    uint64_t held[MEMORIES];
    model_block blocks[MOST_LIVE];
} model_state;

static model_state states[MOST_STEPS + 1]; /* after each step */
static uint64_t step_count;
static uint64_t failure_steps[MEMORY_COUNT]; /* those before the last failure */

static void print_reference(FILE *file, uint32_t number, char end) {
    if (number) {
        fprintf(file, "%u", 100 - number);
    }
    fputc(end, file);
}

static void take_step(FILE *file, model_state *s, uint64_t *seed, uint32_t variety) {
    const wide id = next_random(seed) % MOST_LIVE;
    const wide memory = next_random(seed) % MEMORIES;
    const wide choice = next_random(seed) % 10;
    const wide size = next_random(seed) % variety << next_random(seed) % 4 * 10;
    const wide time = s->time += next_random(seed) % 300 ? next_random(seed) % 3 : 5000;
    model_block *b = &s->blocks[id];
    if (next_random(seed) % 50 == 0) {
        fprintf(file, "x,,1,0,%llu,1,%s\n", time, memory_cells[memory]);
        failure_steps[memories[memory]] = step_count;
    }
    if (choice == 0) {
        fprintf(file, "h,,%llu,,%llu,1,%s\n", size, time, memory_cells[memory]);
        s->held[memory] = size;
    } else if (!b->born) {
        const uint32_t label = (uint32_t)(next_random(seed) % variety);
        const uint32_t site = (uint32_t)(next_random(seed) % variety);
        *b = (model_block){(uint64_t)(s - states), size, {label, site, memories[memory]}};
        fprintf(file, "a,0x%llx,%llu,0,%llu,1,%s,", id, size, time, memory_cells[memory]);
        print_reference(file, site, ',');
        print_reference(file, label, '\n');
    } else if (choice < 3) {
        fprintf(file, "r,0x%llx,%llu,0,%llu\n", id, size, time);
        b->size = size;
    } else {
        fprintf(file, "f,0x%llx,%llu,0,%llu\n", id, (wide)b->size, time);
        *b = (model_block){0};
    }
}

static FILE *random_trace(uint64_t seed, uint64_t steps, uint32_t variety) {
    FILE *file = start_trace();
    for (uint32_t i = 1; i < variety; i++) {
        fprintf(file, "l,%u,,,,,,,,,,label %u\ns,%u,,,,,,,,,,site %u\n", 100 - i, i, 100 - i, i);
    }
    memset(failure_steps, 0, sizeof failure_steps);
    for (step_count = 0; step_count < steps; step_count++) {
        states[step_count + 1] = states[step_count];
        take_step(file, &states[step_count + 1], &seed, variety);
    }
    return file;
}

static bool shares_row(const model_block *b, table_kind kind, const group *g) {
    const bool same_label = b->origin.label == g->origin.label;
    const bool same_site = b->origin.site == g->origin.site;
    const bool is_nameless = !g->origin.label && !g->origin.site;
    const bool is_alike = same_label && same_site && (!is_nameless || b->size == g->size);
    const bool answers[TABLE_KINDS] = {same_label, same_site, b->size == g->size, is_alike,
                                       is_alike};
    return answers[kind];
}

/* Of the blocks that share a row with the group, or without one of all. */
static amount model_live(uint64_t step, uint8_t memory, table_kind kind, const group *g) {
    amount sum = {0};
    for (const model_block *b = states[step].blocks; b < states[step].blocks + MOST_LIVE; b++) {
        if (b->born && b->origin.memory == memory && (!g || shares_row(b, kind, g))) {
            sum = (amount){sum.bytes + b->size, sum.blocks + 1};
        }
    }
    return sum;
}

static void compare_tables(const report *r, uint8_t memory) {
    uint64_t peak_step = 0;
    amount peak = {0};
    for (uint64_t step = 1; step <= step_count; step++) {
        const amount live = model_live(step, memory, BY_SIZE, NULL);
        if (live.bytes > peak.bytes) {
            peak = live;
            peak_step = step;
        }
    }
    const memory_tally *m = &r->tally.memories[memory];
    CHECK(m->peak_live.bytes == peak.bytes && m->peak_live.blocks == peak.blocks);
    CHECK(m->peak.step == peak_step && m->peak.time == states[peak_step].time);
    const uint64_t steps[TABLE_KINDS] = {peak_step, peak_step, peak_step, step_count,
                                         failure_steps[memory]};
    for (table_kind kind = 0; kind < TABLE_KINDS; kind++) {
        const table *t = &r->tables.of[memory][kind];
        const uint64_t step = steps[kind];
        uint64_t bytes = 0;
        for (const table_row *row = t->rows; row < t->rows + t->count; row++) {
            const amount expected = model_live(step, memory, kind, row->sample);
            CHECK_EQ(row->amount.bytes, expected.bytes);
            CHECK_EQ(row->amount.blocks, expected.blocks);
            bytes += expected.bytes;
        }
        CHECK_EQ(bytes, model_live(step, memory, kind, NULL).bytes); /* no heavy row is missing */
    }
}

static void compare_points(const report *r, unsigned index) {
    const uint8_t memory = memories[index];
    const chart *c = r->charts[memory];
    const table *named = &r->tables.of[memory][c->basis];
    for (size_t i = 0; i < c->point_count; i++) {
        const chart_point *p = &c->points[i];
        const uint64_t step = p->when.step;
        CHECK(p->when.time == states[step].time && p->held == states[step].held[index]);
        CHECK_EQ(p->live, model_live(step, memory, BY_SIZE, NULL).bytes);
        for (uint32_t band = 0; band < NAMED_BANDS && band < named->count; band++) {
            CHECK_EQ(p->bands[band],
                     model_live(step, memory, c->basis, named->rows[band].sample).bytes);
        }
    }
}

static int bits_of(uint64_t number) {
    int bits = 0;
    for (; number; number /= 2) {
        bits++;
    }
    return bits;
}

static void compare_lives(const report *r, uint8_t memory) {
    const chart *c = r->charts[memory];
    static uint64_t bar_areas[MOST_STEPS + 1]; /* by the step of birth; 1 more than the area */
    memset(bar_areas, 0, sizeof bar_areas);
    uint64_t least = UINT64_MAX;
    for (const chart_bar *b = c->bars; b < c->bars + c->bar_count; b++) {
        const uint64_t end = b->freed.step ? b->freed.time : states[step_count].time;
        bar_areas[b->born.step] = 1 + b->group->size * (end - b->born.time);
        least = bar_areas[b->born.step] < least ? bar_areas[b->born.step] : least;
    }
    uint32_t lifetimes[MAGNITUDES][NEVER_ENDS + 1] = {{0}};
    uint32_t bars = 0;
    for (uint64_t i = 0; i < (step_count + 1) * MOST_LIVE; i++) {
        const uint64_t step = i / MOST_LIVE;
        const model_block *b = &states[step].blocks[i % MOST_LIVE];
        const bool stays = step == step_count;
        if (b->born && b->origin.memory == memory &&
            (stays || !states[step + 1].blocks[i % MOST_LIVE].born)) {
            const uint64_t life = states[step + !stays].time - states[b->born].time;
            lifetimes[bits_of(b->size)][stays ? NEVER_ENDS : bits_of(life)]++;
            const uint64_t area = 1 + b->size * life;
            CHECK(bar_areas[b->born] ? bar_areas[b->born] == area : area <= least);
            bars += bar_areas[b->born] != 0;
        }
    }
    CHECK(bars == c->bar_count && memcmp(lifetimes, c->lifetimes, sizeof lifetimes) == 0);
}

static void random_traces_agree_with_the_model(void) {
    for (uint32_t seed = 1; seed <= 40; seed++) {
        report *r =
            finish_trace(random_trace(seed, seed % 20 ? seed * seed : MOST_STEPS, seed + 1));
        for (unsigned i = 0; i < MEMORIES; i++) {
            compare_tables(r, memories[i]);
            if (r->charts[memories[i]]) {
                compare_points(r, i);
                compare_lives(r, memories[i]);
            }
        }
        report_free(r);
    }
}

static void key_tables_agree_with_an_array(void) {
    enum { KEYS = 600 };
    uint32_t model[KEYS];
    memset(model, 0xff, sizeof model);
    key_table keys = {0};
    uint64_t seed = 1;
    for (uint32_t step = 0; step < 200000; step++) {
        const uint32_t i = (uint32_t)(next_random(&seed) % KEYS);
        const table_key key = {i / 3, i % 3};
        CHECK_EQ(key_table_find(&keys, key), model[i]);
        if (next_random(&seed) % 10 < step / 20000) {
            CHECK_EQ(key_table_remove(&keys, key), model[i]);
            model[i] = NO_NUMBER;
        } else {
            model[i] = model[i] == NO_NUMBER ? step : model[i];
            CHECK_EQ(key_table_add(&keys, key, step), model[i]);
        }
    }
    key_table_free(&keys);
}

static void every_host_allocation_may_fail(void) {
    FILE *file = random_trace(1, 200, 10);
    fprintf(file, "c,,1,0,%llu,1,0,pinned-device,,,1\n", (wide)states[step_count].time);
    const int64_t bytes = host_memory().bytes;
    for (uint64_t failing = 0;; failing++) {
        const uint64_t faults = host_memory().faults;
        fail_host_memory(failing, false);
        refusal why;
        report *r = try_report(file, &why);
        stop_failing_host_memory();
        if (r) {
            CHECK(host_memory().faults == faults && failing > 100);
            report_free(r);
            fclose(file);
            return;
        }
        expect_text(why.cause, NO_HOST_MEMORY);
        CHECK_EQ(host_memory().bytes, bytes);
    }
}

RUN_TESTS(TEST(random_traces_agree_with_the_model), TEST(key_tables_agree_with_an_array),
          TEST(every_host_allocation_may_fail))
