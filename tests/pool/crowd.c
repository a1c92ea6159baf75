#include "crowd.h"

#include <stdlib.h>
#include <string.h>

size_t pick(crowd *c, size_t choices) {
    return next_random(&c->seed) % choices;
}

size_t pick_size(crowd *c) {
    if (pick(c, 256) == 0) {
        return pick(c, 2) ? random_size(&c->seed, 4 * KIB, 128 * KIB) : 64 * KIB - 1 + pick(c, 3);
    }
    return 4 + pick(c, 2 * KIB);
}

void note_allocation(crowd *c, size_t size) {
    c->expected.allocations++;
    c->expected.live_bytes += size;
    if (c->expected.live_bytes > c->expected.peak_live_bytes) {
        c->expected.peak_live_bytes = c->expected.live_bytes;
    }
}

void note_free(crowd *c, size_t size) {
    c->expected.frees++;
    c->expected.live_bytes -= size;
}

void admit(crowd *c, member *m, size_t size, cairn_stream stream) {
    *m = (member){TAKE(c->pool, size, stream), size};
    note_allocation(c, size);
}

void dismiss(crowd *c, member *m, cairn_stream stream) {
    CHECK_OK(cairn_free(m->ptr, stream));
    note_free(c, m->size);
    m->ptr = NULL;
}

void fill_vacancies(crowd *c, cairn_stream stream) {
    for (member *m = c->members; m < c->members + CROWD; m++) {
        if (!m->ptr) {
            admit(c, m, pick_size(c), stream);
        }
    }
}

void dismiss_all(crowd *c, cairn_stream stream) {
    enum { PRIME = 7919 };
    for (size_t i = 0; i < CROWD; i++) {
        member *m = &c->members[i * PRIME % CROWD];
        if (m->ptr) {
            dismiss(c, m, stream);
        }
    }
}

static int by_address(const void *a, const void *b) {
    const uintptr_t left = (uintptr_t)((const member *)a)->ptr;
    const uintptr_t right = (uintptr_t)((const member *)b)->ptr;
    return (left > right) - (left < right);
}

static void check_members_are_apart(const crowd *c) {
    static member sorted[CROWD];
    size_t count = 0;
    for (const member *m = c->members; m < c->members + CROWD; m++) {
        if (m->ptr) {
            sorted[count++] = *m;
        }
    }
    qsort(sorted, count, sizeof *sorted, by_address);
    for (size_t i = 1; i < count; i++) {
        CHECK_LE((uintptr_t)sorted[i - 1].ptr + sorted[i - 1].size, (uintptr_t)sorted[i].ptr);
    }
}

void compare_with_model(const crowd *c) {
    const cairn_pool_stats stats = stats_of(c->pool);
    CHECK_EQ(stats.live_bytes, c->expected.live_bytes);
    CHECK_EQ(stats.peak_live_bytes, c->expected.peak_live_bytes);
    CHECK_EQ(stats.live_blocks, c->expected.allocations - c->expected.frees);
    CHECK_EQ(stats.allocations, c->expected.allocations);
    CHECK_EQ(stats.frees, c->expected.frees);
    CHECK_EQ(stats.failures, c->expected.failures);
    CHECK_LE(stats.live_bytes, stats.held_bytes);
    check_members_are_apart(c);
    check_pool(c->pool);
}

crowd gather_in(cairn_pool pool, uint64_t seed) {
    crowd c = {.pool = pool,
               .stream = new_stream(),
               .other = new_stream(),
               .seed = seed,
               .members = calloc(CROWD, sizeof(member))};
    CHECK(c.members);
    fill_vacancies(&c, c.stream);
    /* The earliest came before there was a crowd, so each is replaced once. */
    for (member *m = c.members; m < c.members + CROWD; m++) {
        dismiss(&c, m, c.stream);
        admit(&c, m, pick_size(&c), c.stream);
    }
    return c;
}

crowd gather(size_t limit, uint64_t seed) {
    start_gpu();
    return gather_in(new_pool(limit), seed);
}

void disperse(crowd *c) {
    compare_with_model(c);
    dismiss_all(c, c->stream);
    compare_with_model(c);
    end_stream(c->stream);
    end_stream(c->other);
    trim_down_to(c->pool, 0);
    end_pool(c->pool);
    free(c->members);
}

size_t whole_words(size_t size) {
    return size / 4 * 4;
}

void stamp_sample(const crowd *c, cairn_stream stream) {
    for (uint32_t i = 0; i < CROWD; i += SAMPLE) {
        stamp(c->members[i].ptr, whole_words(c->members[i].size), i, stream);
    }
    finish(stream);
}

void check_sample(const crowd *c) {
    for (uint32_t i = 0; i < CROWD; i += SAMPLE) {
        CHECK(is_stamped(c->members[i].ptr, whole_words(c->members[i].size), i, c->stream));
    }
}
