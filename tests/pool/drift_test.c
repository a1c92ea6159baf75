/* Streams, threads, graphs and pools come and go for ever, and nothing piles up. Nobody trims. */
#include "host_memory.h"
#include "pools.h"

typedef struct footprint {
    size_t held_bytes;
    uint64_t driver_objects;
    int64_t host_bytes;
} footprint;

static footprint footprint_after(int rounds, void (*round)(cairn_pool), cairn_pool pool) {
    for (int i = 0; i < rounds; i++) {
        round(pool);
    }
    check_pool(pool);
    const cairn_sim_counts counts = sim_counts();
    return (footprint){.held_bytes = device_info(0).held_bytes,
                       .driver_objects = counts.events + counts.streams + counts.reservations,
                       .host_bytes = host_memory().bytes};
}

/* The pool may tidy up in batches, so some slack is allowed: less than 32 bytes and a tenth of a
 * driver object for each round. */
static void check_no_drift(int rounds, void (*round)(cairn_pool)) {
    start_gpu();
    const cairn_pool pool = new_pool(0);
    const footprint early = footprint_after(rounds / 2, round, pool);
    const footprint late = footprint_after(rounds, round, pool);
    CHECK_LE(1, early.host_bytes);
    CHECK_LE(late.held_bytes, 256 * MIB);
    CHECK_LE(late.held_bytes, early.held_bytes + 64 * MIB);
    CHECK_LE(late.driver_objects, early.driver_objects + (uint64_t)rounds / 10);
    CHECK_LE(late.host_bytes, early.host_bytes + (int64_t)rounds * 32);
    trim_down_to(pool, 0);
    end_pool(pool);
    check_sim_is_empty();
}

static void use_each_range(cairn_pool pool, cairn_stream stream) {
    const size_t sizes[] = {1000, 300 * KIB, 3 * MIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        void *block = TAKE(pool, sizes[i], stream);
        fill(block, 4, 1, stream);
        CHECK_OK(cairn_free(block, stream));
    }
}

static void one_stream(cairn_pool pool) {
    const cairn_stream stream = new_stream();
    use_each_range(pool, stream);
    end_stream(stream);
}

static void one_marked_stream(cairn_pool pool) {
    const cairn_stream stream = new_stream();
    void *block = TAKE(pool, MIB, NULL);
    CHECK_OK(cairn_mark_used(block, stream));
    CHECK_OK(cairn_free(block, NULL));
    end_stream(stream);
    finish(NULL);
}

static void use_own_stream(int index, void *pool) {
    (void)index;
    use_each_range(pool, CAIRN_PER_THREAD_STREAM);
    finish(CAIRN_PER_THREAD_STREAM);
}

static void one_thread(cairn_pool pool) {
    run_threads(1, use_own_stream, pool);
}

static void one_graph(cairn_pool pool) {
    const cairn_stream stream = new_stream();
    begin_capture(stream);
    use_each_range(pool, stream);
    destroy_replay(end_capture(stream));
    stall(stream, 0);
    end_stream(stream);
}

static void one_pool(cairn_pool lasting) {
    const cairn_pool pool = new_pool(0);
    one_stream(pool);
    use_each_range(pool, NULL);
    use_each_range(lasting, NULL);
    CHECK_OK(cairn_pool_destroy(pool));
}

/* The addresses that a trim gives back go to the program, so the pool must find new ones. */
static void one_move(cairn_pool pool) {
    void *blocks[128];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = TAKE(pool, 15 * KIB, NULL);
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        CHECK_OK(cairn_free(blocks[i], NULL));
    }
    CHECK_OK(cairn_pool_trim(pool));
    drv_address taken = 0;
    CHECK_GPU(gpu.address_reserve(&taken, GRANULE, 0, (uintptr_t)blocks[0] & -GRANULE, 0));
}

static void small_blocks_at_ever_new_addresses(void) {
    start_gpu();
    const cairn_pool pool = new_pool(2 * GRANULE);
    const footprint early = footprint_after(2, one_move, pool);
    CHECK_LE(footprint_after(200, one_move, pool).host_bytes, early.host_bytes + (int64_t)MIB);
}

static void short_lived_streams(void) {
    check_no_drift(3000, one_stream);
}

static void short_lived_marked_streams(void) {
    check_no_drift(2000, one_marked_stream);
}

static void *lasting;

static void one_mark_on_a_lasting_block(cairn_pool pool) {
    lasting = lasting ? lasting : TAKE(pool, MIB, NULL);
    const cairn_stream stream = new_stream();
    CHECK_OK(cairn_mark_used(lasting, stream));
    end_stream(stream);
}

static void marks_on_a_lasting_block(void) {
    start_gpu();
    const cairn_pool pool = new_pool(0);
    const footprint early = footprint_after(1000, one_mark_on_a_lasting_block, pool);
    CHECK_LE(footprint_after(2000, one_mark_on_a_lasting_block, pool).host_bytes, early.host_bytes);
    CHECK_OK(cairn_free(lasting, NULL));
    end_pool(pool);
}

static void short_lived_threads(void) {
    check_no_drift(1000, one_thread);
}

static void short_lived_graphs(void) {
    check_no_drift(1000, one_graph);
}

static void short_lived_pools(void) {
    check_no_drift(500, one_pool);
}

static void sizes_that_only_rise_are_not_hoarded(void) {
    start_gpu();
    const cairn_pool pool = new_pool(0);
    enum { LARGEST = 100 };
    for (size_t granules = 1; granules <= LARGEST; granules++) {
        CHECK_OK(cairn_free(TAKE(pool, granules * GRANULE, NULL), NULL));
        finish(NULL);
    }
    CHECK_LE(stats_of(pool).peak_held_bytes, 3 * GRANULE * LARGEST);
    end_pool(pool);
}

static void the_last_of_very_many_marks_holds_a_block_back(void) {
    start_gpu();
    const cairn_pool pool = new_pool(0);
    void *block = TAKE(pool, MIB, NULL);
    cairn_stream streams[129];
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        streams[i] = new_stream();
        CHECK_OK(cairn_mark_used(block, streams[i]));
    }
    void *spare = TAKE(pool, 1, streams[0]);
    gate held;
    close_gate(&held, streams[128], PATIENT_MS);
    CHECK_OK(cairn_free(block, streams[0]));
    for (size_t i = 0; i < 128; i++) { /* which lets the pool see that these are done */
        CHECK_OK(cairn_mark_used(spare, streams[i]));
        finish(streams[i]);
    }
    void *next = TAKE(pool, MIB, CAIRN_ANY_STREAM);
    CHECK(!overlap(next, MIB, block, MIB));
    CHECK(open_gate(&held));
    CHECK_OK(cairn_free(next, CAIRN_ANY_STREAM));
    CHECK_OK(cairn_free(spare, CAIRN_ANY_STREAM));
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        end_stream(streams[i]);
    }
    end_pool(pool);
}

static uint64_t driver_calls_to_use(cairn_pool pool) {
    CHECK_OK(cairn_free(TAKE(pool, 1, NULL), NULL));
    const uint64_t before = sim_counts().calls;
    void *block = TAKE(pool, 1, NULL);
    CHECK_OK(cairn_mark_used(block, NULL));
    CHECK_EQ(stats_of(pool).live_blocks, 1);
    const uint64_t calls = sim_counts().calls - before;
    CHECK_OK(cairn_free(block, NULL));
    return calls;
}

static void a_call_costs_the_same_among_many_plain_pools(void) {
    start_gpu();
    cairn_pool pools[100];
    uint64_t when_alone = 0;
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        pools[i] = new_pool_with((cairn_pool_options){.backing = CAIRN_BACKING_PLAIN});
        const uint64_t calls = driver_calls_to_use(pools[i]);
        when_alone = i == 0 ? calls : when_alone;
        CHECK_LE(calls, when_alone);
    }
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        end_pool(pools[i]);
    }
}

RUN_TESTS(TEST(a_call_costs_the_same_among_many_plain_pools),
          TEST(sizes_that_only_rise_are_not_hoarded), TEST(short_lived_streams),
          TEST(short_lived_marked_streams), TEST(marks_on_a_lasting_block),
          TEST(short_lived_threads), TEST(short_lived_graphs), TEST(short_lived_pools),
          TEST(small_blocks_at_ever_new_addresses),
          TEST(the_last_of_very_many_marks_holds_a_block_back))
