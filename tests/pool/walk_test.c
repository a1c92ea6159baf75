/* Seeded random walks against a model that is just a list of the live blocks. */
#include "pools.h"

enum { SLOTS = 96, STREAMS = 3, STEPS = 2500, STEPS_PER_CHECK = 16 };

typedef struct model_block {
    void *ptr;
    size_t size;
    uint32_t tag;
    cairn_stream stream;
} model_block;

typedef struct walk {
    cairn_pool pool;
    size_t limit;
    size_t largest;
    uint64_t seed;
    cairn_stream streams[STREAMS];
    model_block blocks[SLOTS];
    cairn_pool_stats expected;
} walk;

static size_t pick(walk *state, size_t choices) {
    return next_random(&state->seed) % choices;
}

static size_t whole_words(size_t size) {
    return size / 4 * 4;
}

static void check_is_apart(const walk *state, const model_block *block) {
    for (const model_block *other = state->blocks; other < state->blocks + SLOTS; other++) {
        CHECK(other == block || !other->ptr ||
              !overlap(block->ptr, block->size, other->ptr, other->size));
    }
}

static void allocate(walk *state, model_block *block) {
    const size_t alignment = (size_t)256 << (pick(state, 8) == 0 ? pick(state, 15) : 0);
    block->size = random_size(&state->seed, 4, state->largest);
    block->stream = state->streams[pick(state, STREAMS)];
    block->tag = (uint32_t)next_random(&state->seed);
    const cairn_stream named = pick(state, 32) == 0 ? CAIRN_ANY_STREAM : block->stream;
    const cairn_status status =
        cairn_pool_alloc(state->pool, &block->ptr, block->size, alignment, named);
    cairn_pool_stats *expected = &state->expected;
    if (status == CAIRN_OUT_OF_MEMORY) {
        /* A refusal is believed only if all that the pool holds would survive a trim. */
        CHECK(block->ptr == NULL);
        CHECK_OK(cairn_pool_trim(state->pool));
        CHECK_LE(state->limit,
                 stats_of(state->pool).held_bytes + block->size + alignment + GRANULE);
        expected->failures++;
        return;
    }
    CHECK_OK(status);
    CHECK_EQ((uintptr_t)block->ptr % alignment, 0);
    check_is_apart(state, block);
    stamp(block->ptr, whole_words(block->size), block->tag, block->stream);
    expected->allocations++;
    expected->live_bytes += block->size;
    if (expected->live_bytes > expected->peak_live_bytes) {
        expected->peak_live_bytes = expected->live_bytes;
    }
}

static void release(walk *state, model_block *block) {
    const cairn_pointer_info info = info_of(offset_by(block->ptr, pick(state, block->size)));
    CHECK(info.base == block->ptr && info.size == block->size);
    CHECK(is_stamped(block->ptr, whole_words(block->size), block->tag, block->stream));

    /* The last use is a write, so that reuse before it has run spoils the next owner's stamp. */
    const cairn_stream last_user = state->streams[pick(state, STREAMS)];
    if (pick(state, 16) == 0) {
        stall(last_user, 300);
    }
    stamp(block->ptr, whole_words(block->size), 0, last_user);
    cairn_stream named = last_user;
    if (pick(state, 8) == 0) {
        CHECK_OK(cairn_mark_used(block->ptr, last_user));
        named = block->stream;
    } else if (pick(state, 32) == 0) {
        named = CAIRN_ANY_STREAM;
    }
    CHECK_OK(cairn_free(block->ptr, named));
    block->ptr = NULL;
    state->expected.frees++;
    state->expected.live_bytes -= block->size;
}

static void compare_with_model(const walk *state) {
    const cairn_pool_stats stats = stats_of(state->pool);
    const cairn_pool_stats *expected = &state->expected;
    CHECK_EQ(stats.live_bytes, expected->live_bytes);
    CHECK_EQ(stats.peak_live_bytes, expected->peak_live_bytes);
    CHECK_EQ(stats.live_blocks, expected->allocations - expected->frees);
    CHECK_EQ(stats.allocations, expected->allocations);
    CHECK_EQ(stats.frees, expected->frees);
    CHECK_EQ(stats.failures, expected->failures);
    CHECK_LE(stats.live_bytes, stats.held_bytes);
    CHECK_LE(stats.held_bytes, stats.peak_held_bytes);
    CHECK_LE(stats.peak_held_bytes, state->limit);
    check_pool(state->pool);
}

/* Returns how many allocations were refused. */
static uint64_t take_a_walk(uint64_t seed, size_t largest, cairn_pool_options options) {
    start_gpu();
    walk state = {.pool = new_pool_with(options),
                  .limit = options.limit,
                  .largest = largest,
                  .seed = seed,
                  .streams = {NULL, new_stream(), new_stream()}};
    for (int step = 0; step < STEPS; step++) {
        model_block *block = &state.blocks[pick(&state, SLOTS)];
        (block->ptr ? release : allocate)(&state, block);
        if (pick(&state, STEPS_PER_CHECK) == 0) {
            compare_with_model(&state);
        }
        if (pick(&state, 500) == 0) {
            CHECK_OK(cairn_pool_trim(state.pool));
        }
    }
    for (size_t i = 0; i < SLOTS; i++) {
        if (state.blocks[i].ptr) {
            release(&state, &state.blocks[i]);
        }
    }
    compare_with_model(&state);
    check_whole_limit_fits(state.pool, state.limit, NULL);
    end_stream(state.streams[1]);
    end_stream(state.streams[2]);
    end_pool(state.pool);
    return state.expected.failures;
}

static void small_blocks_with_room(void) {
    CHECK_EQ(take_a_walk(1, 64 * KIB, (cairn_pool_options){.limit = 128 * MIB}), 0);
}

static void all_sizes_with_room(void) {
    CHECK_EQ(take_a_walk(2, 16 * MIB, (cairn_pool_options){.limit = GIB}), 0);
}

static void all_sizes_at_the_limit(void) {
    CHECK_LE(1, take_a_walk(3, 16 * MIB, (cairn_pool_options){.limit = 48 * MIB}));
}

static void all_sizes_with_little_idle_memory(void) {
    CHECK_EQ(take_a_walk(4, 16 * MIB, (cairn_pool_options){.limit = GIB, .max_idle = 4 * MIB}), 0);
}

static void pinned_blocks_at_the_limit(void) {
    const cairn_pool_options options = {.kind = CAIRN_KIND_PINNED, .limit = 24 * MIB};
    CHECK_LE(1, take_a_walk(5, 8 * MIB, options));
}

static void managed_blocks_with_little_idle_memory(void) {
    const cairn_pool_options options = {
        .kind = CAIRN_KIND_MANAGED, .limit = 256 * MIB, .max_idle = 4 * MIB};
    CHECK_EQ(take_a_walk(6, 4 * MIB, options), 0);
}

RUN_TESTS_SHARING_A_GPU(TEST(small_blocks_with_room), TEST(all_sizes_with_room),
                        TEST(all_sizes_at_the_limit), TEST(all_sizes_with_little_idle_memory),
                        TEST(pinned_blocks_at_the_limit),
                        TEST(managed_blocks_with_little_idle_memory))
