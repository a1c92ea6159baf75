/* Sizes, alignment, pointer queries and statistics. */
#include "pools.h"

#include <string.h>

static const size_t edge_sizes[] = {
    1,
    2,
    255,
    256,
    257,
    4096,
    16 * KIB - 1,
    16 * KIB,
    16 * KIB + 1,
    MIB - 1,
    MIB,
    MIB + 1,
    GRANULE - 1,
    GRANULE,
    GRANULE + 1,
    3 * MIB,
    64 * MIB + 3,
};

static void the_default_pool_needs_no_set_up(void) {
    start_gpu();
    void *ptr = NULL;
    CHECK_OK(cairn_alloc(&ptr, 1000, NULL));
    CHECK(is_usable(ptr, 1000, NULL));
    const cairn_pool pool = default_pool(CAIRN_CURRENT_DEVICE);
    CHECK(pool == default_pool(0));
    CHECK(info_of(ptr).pool == pool);
    CHECK_EQ(stats_of(pool).live_bytes, 1000);
    CHECK_OK(cairn_free(ptr, NULL));
    check_pool_empties(pool);
}

static void nothing_is_asked_and_nothing_is_counted(void) {
    start_gpu();
    cairn_pool pool = NULL;
    CHECK_OK(cairn_pool_create(&pool, 0, NULL));
    void *ptr = &ptr;
    CHECK_OK(cairn_alloc(&ptr, 0, NULL));
    CHECK(ptr == NULL);
    ptr = &ptr;
    CHECK_OK(cairn_pool_alloc(pool, &ptr, 0, 4096, NULL));
    CHECK(ptr == NULL);
    CHECK_OK(cairn_free(NULL, NULL));
    CHECK_OK(cairn_free(NULL, CAIRN_ANY_STREAM));
    CHECK_OK(cairn_pool_destroy(NULL));
    const cairn_pool_stats none = {0};
    const cairn_pool_stats stats = stats_of(pool);
    CHECK(memcmp(&stats, &none, sizeof stats) == 0);
    end_pool(pool);
}

static void sizes_at_every_edge_are_usable_and_apart(void) {
    start_gpu();
    const cairn_pool pool = new_pool(0);
    const cairn_stream stream = new_stream();
    void *blocks[COUNT_OF(edge_sizes)];
    for (size_t i = 0; i < COUNT_OF(edge_sizes); i++) {
        blocks[i] = TAKE(pool, edge_sizes[i], stream);
        CHECK(is_usable(blocks[i], edge_sizes[i], stream));
        for (size_t j = 0; j < i; j++) {
            CHECK(!overlap(blocks[i], edge_sizes[i], blocks[j], edge_sizes[j]));
        }
        check_pool(pool);
    }
    for (size_t i = 0; i < COUNT_OF(edge_sizes); i++) {
        CHECK_OK(cairn_free(blocks[i], stream));
        check_pool(pool);
    }
    end_stream(stream);
    end_pool(pool);
}

static void every_alignment_is_honoured(void) {
    enum { SHIFTS = 27 };
    static const size_t sizes[] = {1, 20 * KIB, 3 * MIB + 1};
    start_gpu();
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        void *blocks[SHIFTS];
        for (int shift = 0; shift < SHIFTS; shift++) {
            /* A freed block of the same size, aligned less strictly, must not be handed back. */
            CHECK_OK(cairn_free(TAKE(default_pool(0), sizes[i], NULL), NULL));
            const size_t alignment = (size_t)1 << shift;
            CHECK_OK(cairn_alloc_aligned(&blocks[shift], sizes[i], alignment, NULL));
            CHECK_EQ((uintptr_t)blocks[shift] % alignment, 0);
            CHECK_EQ((uintptr_t)blocks[shift] % 256, 0);
            CHECK_EQ(info_of(blocks[shift]).size, sizes[i]);
            CHECK(is_usable(blocks[shift], sizes[i], NULL));
        }
        check_pool(default_pool(0));
        for (int shift = 0; shift < SHIFTS; shift++) {
            CHECK_OK(cairn_free(blocks[shift], NULL));
        }
        check_pool_empties(default_pool(0));
    }
}

static void check_is_foreign(const void *ptr) {
    const cairn_pointer_info info = info_of(ptr);
    CHECK_EQ(info.kind, CAIRN_KIND_FOREIGN);
    CHECK(info.device == 0 && !info.base && info.size == 0 && !info.pool && info.reserved[0] == 0);
}

static void any_byte_of_a_live_block_names_it(void) {
    start_gpu();
    const cairn_pool pool = new_pool(0);
    for (size_t i = 0; i < COUNT_OF(edge_sizes); i++) {
        const size_t size = edge_sizes[i];
        void *before = TAKE(pool, size, NULL);
        void *block = TAKE(pool, size, NULL);
        const size_t offsets[] = {0, size / 3, size - 1};
        for (size_t j = 0; j < COUNT_OF(offsets); j++) {
            const cairn_pointer_info info = info_of(offset_by(block, offsets[j]));
            CHECK_EQ(info.kind, CAIRN_KIND_DEVICE);
            CHECK_EQ(info.device, 0);
            CHECK_EQ(info.size, size);
            CHECK(info.base == block && info.pool == pool);
        }
        CHECK(info_of(offset_by(block, size)).base != block);
        CHECK_OK(cairn_free(block, NULL));
        check_is_foreign(block);
        check_is_foreign(offset_by(block, size - 1));
        CHECK_OK(cairn_free(before, NULL));
    }
    end_pool(pool);
}

static void other_pointers_are_foreign(void) {
    start_gpu();
    const cairn_pool pool = new_pool(0);
    void *ours = TAKE(pool, MIB, NULL);
    drv_address theirs = 0;
    CHECK_GPU(gpu.memory_alloc(&theirs, 4096));
    check_is_foreign(NULL);
    check_is_foreign(&theirs);
    check_is_foreign((void *)(uintptr_t)theirs);
    check_is_foreign((void *)UINTPTR_MAX);
    check_is_foreign(offset_by(ours, (size_t)1 << 60));
    CHECK_GPU(gpu.memory_free(theirs));
    CHECK_OK(cairn_free(ours, NULL));
    end_pool(pool);
    check_is_foreign(ours);
}

static void live_bytes_are_exact_in_every_order_of_frees(void) {
    static const size_t orders[6][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                        {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    start_gpu();
    const cairn_pool pool = new_pool(0);
    for (size_t round = 0; round < COUNT_OF(orders); round++) {
        void *blocks[3];
        size_t live = 0;
        for (size_t i = 0; i < 3; i++) {
            blocks[i] = TAKE(pool, (i + 1) * MIB, NULL);
            live += (i + 1) * MIB;
            CHECK_EQ(stats_of(pool).live_bytes, live);
        }
        for (size_t i = 0; i < 3; i++) {
            CHECK_OK(cairn_free(blocks[orders[round][i]], NULL));
            live -= (orders[round][i] + 1) * MIB;
            CHECK_EQ(stats_of(pool).live_bytes, live);
            CHECK_EQ(stats_of(pool).live_blocks, 2 - i);
        }
        CHECK_EQ(stats_of(pool).peak_live_bytes, 6 * MIB);
        CHECK_EQ(stats_of(pool).allocations, 3 * (round + 1));
    }
    end_pool(pool);
}

/* No statistics are read on the way, so the peak has to be kept by the calls themselves. */
static void the_live_peak_is_exact_across_streams(void) {
    start_gpu();
    const cairn_pool pool = new_pool(0);
    const cairn_stream first = new_stream();
    const cairn_stream second = new_stream();
    CHECK_OK(cairn_free(TAKE(pool, 5000, first), first));
    CHECK_OK(cairn_free(TAKE(pool, 7000, second), second));
    CHECK_EQ(stats_of(pool).peak_live_bytes, 7000);

    void *on_first = TAKE(pool, 5001, first);
    void *on_second = TAKE(pool, 7000, second);
    order_after(second, first);
    CHECK_OK(cairn_free(on_first, second));
    CHECK_OK(cairn_free(on_second, second));
    CHECK_OK(cairn_free(TAKE(pool, 12000, first), first));
    CHECK_EQ(stats_of(pool).peak_live_bytes, 12001);
    end_stream(first);
    end_stream(second);
    end_pool(pool);
}

static void peaks_can_be_reset(void) {
    start_gpu();
    const cairn_pool pool = new_pool(0);
    void *kept = TAKE(pool, 100, NULL);
    CHECK_OK(cairn_free(TAKE(pool, 64 * MIB, NULL), NULL));
    CHECK_OK(cairn_pool_trim(pool));
    CHECK_EQ(stats_of(pool).peak_live_bytes, 64 * MIB + 100);
    CHECK_LE(64 * MIB + 100, stats_of(pool).peak_held_bytes);
    CHECK_OK(cairn_pool_reset_peaks(pool));
    CHECK_EQ(stats_of(pool).peak_live_bytes, 100);
    CHECK_EQ(stats_of(pool).peak_held_bytes, stats_of(pool).held_bytes);
    CHECK_OK(cairn_free(TAKE(pool, 11, NULL), NULL));
    CHECK_EQ(stats_of(pool).peak_live_bytes, 111);
    CHECK_OK(cairn_free(kept, NULL));
    end_pool(pool);
}

static void small_blocks_share_their_granules(void) {
    enum { BLOCKS = 20000 };
    static void *blocks[BLOCKS];
    start_gpu();
    const cairn_pool pool = new_pool(0);
    for (size_t i = 0; i < BLOCKS; i++) {
        blocks[i] = TAKE(pool, 1 + i % 256, NULL);
    }
    CHECK_LE(stats_of(pool).held_bytes, (size_t)BLOCKS * 256 + 2 * GRANULE);
    check_pool(pool);
    for (size_t i = 0; i < BLOCKS; i++) {
        CHECK_OK(cairn_free(blocks[i], NULL));
    }
    end_pool(pool);
}

RUN_TESTS_SHARING_A_GPU(TEST(the_default_pool_needs_no_set_up),
                        TEST(nothing_is_asked_and_nothing_is_counted),
                        TEST(sizes_at_every_edge_are_usable_and_apart),
                        TEST(every_alignment_is_honoured), TEST(any_byte_of_a_live_block_names_it),
                        TEST(other_pointers_are_foreign),
                        TEST(live_bytes_are_exact_in_every_order_of_frees),
                        TEST(the_live_peak_is_exact_across_streams), TEST(peaks_can_be_reset),
                        TEST(small_blocks_share_their_granules))
