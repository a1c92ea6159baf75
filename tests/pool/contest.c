#include "contest.h"

#define LARGEST (4 * MIB)

enum { FIRST_OWNER = 0x0f0f0f0f, SECOND_OWNER = 0x22222222 };

const size_t contest_sizes[3] = {8 * KIB, 256 * KIB, LARGEST};

static void take_all(contest *match, cairn_stream stream) {
    for (size_t i = 0; i < match->count; i++) {
        match->blocks[i] = TAKE(match->pool, match->size, stream);
    }
}

static void fill_all(const contest *match, uint32_t value, cairn_stream stream) {
    for (size_t i = 0; i < match->count; i++) {
        fill(match->blocks[i], match->size, value, stream);
    }
}

void take_first(contest *match, size_t size, room space, cairn_stream stream) {
    const size_t total = size < GRANULE ? GRANULE : 2 * size;
    match->pool = new_pool(space == AT_THE_LIMIT ? total : 0);
    match->size = size;
    match->count = total / size;
    CHECK(size <= LARGEST && match->count <= COUNT_OF(match->blocks));
    /* A pool may treat a stream's first frees with more care, so the largest blocks follow many. */
    for (int i = 0; size == LARGEST && stream != CAIRN_ANY_STREAM && i < 100; i++) {
        CHECK_OK(cairn_free(TAKE(match->pool, size, stream), stream));
    }
    take_all(match, stream);
}

void write_late(contest *match, cairn_stream stream, unsigned gate_milliseconds) {
    close_gate(&match->held, stream, gate_milliseconds);
    fill_all(match, FIRST_OWNER, stream);
}

void mark_all(const contest *match, cairn_stream stream) {
    for (size_t i = 0; i < match->count; i++) {
        CHECK_OK(cairn_mark_used(match->blocks[i], stream));
    }
}

void free_all(const contest *match, cairn_stream stream) {
    for (size_t i = 0; i < match->count; i++) {
        CHECK_OK(cairn_free(match->blocks[i], stream));
    }
}

void take_second(contest *match, cairn_stream stream) {
    take_all(match, stream);
}

void write_early(const contest *match, cairn_stream stream) {
    fill_all(match, SECOND_OWNER, stream);
    finish(stream);
}

outcome judge(contest *match) {
    static uint32_t words[LARGEST / 4];
    outcome result = {.waited = !open_gate(&match->held)};
    CHECK_GPU(gpu.context_synchronize());
    for (size_t i = 0; i < match->count; i++) {
        copy(words, match->blocks[i], match->size, NULL);
        finish(NULL);
        result.corrupt_blocks += !holds_only(words, match->size, SECOND_OWNER);
    }
    free_all(match, NULL);
    end_pool(match->pool);
    return result;
}

outcome hand_over(size_t size, room space, cairn_stream first, cairn_stream second,
                  unsigned gate_milliseconds) {
    contest match;
    take_first(&match, size, space, first);
    write_late(&match, first, gate_milliseconds);
    free_all(&match, first);
    take_second(&match, second);
    write_early(&match, second);
    return judge(&match);
}
