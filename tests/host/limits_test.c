/* The limits on pinned memory, and its settings. The simulator touches no pinned page, so huge
 * blocks cost nothing there. */
#include "buffers.h"
#include "child.h"

#include <stdlib.h>
#include <unistd.h>

static void sizes_are_not_rounded_to_powers_of_two(void) {
    setenv("CAIRN_PINNED_LIMIT", "16GiB", 1);
    start_gpu();
    void *blocks[29];
    size_t asked = 0;
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        const size_t size = i < 28 ? 129 * MIB + MIB / 2 : 8 * GIB + 1;
        CHECK_OK(cairn_alloc_pinned(&blocks[i], size));
        asked += size;
        CHECK_LE(asked, sim_counts().pinned_bytes);
        CHECK_LE(sim_counts().pinned_bytes, asked + asked / 50);
    }
    CHECK_EQ(stats_of(default_pool_of(CAIRN_KIND_PINNED, 0)).held_bytes, sim_counts().pinned_bytes);
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        CHECK_OK(cairn_free(blocks[i], NULL));
    }
    CHECK_OK(cairn_trim());
    check_sim_is_empty();
}

static void a_batch_of_freed_blocks_is_pinned_in_few_steps(void) {
    start_gpu();
    for (size_t size = 300007; size < 8 * MIB; size *= 10) {
        for (int i = 0; i < 2000; i++) {
            void *block = NULL;
            CHECK_OK(cairn_alloc_pinned(&block, size));
            CHECK_OK(cairn_mark_used(block, CAIRN_ANY_STREAM));
            CHECK_OK(cairn_free(block, NULL));
            finish(NULL);
        }
        CHECK_LE(sim_counts().registrations, 20);
        CHECK_LE(sim_counts().pinned_bytes, 160 * MIB);
        CHECK_OK(cairn_trim());
    }
    check_sim_is_empty();
}

static void a_block_that_outlives_a_batch_keeps_little_pinned(void) {
    start_gpu();
    for (int rounds = 1; rounds < 50; rounds++) {
        void *block = NULL;
        for (int i = 0; i < rounds; i++) {
            CHECK_OK(cairn_mark_used(block, CAIRN_ANY_STREAM));
            CHECK_OK(cairn_free(block, NULL));
            CHECK_OK(cairn_alloc_pinned(&block, 3 * MIB));
        }
        CHECK_OK(cairn_trim());
        CHECK_LE(sim_counts().pinned_bytes, 15 * MIB);
        CHECK_OK(cairn_free(block, NULL));
        CHECK_OK(cairn_trim());
    }
    check_sim_is_empty();
}

static void the_default_leaves_the_machine_a_quarter(void) {
    unsetenv("CAIRN_PINNED_LIMIT");
    start_gpu();
    const size_t machine = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    void *ptr = NULL;
    CHECK_REFUSED(cairn_alloc_pinned(&ptr, machine / 5 * 4), CAIRN_OUT_OF_MEMORY,
                  "CAIRN_PINNED_LIMIT");
    check_sim_is_empty();
    cairn_status status = CAIRN_OK;
    while (status == CAIRN_OK) {
        CHECK_LE(sim_counts().pinned_bytes, machine / 4 * 3);
        status = cairn_alloc_pinned(&ptr, 256 * MIB);
    }
    CHECK_REFUSED(status, CAIRN_OUT_OF_MEMORY, "CAIRN_PINNED_LIMIT");
    CHECK_LE(256 * MIB, sim_counts().pinned_bytes);
}

static void all_pinned_pools_share_one_limit(void) {
    setenv("CAIRN_PINNED_LIMIT", "64MiB", 1);
    setenv("CAIRN_SIM_DEVICES", "2", 1);
    start_gpu();
    const cairn_pool pools[] = {default_pool_of(CAIRN_KIND_PINNED, 0),
                                default_pool_of(CAIRN_KIND_PINNED, 1),
                                new_pool_with((cairn_pool_options){.kind = CAIRN_KIND_PINNED})};
    for (size_t i = 0; i < 2 * COUNT_OF(pools); i++) {
        /* The pool before holds all of the limit, in memory that work has yet to write. */
        void *whole = TAKE(pools[i % 3], 64 * MIB, NULL);
        void *ptr = NULL;
        CHECK_REFUSED(cairn_pool_alloc(pools[(i + 1) % 3], &ptr, 1, 0, NULL), CAIRN_OUT_OF_MEMORY,
                      "CAIRN_PINNED_LIMIT");
        CHECK_MESSAGE("64 MiB");
        CHECK_EQ(sim_counts().pinned_bytes, 64 * MIB);
        stall(NULL, 2000);
        stamp(whole, 64 * MIB, 1, NULL);
        CHECK_OK(cairn_free(whole, NULL));
    }
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        check_pool_empties(pools[i]);
    }
}

static void each_limit_counts_its_own_kind_alone(void) {
    setenv("CAIRN_LIMIT", "8MiB", 1);
    setenv("CAIRN_PINNED_LIMIT", "16MiB", 1);
    start_gpu();
    const buffer buffers[] = {new_buffer(REGISTERED, 32 * MIB), new_buffer(MANAGED, 32 * MIB),
                              new_buffer(PINNED, 16 * MIB), new_buffer(DEVICE, 8 * MIB)};
    CHECK_EQ(device_info(0).held_bytes, 8 * MIB);
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        end_buffer(&buffers[i]);
    }
}

static int refuse_setting(void *user) {
    const char *const *setting = (const char *const *)user;
    setenv(setting[0], setting[1], 1);
    char byte = 0;
    void *ptr = NULL;
    CHECK_REFUSED(cairn_fill(&byte, 1, 1, NULL), CAIRN_BAD_ARGUMENT, setting[0]);
    CHECK_MESSAGE(setting[1]);
    CHECK_REFUSED(cairn_alloc_pinned(&ptr, 1), CAIRN_BAD_ARGUMENT, setting[0]);
    CHECK_REFUSED(cairn_register(&byte, 1), CAIRN_BAD_ARGUMENT, setting[0]);
    return byte;
}

static void malformed_settings_are_refused(void) {
    const char *settings[][2] = {
        {"CAIRN_PINNED_LIMIT", "lots"}, {"CAIRN_PINNED_LIMIT", "-1GiB"},
        {"CAIRN_COPY_THREADS", "0"},    {"CAIRN_COPY_THREADS", "65"},
        {"CAIRN_COPY_THREADS", "-2"},   {"CAIRN_COPY_THREADS", "4 or so"},
        {"CAIRN_COPY_THREADS", "1.5"},  {"CAIRN_COPY_THREADS", "4294967298"}};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        CHECK_EQ(run_child(refuse_setting, (void *)settings[i]), 0);
    }
}

RUN_TESTS(TEST(sizes_are_not_rounded_to_powers_of_two),
          TEST(a_batch_of_freed_blocks_is_pinned_in_few_steps),
          TEST(a_block_that_outlives_a_batch_keeps_little_pinned),
          TEST(the_default_leaves_the_machine_a_quarter), TEST(all_pinned_pools_share_one_limit),
          TEST(each_limit_counts_its_own_kind_alone), TEST(malformed_settings_are_refused))
