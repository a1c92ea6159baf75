/* The host writes a pinned or managed block at once, so it gets none that work may still touch. */
#include "buffers.h"

#include <string.h>

#define TOTAL (4 * MIB)

enum { MOST_BLOCKS = 64, FIRST_OWNER = 0x0f0f0f0f, SECOND_OWNER = 0x22 };

/* The first owner's blocks fill TOTAL bytes, and it writes them behind a gate. */
typedef struct handover {
    cairn_pool pool;
    size_t size;
    size_t count;
    void *blocks[MOST_BLOCKS];
    unsigned gate_milliseconds;
    gate held;
    cairn_stream stream;
    cairn_stream other;
} handover;

static void take_all(handover *match) {
    for (size_t i = 0; i < match->count; i++) {
        match->blocks[i] = TAKE(match->pool, match->size, match->stream);
    }
}

static void write_all(const handover *match, cairn_stream stream) {
    for (size_t i = 0; i < match->count; i++) {
        fill(match->blocks[i], 4, FIRST_OWNER, stream);
    }
}

static void write_late(handover *match, cairn_stream stream) {
    close_gate(&match->held, stream, match->gate_milliseconds);
    write_all(match, stream);
}

static void mark_all(const handover *match, cairn_stream stream) {
    for (size_t i = 0; i < match->count; i++) {
        CHECK_OK(cairn_mark_used(match->blocks[i], stream));
    }
}

static void free_all(const handover *match, cairn_stream stream) {
    for (size_t i = 0; i < match->count; i++) {
        CHECK_OK(cairn_free(match->blocks[i], stream));
    }
}

static void take_and_write_at_once(handover *match) {
    take_all(match);
    for (size_t i = 0; i < match->count; i++) {
        memset(match->blocks[i], SECOND_OWNER, match->size);
    }
}

static void check_second_owners_bytes(const handover *match) {
    CHECK_GPU(gpu.context_synchronize());
    for (size_t i = 0; i < match->count; i++) {
        CHECK(holds_byte(match->blocks[i], match->size, SECOND_OWNER));
    }
}

typedef enum waiting { NEVER_WAITS_WITH_ROOM, MAY_WAIT } waiting;

static void hand_over(cairn_kind kind, void (*first_owner)(handover *match), waiting rule) {
    const size_t sizes[] = {64 * KIB, TOTAL / 2};
    handover match = {.stream = new_stream(), .other = new_stream()};
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        const bool at_the_limit = i % 2;
        const bool may_wait = at_the_limit || rule == MAY_WAIT;
        match.pool =
            new_pool_with((cairn_pool_options){.kind = kind, .limit = at_the_limit ? TOTAL : 0});
        match.size = sizes[i / 2];
        match.count = TOTAL / match.size;
        match.gate_milliseconds = may_wait ? BRIEF_MS / 2 : PATIENT_MS;
        take_all(&match);
        first_owner(&match);
        take_and_write_at_once(&match);
        CHECK(open_gate(&match.held) || may_wait);
        check_second_owners_bytes(&match);
        free_all(&match, NULL);
        end_pool(match.pool);
    }
    end_stream(match.stream);
    end_stream(match.other);
}

/* Defines a test, and opens the function in which the first owner uses and frees its blocks. */
#define HANDOVER(name, rule)                                                                       \
    static void first_owner_##name(handover *match);                                               \
    FOR_BOTH_KINDS(name) {                                                                         \
        hand_over(kind, first_owner_##name, rule);                                                 \
    }                                                                                              \
    static void first_owner_##name(handover *match)

HANDOVER(freed_on_the_stream_that_asks_again, NEVER_WAITS_WITH_ROOM) {
    write_late(match, match->stream);
    free_all(match, match->stream);
}

HANDOVER(freed_on_the_default_stream, NEVER_WAITS_WITH_ROOM) {
    write_late(match, NULL);
    free_all(match, NULL);
}

HANDOVER(used_on_a_blocking_stream_and_freed_on_the_legacy_one, NEVER_WAITS_WITH_ROOM) {
    write_late(match, CAIRN_PER_THREAD_STREAM);
    free_all(match, CAIRN_LEGACY_STREAM);
}

HANDOVER(used_on_the_legacy_stream_and_freed_on_a_blocking_one, NEVER_WAITS_WITH_ROOM) {
    write_late(match, CAIRN_LEGACY_STREAM);
    free_all(match, CAIRN_PER_THREAD_STREAM);
}

HANDOVER(freed_on_a_stream_that_only_waits_for_the_use, NEVER_WAITS_WITH_ROOM) {
    write_late(match, match->other);
    order_after(match->stream, match->other);
    free_all(match, match->stream);
}

HANDOVER(marked_on_another_stream, NEVER_WAITS_WITH_ROOM) {
    mark_all(match, match->other);
    write_late(match, match->other);
    free_all(match, match->stream);
}

HANDOVER(freed_for_any_stream, MAY_WAIT) {
    write_late(match, match->other);
    free_all(match, CAIRN_ANY_STREAM);
}

HANDOVER(freed_on_a_stream_that_is_then_destroyed, MAY_WAIT) {
    const cairn_stream doomed = new_stream();
    write_late(match, doomed);
    free_all(match, doomed);
    CHECK_GPU(gpu.stream_destroy(doomed));
}

static void use_own_stream(int index, void *match) {
    (void)index;
    write_late(match, CAIRN_PER_THREAD_STREAM);
    free_all(match, CAIRN_PER_THREAD_STREAM);
}

HANDOVER(freed_by_a_thread_that_has_exited, MAY_WAIT) {
    run_threads(1, use_own_stream, match);
}

/* Unpinning under the late writes would be a violation on the simulator, and a fault on a GPU. */
HANDOVER(freed_and_trimmed, MAY_WAIT) {
    write_late(match, match->other);
    free_all(match, match->other);
    CHECK_OK(cairn_pool_trim(match->pool));
    CHECK_EQ(stats_of(match->pool).held_bytes, 0);
}

FOR_BOTH_KINDS(a_graph_keeps_the_blocks_that_were_freed_in_it) {
    for (int taken_in_capture = 0; taken_in_capture < 2; taken_in_capture++) {
        handover match = {.pool = new_pool_with((cairn_pool_options){.kind = kind}),
                          .size = TOTAL / 8,
                          .count = 8,
                          .stream = new_stream()};
        if (!taken_in_capture) {
            take_all(&match);
        }
        begin_capture(match.stream);
        if (taken_in_capture) {
            take_all(&match);
        }
        write_all(&match, match.stream);
        free_all(&match, match.stream);
        /* The host writes these now, and so before the graph does. */
        handover during = match;
        take_and_write_at_once(&during);
        const replay captured = end_capture(match.stream);
        CHECK_OK(cairn_trim());
        take_and_write_at_once(&match);
        launch(captured, match.stream);
        check_second_owners_bytes(&during);
        check_second_owners_bytes(&match);
        free_all(&during, match.stream);
        free_all(&match, match.stream);
        destroy_replay(captured);
        end_stream(match.stream);
        trim_down_to(match.pool, 0);
        end_pool(match.pool);
    }
}

/* The host runs ahead of the stream until the limit holds it back. */
FOR_BOTH_KINDS(a_pipeline_at_its_limit_waits_and_never_fails) {
    enum { BATCHES = 120, KEPT_BYTES = 64 };
    const cairn_pool pool = new_pool_with((cairn_pool_options){.kind = kind, .limit = 8 * MIB});
    const cairn_stream streams[] = {new_stream(), new_stream()};
    const buffer device = new_buffer(DEVICE, (size_t)BATCHES * KEPT_BYTES);
    uint64_t seed = 1;
    for (size_t batch = 0; batch < BATCHES; batch++) {
        const cairn_stream stream = streams[batch / 16 % 2];
        void *block = TAKE(pool, random_size(&seed, 8 * KIB, 8 * MIB), NULL);
        memset(block, (int)batch, KEPT_BYTES);
        stall(stream, 300);
        CHECK_OK(cairn_copy_async(device.bytes + batch * KEPT_BYTES, block, KEPT_BYTES, stream));
        CHECK_OK(cairn_free(block, stream));
    }
    end_stream(streams[0]);
    end_stream(streams[1]);
    unsigned char kept[BATCHES][KEPT_BYTES];
    read_buffer(kept, &device);
    for (int batch = 0; batch < BATCHES; batch++) {
        CHECK(holds_byte(kept[batch], KEPT_BYTES, batch));
    }
    CHECK_LE(stats_of(pool).peak_held_bytes, 8 * MIB);
    end_buffer(&device);
    end_pool(pool);
}

RUN_TESTS_SHARING_A_GPU(TEST(freed_on_the_stream_that_asks_again),
                        TEST(freed_on_the_default_stream),
                        TEST(used_on_a_blocking_stream_and_freed_on_the_legacy_one),
                        TEST(used_on_the_legacy_stream_and_freed_on_a_blocking_one),
                        TEST(freed_on_a_stream_that_only_waits_for_the_use),
                        TEST(marked_on_another_stream), TEST(freed_for_any_stream),
                        TEST(freed_on_a_stream_that_is_then_destroyed),
                        TEST(freed_by_a_thread_that_has_exited), TEST(freed_and_trimmed),
                        TEST(a_graph_keeps_the_blocks_that_were_freed_in_it),
                        TEST(a_pipeline_at_its_limit_waits_and_never_fails))
