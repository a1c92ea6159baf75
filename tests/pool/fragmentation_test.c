/* With virtual memory, idle memory moves to where it is needed. */
#include "pools.h"

#include <stdlib.h>

typedef struct tagged_block {
    void *ptr;
    size_t size;
    uint32_t tag;
} tagged_block;

static cairn_pool new_virtual_pool(size_t limit) {
    return new_pool_with((cairn_pool_options){.backing = CAIRN_BACKING_VIRTUAL, .limit = limit});
}

static void check_and_free(tagged_block block, cairn_stream stream) {
    CHECK_EQ(read_word(block.ptr, stream), block.tag);
    CHECK_EQ(read_word(offset_by(block.ptr, block.size - 4), stream), block.tag);
    CHECK_OK(cairn_free(block.ptr, stream));
}

static void tag_ends(tagged_block block, cairn_stream stream) {
    fill(block.ptr, 4, block.tag, stream);
    fill(offset_by(block.ptr, block.size - 4), 4, block.tag, stream);
}

/* Allocates, and frees two random blocks for every three, until the first refusal. Returns how
 * much was live then. */
static size_t fill_gradually(cairn_pool pool, size_t room, uint64_t seed) {
    enum { MOST_BLOCKS = 8192 };
    static tagged_block blocks[MOST_BLOCKS];
    const cairn_stream stream = new_stream();
    size_t count = 0;
    cairn_status status = CAIRN_OK;
    for (uint32_t tag = 1; status == CAIRN_OK; tag++) {
        CHECK(count < MOST_BLOCKS);
        tagged_block block = {.size = random_size(&seed, 256, room / 64) / 4 * 4, .tag = tag};
        status = cairn_pool_alloc(pool, &block.ptr, block.size, 0, stream);
        if (status == CAIRN_OK) {
            tag_ends(block, stream);
            blocks[count++] = block;
        }
        if (status == CAIRN_OK && next_random(&seed) % 3 != 0) {
            const size_t victim = next_random(&seed) % count;
            check_and_free(blocks[victim], stream);
            blocks[victim] = blocks[--count];
        }
    }
    CHECK_REFUSED(status, CAIRN_OUT_OF_MEMORY, "live");
    const size_t live = stats_of(pool).live_bytes;
    check_pool(pool);
    while (count > 0) {
        check_and_free(blocks[--count], stream);
    }
    end_stream(stream);
    return live;
}

static void a_gradual_fill_reaches_95_percent_of_the_device(void) {
    setenv("CAIRN_SIM_MEMORY", "80GiB", 1);
    start_gpu();
    const cairn_pool pool = new_virtual_pool(0);
    const size_t room = device_free_bytes();
    CHECK_LE(room / 100 * 95, fill_gradually(pool, room, 1));
    end_pool(pool);
}

static void a_gradual_fill_reaches_95_percent_of_a_limit(void) {
    setenv("CAIRN_SIM_MEMORY", "80GiB", 1);
    start_gpu();
    const size_t limit = 8 * GIB;
    const cairn_pool pool = new_virtual_pool(limit);
    CHECK_LE(limit / 100 * 95, fill_gradually(pool, limit, 2));
    check_whole_limit_fits(pool, limit, NULL);
    end_pool(pool);
}

/* Fills a pool with large blocks and `kept_size` ones in turn, frees the large ones, and asks for
 * all but `stranded` bytes of the limit in one piece. */
static void check_kept_blocks_strand_only(size_t kept_size, size_t stranded) {
    enum { PAIRS = 24 };
    const size_t limit = 512 * MIB;
    const cairn_pool pool = new_virtual_pool(limit);
    void *large[PAIRS];
    tagged_block kept[PAIRS];
    for (uint32_t i = 0; i < PAIRS; i++) {
        large[i] = TAKE(pool, 17 * MIB + 256, NULL);
        kept[i] = (tagged_block){TAKE(pool, kept_size, NULL), kept_size, i + 1};
        tag_ends(kept[i], NULL);
    }
    for (size_t i = 0; i < PAIRS; i++) {
        CHECK_OK(cairn_free(large[i], NULL));
    }
    void *rest = TAKE(pool, limit - stranded, NULL);
    stamp(rest, limit - stranded, 0, NULL);
    CHECK_LE(stats_of(pool).peak_held_bytes, limit);
    check_pool(pool);
    CHECK_OK(cairn_free(rest, NULL));
    CHECK_OK(cairn_pool_trim(pool));
    CHECK_LE(stats_of(pool).held_bytes, stranded);
    for (size_t i = 0; i < PAIRS; i++) {
        check_and_free(kept[i], NULL);
    }
    end_pool(pool);
}

static void small_survivors_strand_no_freed_neighbour(void) {
    start_gpu();
    check_kept_blocks_strand_only(256, GRANULE);
    check_kept_blocks_strand_only(64 * KIB, GRANULE);
}

static void large_survivors_strand_only_the_granules_they_touch(void) {
    start_gpu();
    check_kept_blocks_strand_only(MIB, GRANULE * 2 * 24);
}

#define GROWTH_STEP (32 * MIB)

/* Replaces a buffer by a larger one again and again, leaving a small block behind each time. One
 * word for each step of its size is carried along. */
static void grow_a_buffer(unsigned stall_microseconds) {
    enum { FIRST_STEPS = 2, LAST_STEPS = 64 };
    setenv("CAIRN_SIM_MEMORY", "80GiB", 1);
    start_gpu();
    const cairn_pool pool = new_virtual_pool(0);
    const cairn_stream stream = new_stream();
    tagged_block left[LAST_STEPS + 1];
    void *buffer = NULL;
    uint32_t carried = 0;
    for (uint32_t steps = FIRST_STEPS; steps <= LAST_STEPS; steps++) {
        void *larger = TAKE(pool, steps * GROWTH_STEP, stream);
        /* Clears the places first: if the two buffers shared memory, this would wipe the old. */
        for (uint32_t i = 0; i < steps; i++) {
            fill(offset_by(larger, i * GROWTH_STEP), 4, i < carried ? 0 : i + 1, stream);
        }
        for (uint32_t i = 0; i < carried; i++) {
            copy(offset_by(larger, i * GROWTH_STEP), offset_by(buffer, i * GROWTH_STEP), 4, stream);
        }
        if (stall_microseconds > 0) {
            stall(stream, stall_microseconds);
            fill(offset_by(buffer ? buffer : larger, 4), 4, 0, stream);
        } else {
            finish(stream);
        }
        CHECK_OK(cairn_free(buffer, stream));
        buffer = larger;
        carried = steps;
        left[steps] = (tagged_block){TAKE(pool, 3 * MIB, stream), 3 * MIB, steps};
        tag_ends(left[steps], stream);
    }
    const cairn_pool_stats stats = stats_of(pool);
    CHECK_LE(stats.peak_held_bytes, stats.peak_live_bytes / 100 * 115);
    CHECK_LE(GIB, stats.moved_bytes);
    check_pool(pool);
    for (uint32_t i = 0; i < carried; i++) {
        CHECK_EQ(read_word(offset_by(buffer, i * GROWTH_STEP), stream), i + 1);
    }
    for (size_t steps = FIRST_STEPS; steps <= LAST_STEPS; steps++) {
        check_and_free(left[steps], stream);
    }
    CHECK_OK(cairn_free(buffer, stream));
    end_stream(stream);
    end_pool(pool);
}

static void a_growing_buffer_holds_little_more_than_is_live(void) {
    grow_a_buffer(0);
}

static void it_does_so_while_its_stream_is_busy(void) {
    grow_a_buffer(10000);
}

static void a_crowd_of_small_blocks_makes_way_for_large_ones(void) {
    enum { CROWD = 20000, LARGE = 8 * MIB };
    start_gpu();
    const cairn_pool pool = new_virtual_pool(0);
    static void *blocks[CROWD];
    uint64_t seed = 1;
    for (size_t i = 0; i < CROWD; i++) {
        const size_t other = next_random(&seed) % (i + 1);
        blocks[i] = blocks[other];
        blocks[other] = TAKE(pool, 1 + (next_random(&seed) % (64 * KIB)), NULL);
    }
    const size_t peak = stats_of(pool).live_bytes;
    for (size_t i = 0; i < CROWD; i++) {
        CHECK_OK(cairn_free(blocks[i], NULL));
    }
    for (size_t i = 0; i < peak / LARGE; i++) {
        blocks[i] = TAKE(pool, LARGE, NULL);
    }
    CHECK_LE(stats_of(pool).peak_held_bytes, peak + (peak / 5));
    for (size_t i = 0; i < peak / LARGE; i++) {
        CHECK_OK(cairn_free(blocks[i], NULL));
    }
    end_pool(pool);
}

RUN_TESTS_SHARING_A_GPU(TEST(a_crowd_of_small_blocks_makes_way_for_large_ones),
                        TEST(small_survivors_strand_no_freed_neighbour),
                        TEST(large_survivors_strand_only_the_granules_they_touch),
                        TEST(a_growing_buffer_holds_little_more_than_is_live),
                        TEST(it_does_so_while_its_stream_is_busy),
                        TEST(a_gradual_fill_reaches_95_percent_of_a_limit),
                        TEST(a_gradual_fill_reaches_95_percent_of_the_device))
