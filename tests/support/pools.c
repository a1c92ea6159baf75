#include "pools.h"

#include <stdio.h>
#include <string.h>

void check_status(const char *file, int line, const char *call, cairn_status status,
                  cairn_status expected, const char *words) {
    if (status != expected) {
        fail_test(file, line, "%s gave %s, not %s; last error: %s", call, cairn_status_name(status),
                  cairn_status_name(expected), cairn_last_error());
    }
    if (!strcasestr(cairn_last_error(), words)) {
        fail_test(file, line, "%s did not say \"%s\": %s", call, words, cairn_last_error());
    }
}

void *take_block(const char *file, int line, cairn_pool pool, size_t size, cairn_stream stream) {
    void *ptr = NULL;
    check_status(file, line, "cairn_pool_alloc", cairn_pool_alloc(pool, &ptr, size, 0, stream),
                 CAIRN_OK, "");
    if (!ptr || (uintptr_t)ptr % 256 != 0) {
        fail_test(file, line, "a block of %zu bytes is at %p", size, ptr);
    }
    return ptr;
}

/* The first fill, copy and host function may load code, and wait for the device to do so. */
static void warm_up(void) {
    drv_address scratch = 0;
    CHECK_GPU(gpu.memory_alloc(&scratch, 2 * MIB));
    stall(NULL, 0);
    fill((void *)(uintptr_t)scratch, 4, 1, NULL);
    fill((void *)(uintptr_t)scratch, MIB, 1, NULL);
    copy((void *)(uintptr_t)(scratch + MIB), (void *)(uintptr_t)scratch, 4, NULL);
    CHECK_EQ(read_word((void *)(uintptr_t)(scratch + MIB), NULL), 1);
    CHECK_GPU(gpu.memory_free(scratch));
}

void start_gpu(void) {
    load_gpu();
    use_device(0);
    warm_up();
}

const cairn_pool_options plain_pools[] = {
    {.backing = CAIRN_BACKING_PLAIN}, {.kind = CAIRN_KIND_PINNED}, {.kind = CAIRN_KIND_MANAGED}};

cairn_pool new_pool_with(cairn_pool_options options) {
    cairn_pool pool = NULL;
    CHECK_OK(cairn_pool_create(&pool, CAIRN_CURRENT_DEVICE, &options));
    return pool;
}

cairn_pool new_pool(size_t limit) {
    return new_pool_with((cairn_pool_options){.limit = limit});
}

cairn_pool default_pool(int device) {
    cairn_pool pool = NULL;
    CHECK_OK(cairn_get_default_pool(&pool, CAIRN_KIND_DEVICE, device));
    return pool;
}

cairn_pool default_pool_of(cairn_kind kind, int device) {
    cairn_pool pool = NULL;
    CHECK_OK(cairn_get_default_pool(&pool, kind, device));
    return pool;
}

cairn_pool_stats stats_of(cairn_pool pool) {
    cairn_pool_stats stats;
    CHECK_OK(cairn_pool_get_stats(pool, &stats));
    return stats;
}

cairn_pointer_info info_of(const void *ptr) {
    cairn_pointer_info info;
    memset(&info, 0xff, sizeof info);
    CHECK_OK(cairn_get_pointer_info(&info, ptr));
    return info;
}

void check_pool(cairn_pool pool) {
    CHECK_OK(cairn_pool_check(pool));
    CHECK_EQ(sim_counts().violations, 0);
}

void trim_down_to(cairn_pool pool, size_t bytes) {
    const uint64_t deadline = deadline_in(PATIENT_MS);
    do {
        CHECK_OK(cairn_pool_trim(pool));
    } while (stats_of(pool).held_bytes > bytes && keep_waiting(deadline));
    CHECK_LE(stats_of(pool).held_bytes, bytes);
}

void check_pool_empties(cairn_pool pool) {
    check_pool(pool);
    CHECK_OK(cairn_pool_trim(pool));
    const cairn_pool_stats stats = stats_of(pool);
    CHECK_EQ(stats.live_blocks, 0);
    CHECK_EQ(stats.live_bytes, 0);
    CHECK_EQ(stats.frees, stats.allocations);
    CHECK_EQ(stats.held_bytes, 0);
    check_pool(pool);
}

void end_pool(cairn_pool pool) {
    check_pool_empties(pool);
    CHECK_OK(cairn_pool_destroy(pool));
    CHECK_EQ(sim_counts().violations, 0);
}

void check_whole_limit_fits(cairn_pool pool, size_t limit, cairn_stream stream) {
    void *whole = TAKE(pool, limit, stream);
    stamp(whole, limit, 0x11223344, stream);
    CHECK(is_stamped(whole, limit, 0x11223344, stream));
    CHECK_LE(stats_of(pool).peak_held_bytes, limit);
    check_pool(pool);
    CHECK_OK(cairn_free(whole, stream));
}

size_t random_size(uint64_t *seed, size_t least, size_t most) {
    const unsigned doublings = (unsigned)(__builtin_clzl(least) - __builtin_clzl(most));
    const size_t base = least << next_random(seed) % doublings;
    return base + next_random(seed) % base;
}

static const test_case *sharing_tests;
static size_t sharing_count;

static void all_in_one_process(void) {
    for (size_t i = 0; i < sharing_count; i++) {
        printf("      %s\n", sharing_tests[i].name);
        fflush(stdout);
        sharing_tests[i].run();
    }
}

int run_sharing_a_gpu(int argc, char **argv, const test_case *tests, size_t count) {
    if (argc > 1 || driver_is_simulated()) {
        return run_tests(argc, argv, tests, count);
    }
    sharing_tests = tests;
    sharing_count = count;
    const test_case all = TEST(all_in_one_process);
    return run_tests(argc, argv, &all, 1);
}
