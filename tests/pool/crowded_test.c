/* Pools with tens of thousands of small live blocks on one stream, which cairn keeps track of in
 * another way than a few. A block that has just been freed there is the likeliest to be reused. */
#include "crowd.h"

#include <stdlib.h>

#define LIMIT (64 * MIB)

static void check_is_described(const crowd *c, const member *m, size_t offset) {
    const cairn_pointer_info info = info_of(offset_by(m->ptr, offset));
    CHECK(info.kind == CAIRN_KIND_DEVICE && info.base == m->ptr && info.pool == c->pool);
    CHECK_EQ(info.size, m->size);
}

static void step_in(crowd *c, member *m) {
    if (pick(c, 64) > 0) {
        admit(c, m, pick_size(c), pick(c, 256) == 0 ? c->other : c->stream);
        return;
    }
    const size_t alignment = (size_t)512 << pick(c, 6);
    m->size = pick_size(c);
    CHECK_OK(cairn_pool_alloc(c->pool, &m->ptr, m->size, alignment, c->stream));
    CHECK_EQ((uintptr_t)m->ptr % alignment, 0);
    note_allocation(c, m->size);
}

static void step_out(crowd *c, member *m) {
    if (pick(c, 16) == 0) {
        check_is_described(c, m, pick(c, m->size));
    }
    if (pick(c, 256) == 0) {
        CHECK_OK(cairn_mark_used(m->ptr, c->other));
    }
    const size_t way = pick(c, 1024);
    const cairn_stream usual = way < 32 ? c->other : c->stream;
    dismiss(c, m, way == 0 ? CAIRN_ANY_STREAM : usual);
}

static void take_a_walk(crowd c) {
    for (int step = 1; step <= STEPS; step++) {
        member *m = &c.members[pick(&c, CROWD)];
        (m->ptr ? step_out : step_in)(&c, m);
        if (step % (STEPS / 12) == 0) {
            compare_with_model(&c);
        }
        if (step == STEPS / 2) {
            CHECK_OK(cairn_pool_trim(c.pool));
        }
    }
    disperse(&c);
}

static void a_walk_agrees_with_the_model(void) {
    take_a_walk(gather(0, 1));
}

static void a_walk_with_little_idle_memory_agrees_with_the_model(void) {
    start_gpu();
    take_a_walk(gather_in(new_pool_with((cairn_pool_options){.max_idle = 4 * MIB}), 2));
}

static void two_crowds_share_a_stream(void) {
    crowd first = gather(0, 3);
    crowd second = gather_in(new_pool(0), 4);
    dismiss_all(&second, second.stream);
    fill_vacancies(&second, first.stream);
    for (size_t i = 0; i < CROWD; i++) {
        dismiss(&first, &first.members[i], first.stream);
        dismiss(&second, &second.members[i], first.stream);
        admit(&second, &second.members[i], pick_size(&second), first.stream);
        admit(&first, &first.members[i], pick_size(&first), first.stream);
    }
    disperse(&second);
    disperse(&first);
}

static void double_and_interior_frees_are_refused(void) {
    crowd c = gather(0, 5);
    const cairn_stream streams[] = {c.stream, c.other, CAIRN_ANY_STREAM};
    for (size_t i = 0; i < CROWD; i += SAMPLE) {
        member *m = &c.members[i];
        const cairn_stream stream = streams[i % COUNT_OF(streams)];
        void *ptr = m->ptr;
        /* Asking about a block may change how it is freed, so half are left alone. */
        if (pick(&c, 2)) {
            const size_t offset = m->size > 256 ? 256 : 1;
            CHECK_REFUSED(cairn_free(offset_by(ptr, offset), stream), CAIRN_BAD_ARGUMENT,
                          "interior");
        }
        dismiss(&c, m, c.stream);
        CHECK_REFUSED(cairn_free(ptr, stream), CAIRN_BAD_ARGUMENT, "double free");
        CHECK_REFUSED(cairn_free(offset_by(ptr, 1), stream), CAIRN_BAD_ARGUMENT, "not a live");
        CHECK_REFUSED(cairn_mark_used(ptr, stream), CAIRN_BAD_ARGUMENT, "not a live");
    }
    CHECK_REFUSED(cairn_free(&c, c.stream), CAIRN_BAD_ARGUMENT, "foreign");
    compare_with_model(&c);
    fill_vacancies(&c, c.stream);
    disperse(&c);
}

static void pointer_info_follows_a_block_through_reuse(void) {
    crowd c = gather(0, 6);
    for (member *m = c.members; m < c.members + CROWD; m += SAMPLE) {
        const member old = *m;
        dismiss(&c, m, c.stream);
        CHECK_EQ(info_of(old.ptr).kind, CAIRN_KIND_FOREIGN);
        CHECK_EQ(info_of(offset_by(old.ptr, old.size - 1)).kind, CAIRN_KIND_FOREIGN);

        /* Another size that needs as much room. */
        admit(&c, m, ((old.size - 1) / 256 * 256) + 1 + pick(&c, 255), c.stream);
        check_is_described(&c, m, m->size - 1);
        check_is_described(&c, m, 0);
        CHECK_EQ(info_of(offset_by(m->ptr, m->size)).kind, CAIRN_KIND_FOREIGN);
    }
    disperse(&c);
}

/* The sample is written late on `writer`, and freed. Then the whole crowd is replaced on `taker`,
 * and none of the newcomers may lie where a write is still to come. */
static void check_late_writes_are_avoided(crowd *c, cairn_stream writer, cairn_stream taker) {
    member written[CROWD / SAMPLE];
    gate held;
    close_gate(&held, writer, PATIENT_MS);
    for (size_t i = 0; i < COUNT_OF(written); i++) {
        written[i] = c->members[i * SAMPLE];
        fill(written[i].ptr, whole_words(written[i].size), FIRST_OWNER, writer);
        if (writer != c->stream) {
            CHECK_OK(cairn_mark_used(written[i].ptr, writer));
        }
    }
    dismiss_all(c, c->stream);
    fill_vacancies(c, taker);
    CHECK(open_gate(&held));
    finish(writer);
    for (const member *m = c->members; m < c->members + CROWD; m++) {
        for (const member *old = written; old < written + COUNT_OF(written); old++) {
            CHECK(!overlap(m->ptr, m->size, old->ptr, old->size));
        }
    }
}

static void marked_blocks_wait_for_their_stream(void) {
    crowd c = gather(0, 7);
    check_late_writes_are_avoided(&c, c.other, c.stream);
    disperse(&c);
}

static void another_stream_gets_no_block_early(void) {
    crowd c = gather(0, 8);
    check_late_writes_are_avoided(&c, c.stream, c.other);
    disperse(&c);
}

/* So few frees that they may be behind no event, in a pool that has nothing else to give. */
static void at_the_limit_another_stream_waits_its_turn(void) {
    enum { SIZE = 1024, FREED = 40 };
    start_gpu();
    static void *blocks[16 * MIB / SIZE];
    const cairn_pool pool = new_pool(16 * MIB);
    const cairn_stream first = new_stream();
    const cairn_stream second = new_stream();
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = TAKE(pool, SIZE, first);
    }
    void **last = blocks + COUNT_OF(blocks) - FREED;
    for (int i = 0; i < 200; i++) {
        CHECK_OK(cairn_free(*last, first));
        *last = TAKE(pool, SIZE, first);
    }
    finish(first);
    gate held;
    close_gate(&held, first, BRIEF_MS);
    for (size_t i = 0; i < FREED; i++) {
        fill(last[i], SIZE, FIRST_OWNER, first);
        CHECK_OK(cairn_free(last[i], first));
    }
    for (uint32_t i = 0; i < FREED; i++) {
        last[i] = TAKE(pool, SIZE, second);
        fill(last[i], SIZE, i, second);
    }
    finish(second);
    end_stream(first);
    for (uint32_t i = 0; i < FREED; i++) {
        CHECK(is_stamped(last[i], SIZE, i, second));
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        CHECK_OK(cairn_free(blocks[i], second));
    }
    end_stream(second);
    end_pool(pool);
}

/* Each thread replaces its own members, freeing them on the crowd's stream or on one of its own. */
static void replace_members(int index, void *user) {
    const crowd *c = user;
    const cairn_stream own = new_stream();
    uint64_t seed = (uint64_t)index;
    for (int step = 0; step < CROWD; step++) {
        member *m = &c->members[(next_random(&seed) % (CROWD / THREADS) * THREADS) + (size_t)index];
        if (step % 64 == 0) {
            check_is_described(c, m, m->size / 2);
        }
        CHECK_OK(cairn_free(m->ptr, step % 8 == 0 ? own : c->stream));
        m->ptr = TAKE(c->pool, m->size, step % 32 == 0 ? own : c->stream);
        if (index == 0 && step % (CROWD / 4) == CROWD / 8) {
            CHECK_OK(cairn_pool_trim(c->pool));
        }
    }
    end_stream(own);
}

static void other_threads_free_on_any_stream(void) {
    crowd c = gather(0, 9);
    CHECK_OK(cairn_pool_reset_peaks(c.pool));
    run_threads(THREADS, replace_members, &c);
    c.expected.allocations += (uint64_t)THREADS * CROWD;
    c.expected.frees += (uint64_t)THREADS * CROWD;
    /* Counts from several threads can cross, so only a peak that is taken afresh is exact. */
    CHECK_OK(cairn_pool_reset_peaks(c.pool));
    c.expected.peak_live_bytes = c.expected.live_bytes;
    disperse(&c);
}

typedef struct race {
    const crowd *crowd;
    atomic_int wins;
} race;

static void free_every_member(int index, void *user) {
    race *r = user;
    const cairn_stream stream = index == 0 ? r->crowd->other : r->crowd->stream;
    for (const member *m = r->crowd->members; m < r->crowd->members + CROWD; m += SAMPLE) {
        const cairn_status status = cairn_free(m->ptr, stream);
        CHECK(status == CAIRN_OK || status == CAIRN_BAD_ARGUMENT);
        r->wins += status == CAIRN_OK;
    }
}

static void of_racing_frees_exactly_one_succeeds(void) {
    crowd c = gather(0, 10);
    race r = {.crowd = &c};
    run_threads(THREADS, free_every_member, &r);
    CHECK_EQ(r.wins, CROWD / SAMPLE);
    for (member *m = c.members; m < c.members + CROWD; m += SAMPLE) {
        note_free(&c, m->size);
        m->ptr = NULL;
    }
    disperse(&c);
}

static void a_trim_keeps_what_is_live_and_nothing_else(void) {
    crowd c = gather(0, 11);
    stamp_sample(&c, c.stream);
    for (size_t i = 0; i < CROWD; i++) {
        if (i % SAMPLE != 0) {
            dismiss(&c, &c.members[i], c.stream);
        }
    }
    CHECK_OK(cairn_pool_trim(c.pool));
    compare_with_model(&c);
    for (size_t i = 0; i < CROWD; i += SAMPLE) {
        check_is_described(&c, &c.members[i], 0);
    }
    fill_vacancies(&c, c.stream);
    check_sample(&c);
    dismiss_all(&c, c.stream);
    check_pool_empties(c.pool);
    disperse(&c);
}

static void a_crowd_that_has_left_strands_nothing(void) {
    crowd c = gather(LIMIT, 12);
    const cairn_stream streams[] = {c.stream, c.other, CAIRN_ANY_STREAM};
    member *whole = c.members;
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        void *refused = NULL;
        CHECK_REFUSED(cairn_pool_alloc(c.pool, &refused, LIMIT, 0, streams[i]), CAIRN_OUT_OF_MEMORY,
                      "limit");
        c.expected.failures++;
        dismiss_all(&c, c.stream);
        admit(&c, whole, LIMIT, streams[i]);
        CHECK(is_usable(whole->ptr, LIMIT, c.stream));
        compare_with_model(&c);
        dismiss(&c, whole, streams[i]);
        CHECK_OK(cairn_pool_trim(c.pool));
        fill_vacancies(&c, c.stream);
    }
    CHECK_LE(stats_of(c.pool).peak_held_bytes, LIMIT);
    disperse(&c);
}

static void a_graph_keeps_the_members_that_it_touched(void) {
    crowd c = gather(0, 13);
    member touched[2 * CROWD / SAMPLE];
    for (size_t i = 1; i < CROWD; i += SAMPLE) {
        dismiss(&c, &c.members[i], c.stream);
    }
    begin_capture(c.stream);
    for (size_t i = 0; i < COUNT_OF(touched); i++) {
        member *m = &c.members[i / 2 * SAMPLE];
        if (!m->ptr) {
            admit(&c, m, pick_size(&c), c.stream);
        }
        touched[i] = *m;
        fill(m->ptr, whole_words(m->size), FIRST_OWNER, c.stream);
        dismiss(&c, m, c.stream);
    }
    const replay captured = end_capture(c.stream);
    compare_with_model(&c);
    dismiss_all(&c, c.stream);
    CHECK_OK(cairn_pool_trim(c.pool));
    fill_vacancies(&c, c.stream);
    for (const member *m = c.members; m < c.members + CROWD; m++) {
        for (const member *old = touched; old < touched + COUNT_OF(touched); old++) {
            CHECK(!overlap(m->ptr, m->size, old->ptr, old->size));
        }
    }
    stamp_sample(&c, c.stream);
    launch(captured, c.stream);
    check_sample(&c);
    destroy_replay(captured);
    disperse(&c);
}

static void a_reset_ends_a_plain_crowd_and_spares_a_virtual_one(void) {
    start_gpu();
    crowd lost = gather_in(new_pool_with((cairn_pool_options){.backing = CAIRN_BACKING_PLAIN}), 14);
    crowd kept =
        gather_in(new_pool_with((cairn_pool_options){.backing = CAIRN_BACKING_VIRTUAL}), 15);
    for (size_t i = 1; i < CROWD; i += SAMPLE) {
        dismiss(&lost, &lost.members[i], lost.stream);
        dismiss(&kept, &kept.members[i], kept.stream);
    }
    stamp_sample(&kept, kept.stream);
    CHECK_GPU(gpu.primary_reset(0));
    use_device(0);
    crowd *both[] = {&lost, &kept};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        both[i]->stream = new_stream();
        both[i]->other = new_stream();
    }

    CHECK_REFUSED(cairn_free(lost.members->ptr, lost.stream), CAIRN_BAD_ARGUMENT, "context");
    for (member *m = lost.members; m < lost.members + CROWD; m++) {
        if (m->ptr) {
            note_free(&lost, m->size);
            m->ptr = NULL;
        }
    }
    CHECK_EQ(stats_of(lost.pool).held_bytes, 0);
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        compare_with_model(both[i]);
        fill_vacancies(both[i], both[i]->stream);
    }
    stamp_sample(&lost, lost.stream);
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        check_sample(both[i]);
        disperse(both[i]);
    }
}

RUN_TESTS_SHARING_A_GPU(
    TEST(a_walk_agrees_with_the_model), TEST(a_walk_with_little_idle_memory_agrees_with_the_model),
    TEST(two_crowds_share_a_stream), TEST(double_and_interior_frees_are_refused),
    TEST(pointer_info_follows_a_block_through_reuse), TEST(marked_blocks_wait_for_their_stream),
    TEST(another_stream_gets_no_block_early), TEST(at_the_limit_another_stream_waits_its_turn),
    TEST(other_threads_free_on_any_stream), TEST(of_racing_frees_exactly_one_succeeds),
    TEST(a_trim_keeps_what_is_live_and_nothing_else), TEST(a_crowd_that_has_left_strands_nothing),
    TEST(a_graph_keeps_the_members_that_it_touched),
    TEST(a_reset_ends_a_plain_crowd_and_spares_a_virtual_one))
