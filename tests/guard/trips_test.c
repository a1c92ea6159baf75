/* Each check, tripped in each kind of pool. */
#include "reports.h"

#include <stdio.h>
#include <stdlib.h>

static void start(void) {
    setenv("CAIRN_CHECK", "1", 1);
    start_gpu();
}

static void in_every_pool(void (*test)(cairn_pool pool, cairn_stream stream), bool has_margins) {
    static const cairn_pool_options options[] = {{.backing = CAIRN_BACKING_VIRTUAL},
                                                 {.backing = CAIRN_BACKING_PLAIN},
                                                 {.kind = CAIRN_KIND_PINNED},
                                                 {.kind = CAIRN_KIND_MANAGED},
                                                 {.backing = CAIRN_BACKING_SHAREABLE}};
    start();
    const cairn_stream stream = new_stream();
    for (size_t i = 0; i < COUNT_OF(options) - has_margins; i++) {
        const cairn_pool pool = new_pool_with(options[i]);
        test(pool, stream);
        end_pool(pool);
    }
    end_stream(stream);
}

/* A shareable pool's blocks have no guard before them. */
#define IN_POOLS(name, has_margins)                                                                \
    static void name##_in(cairn_pool pool, cairn_stream stream);                                   \
    static void name(void) {                                                                       \
        in_every_pool(name##_in, has_margins);                                                     \
    }                                                                                              \
    static void name##_in(cairn_pool pool, cairn_stream stream)

IN_POOLS(an_overrun_fails_the_free_which_still_frees, false) {
    static const size_t sizes[] = {1, 255, 256, 1000, 64 * KIB, (3 * MIB) + 1};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        void *block = TAKE(pool, sizes[i], stream);
        stall(stream, 2000);
        poke(block, (ptrdiff_t)sizes[i], 1, stream);
        char words[128];
        snprintf(words, sizeof words,
                 "past the end of a block changed 1 byte, at offset %zu. The block is %zu bytes",
                 sizes[i], sizes[i]);
        HEAR(cairn_free(block, stream), CAIRN_CORRUPTED, words);
        CHECK_EQ(stats_of(pool).live_blocks, 0);
    }
}

IN_POOLS(both_guards_are_whole, true) {
    void *block = TAKE(pool, 8 * KIB, stream);
    poke(block, -4096, 4096, stream);
    poke(block, 8192, 4096, stream);
    const char *text = HEAR(cairn_free(block, CAIRN_ANY_STREAM), CAIRN_CORRUPTED,
                            "4096 bytes, from offset 8192 to 12287");
    CHECK_SAYS(text, "before the start of a block changed 4096 bytes, from offset -4096 to -1");
}

IN_POOLS(memory_is_poisoned_when_new_and_once_freed, false) {
    void *block = TAKE(pool, 5000, stream);
    CHECK_EQ(peek(block, 0, stream), 0xff);
    CHECK_EQ(peek(block, 4999, stream), 0xff);
    poke(block, 0, 5000, stream);
    CHECK_SILENT(cairn_free(block, stream));
    CHECK_EQ(peek(block, 0, stream), 0xfe);
    CHECK_EQ(peek(block, 4999, stream), 0xfe);
}

IN_POOLS(a_write_after_free_fails_one_trim, false) {
    void *block = TAKE(pool, 10 * MIB, stream);
    CHECK_OK(cairn_free(block, stream));
    poke(block, 5 * MIB, 2, stream);
    finish(stream);
    const char *text = HEAR(cairn_trim(), CAIRN_CORRUPTED,
                            "after free changed 2 bytes, from offset 5242880 to 5242881");
    CHECK_SAYS(text, "freed in a_write_after_free_fails_one_trim");
    CHECK_EQ(stats_of(pool).held_bytes, 0);
    CHECK_SILENT(cairn_trim());
}

IN_POOLS(aligned_blocks_have_guards, true) {
    for (size_t alignment = 512; alignment <= 8 * MIB; alignment *= 4) {
        void *block = NULL;
        CHECK_OK(cairn_pool_alloc(pool, &block, 100, alignment, stream));
        CHECK_EQ((uintptr_t)block % alignment, 0);
        poke(block, -1, 1, stream);
        HEAR(cairn_free(block, stream), CAIRN_CORRUPTED, "at offset -1. The block is 100 bytes");
    }
}

IN_POOLS(realloc_checks_the_old_guards_and_lays_new_ones, true) {
    void *block = TAKE(pool, 100000, stream);
    void *const first = block;
    fill(block, 100000, 7, stream);
    poke(block, 100000, 1, stream);
    HEAR(cairn_realloc(&block, 1000, stream), CAIRN_CORRUPTED, "at offset 100000");
    CHECK(block == first);
    CHECK_EQ(stats_of(pool).live_bytes, 1000);
    poke(block, 1001, 1, stream);
    HEAR(cairn_realloc(&block, 1004, stream), CAIRN_CORRUPTED, "at offset 1001");
    CHECK_EQ(read_word(offset_by(block, 996), stream), 7);
    CHECK_EQ(peek(block, 1000, stream), 0xff);
    poke(block, 1004, 1, stream);
    HEAR(cairn_realloc(&block, 0, stream), CAIRN_CORRUPTED, "at offset 1004");
    CHECK(block == NULL);
}

IN_POOLS(statistics_and_queries_are_of_the_users_bytes, false) {
    void *block = TAKE(pool, 1000, stream);
    CHECK_EQ(stats_of(pool).live_bytes, 1000);
    CHECK(info_of(offset_by(block, 999)).base == block);
    CHECK_EQ(info_of(block).size, 1000);
    CHECK_EQ(info_of(offset_by(block, 1000)).kind, CAIRN_KIND_FOREIGN);
    CHECK_OK(cairn_free(block, stream));
    const cairn_pool_stats stats = stats_of(pool);
    CHECK(stats.peak_live_bytes == 1000 && stats.allocations == 1 && stats.live_bytes == 0);
}

static __attribute__((noinline)) void *make_weights(cairn_stream stream) {
    void *block = NULL;
    CHECK_OK(cairn_label_push("model"));
    CHECK_OK(cairn_label_push("100%s"));
    CHECK_OK(cairn_alloc(&block, 40, stream));
    CHECK_OK(cairn_label_pop());
    CHECK_OK(cairn_label_pop());
    return block;
}

static void reports_name_the_label_and_the_call_sites(void) {
    start();
    void *block = make_weights(NULL);
    poke(block, 40, 4, NULL);
    const char *text = HEAR(cairn_free(block, NULL), CAIRN_CORRUPTED, "labelled \"model/100%s\"");
    CHECK_MESSAGE("allocated in make_weights");
    CHECK_SAYS(text, "allocated in make_weights");
    text = HEAR(cairn_free(block, NULL), CAIRN_BAD_ARGUMENT, "double free");
    CHECK_SAYS(text, "freed again in");
    text = HEAR(cairn_realloc(&block, 80, NULL), CAIRN_BAD_ARGUMENT, "double free");
    CHECK_SAYS(text, "allocated in make_weights");
    HEAR(cairn_free(&block, NULL), CAIRN_BAD_ARGUMENT, "foreign");
    check_pool_empties(default_pool(0));
}

static void the_quarantine_is_bounded_and_checks_all_of_what_leaves(void) {
    start();
    const cairn_pool pool = new_pool(0);
    void *block = TAKE(pool, 90 * MIB, NULL);
    CHECK_OK(cairn_free(block, NULL));
    poke(block, 45 * MIB, 1, NULL);
    listen_to_errors();
    for (int i = 0; i < 3; i++) {
        CHECK_OK(cairn_free(TAKE(pool, 90 * MIB, NULL), NULL));
    }
    CHECK_SAYS(stop_listening(), "a write after free changed 1 byte, at offset 47185920");
    CHECK_LE(stats_of(pool).peak_held_bytes, 350 * MIB);
    CHECK_REFUSED(cairn_pool_trim(pool), CAIRN_CORRUPTED, "offset 47185920");
    end_pool(pool);
}

IN_POOLS(a_limit_takes_back_the_quarantine_and_then_the_guards, true) {
    CHECK_OK(cairn_pool_set_limit(pool, 8 * MIB));
    for (int i = 0; i < 5; i++) {
        void *block = TAKE(pool, 5 * MIB, stream);
        poke(block, 5 * MIB, 1, stream);
        HEAR(cairn_free(block, stream), CAIRN_CORRUPTED, "past the end");
    }
    listen_to_errors();
    check_whole_limit_fits(pool, 8 * MIB, stream);
    static bool was_noted;
    CHECK_EQ(count_in(stop_listening(), "too short for guards"), !was_noted);
    was_noted = true;
}

static void an_exported_block_is_checked_once_and_then_left_to_its_importers(void) {
    start();
    const cairn_pool pool = new_pool_with((cairn_pool_options){.backing = CAIRN_BACKING_SHAREABLE});
    void *block = TAKE(pool, 1000, NULL);
    fill(block, 1004, 9, NULL);
    finish(NULL);
    cairn_share share;
    CHECK_SAYS(HEAR(cairn_export(&share, block, NULL), CAIRN_OK, ""), "from offset 1000 to 1003");
    void *imported = NULL;
    CHECK_OK(cairn_import(&imported, NULL, &share, 0));
    CHECK_SILENT(cairn_free(block, NULL));
    CHECK_EQ(read_word(imported, NULL), 9);
    CHECK_SILENT(cairn_free(imported, NULL));
    CHECK_REFUSED(cairn_trim(), CAIRN_CORRUPTED, "past the end");
    end_pool(pool);
}

static void a_damaged_once_buffer_is_released_all_the_same(void) {
    static const char table[100];
    start();
    cairn_once once = {0};
    const void *uploaded = NULL;
    CHECK_OK(cairn_once_get(&once, &uploaded, table, sizeof table, NULL));
    poke((void *)uploaded, 100, 1, NULL);
    CHECK_SAYS(HEAR(cairn_once_release(&once), CAIRN_OK, ""), "at offset 100");
    check_pool_empties(default_pool(0));
}

/* ---- Order ---- */

static void work_on_a_marked_stream_is_waited_for(void) {
    start();
    const cairn_pool pool = new_pool(0);
    const cairn_stream other = new_stream();
    for (ptrdiff_t offset = 999; offset <= 1000; offset++) {
        void *block = TAKE(pool, 1000, NULL);
        CHECK_OK(cairn_mark_used(block, other));
        stall(other, 20000);
        poke(block, offset, 1, other);
        HEAR(cairn_free(block, NULL), offset < 1000 ? CAIRN_OK : CAIRN_CORRUPTED, "");
    }
    end_stream(other);
    end_pool(pool);
}

static void a_stream_that_waits_for_the_host_delays_the_check(void) {
    start();
    const cairn_pool pool = new_pool(0);
    const cairn_stream stream = new_stream();
    gate held;
    close_gate(&held, stream, PATIENT_MS);
    for (int i = 0; i < 20; i++) {
        void *block = TAKE(pool, 1000, stream);
        poke(block, 0, i == 0 ? 1001 : 1000, stream);
        CHECK_SILENT(cairn_free(block, stream));
    }
    /* Meanwhile other streams' blocks are checked, by their own free or a later one. */
    const cairn_stream other = new_stream();
    void *overrun = TAKE(pool, 500, other);
    poke(overrun, 500, 1, other);
    listen_to_errors();
    cairn_free(overrun, other);
    finish(other);
    for (int i = 0; i < 20; i++) {
        CHECK_OK(cairn_free(TAKE(pool, 1000, stream), stream));
    }
    CHECK_SAYS(stop_listening(), "at offset 500");
    CHECK(open_gate(&held));
    end_stream(other);
    const char *text = HEAR(cairn_trim(), CAIRN_CORRUPTED, "past the end");
    CHECK_SAYS(text, "at offset 1000");
    CHECK_EQ(count_in(text, "a write"), 1);
    end_stream(stream);
    end_pool(pool);
}

static void a_graph_keeps_its_blocks_until_it_is_gone(void) {
    start();
    const cairn_pool pool = new_pool(0);
    const cairn_stream stream = new_stream();
    void *older = TAKE(pool, 1000, stream);
    void *shrunk = TAKE(pool, 100000, stream);
    begin_capture(stream);
    void *inner = TAKE(pool, 1000, stream);
    void *outliving = TAKE(pool, 1000, stream);
    poke(older, 0, 1000, stream);
    poke(inner, 0, 1001, stream);
    poke(outliving, 0, 1000, stream);
    poke(shrunk, 0, 100000, stream);
    CHECK_SILENT(cairn_free(older, stream));
    CHECK_SILENT(cairn_free(inner, stream));
    CHECK_SILENT(cairn_realloc(&shrunk, 10, stream));
    const replay captured = end_capture(stream);
    CHECK_SILENT(cairn_free(outliving, stream));
    CHECK_SILENT(cairn_free(shrunk, stream));
    CHECK_SILENT(cairn_trim());
    launch(captured, stream);
    finish(stream);
    check_pool(pool);

    listen_to_errors();
    destroy_replay(captured);
    for (const uint64_t deadline = deadline_in(PATIENT_MS);
         stats_of(pool).held_bytes > 0 && keep_waiting(deadline);) {
        cairn_trim();
    }
    const char *text = stop_listening();
    CHECK_SAYS(text, "past the end of a block changed 1 byte, at offset 1000");
    CHECK_EQ(count_in(text, "a write"), 1);
    end_stream(stream);
    end_pool(pool);
}

RUN_TESTS_SHARING_A_GPU(TEST(an_overrun_fails_the_free_which_still_frees),
                        TEST(both_guards_are_whole),
                        TEST(memory_is_poisoned_when_new_and_once_freed),
                        TEST(a_write_after_free_fails_one_trim), TEST(aligned_blocks_have_guards),
                        TEST(realloc_checks_the_old_guards_and_lays_new_ones),
                        TEST(statistics_and_queries_are_of_the_users_bytes),
                        TEST(reports_name_the_label_and_the_call_sites),
                        TEST(the_quarantine_is_bounded_and_checks_all_of_what_leaves),
                        TEST(a_limit_takes_back_the_quarantine_and_then_the_guards),
                        TEST(an_exported_block_is_checked_once_and_then_left_to_its_importers),
                        TEST(a_damaged_once_buffer_is_released_all_the_same),
                        TEST(work_on_a_marked_stream_is_waited_for),
                        TEST(a_stream_that_waits_for_the_host_delays_the_check),
                        TEST(a_graph_keeps_its_blocks_until_it_is_gone))
