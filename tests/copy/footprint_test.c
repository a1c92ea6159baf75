/* How much staging takes of the machine, which the simulator counts, and the setting for it. */
#include "host_memory.h"
#include "team_census.h"
#include "trial.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>

#define MOST_PINNED (128 * MIB)

static atomic_bool threads_are_refused;

int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *user);

// NOLINTNEXTLINE(misc-use-internal-linkage): the linker calls it
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *user) {
    return threads_are_refused ? EAGAIN : __real_pthread_create(thread, attributes, run, user);
}

static void copy_in_a_crowd(int index, void *user) {
    (void)user;
    const shape plan = rows_shape(FLAT, STAGED_BYTES, 1, 0);
    const trial run = new_trial(plan, index % 2 ? DEVICE : PAGEABLE, index % 2 ? PAGEABLE : DEVICE);
    for (int round = 0; round < 6; round++) {
        play(&run, CAIRN_PER_THREAD_STREAM);
        CHECK_LE(sim_counts().pinned_bytes, MOST_PINNED);
    }
    end_trial(&run);
}

static void staging_is_bounded_and_a_trim_gives_it_back(void) {
    start_gpu();
    for (int round = 0; round < 2; round++) {
        run_threads(32, copy_in_a_crowd, NULL);
        CHECK_LE(1, sim_counts().pinned_bytes);
        CHECK_OK(cairn_trim());
        check_sim_is_empty();
    }
}

static void staging_is_pinned_once_and_the_users_memory_never(void) {
    start_gpu();
    copy_both_ways(LAPPING_BYTES);
    const uint64_t pins = cairn_sim_calls("cuMemHostRegister_v2");
    const uint64_t pinned = sim_counts().pinned_bytes;
    CHECK_LE(pinned, LAPPING_BYTES);
    for (size_t bytes = KIB; bytes <= 8 * MIB; bytes *= 2) {
        copy_both_ways(bytes);
    }
    CHECK_EQ(cairn_sim_calls("cuMemHostRegister_v2"), pins);
    CHECK_EQ(sim_counts().pinned_bytes, pinned);
}

static void a_current_context_is_not_entered_again(void) {
    start_gpu();
    const cairn_stream stream = new_stream();
    const buffer target = new_buffer(DEVICE, KIB);
    const uint64_t pushes = cairn_sim_calls("cuCtxPushCurrent_v2");
    CHECK_OK(cairn_fill(target.bytes, 7, KIB, stream));
    CHECK_EQ(cairn_sim_calls("cuCtxPushCurrent_v2"), pushes);
    CHECK(holds_byte(target.bytes, KIB, 7));
    end_buffer(&target);
    end_stream(stream);
}

static void a_download_to_untouched_memory_takes_no_page_beside_it(void) {
    start_gpu();
    enum { PAGE = 4096, PAGES = 3072, FIRST = 700, LAST = 2900 };
    unsigned char *untouched = mmap(NULL, (size_t)PAGES * PAGE, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(untouched, (size_t)PAGES * PAGE, MADV_NOHUGEPAGE);
    const size_t size = (size_t)(LAST - FIRST) * PAGE;
    unsigned char *dst = untouched + ((size_t)FIRST * PAGE) + 1;
    const buffer source = new_buffer(DEVICE, size);
    CHECK_OK(cairn_fill(source.bytes, 7, size, NULL));
    CHECK_OK(cairn_copy(dst, source.bytes, size, NULL));
    CHECK(holds_byte(dst, size, 7));
    unsigned char present[PAGES];
    CHECK_EQ(mincore(untouched, (size_t)PAGES * PAGE, present), 0);
    for (int page = 0; page < PAGES; page++) {
        CHECK_EQ(present[page] & 1, page >= FIRST && page <= LAST);
    }
    end_buffer(&source);
}

static void no_limit_counts_staging(void) {
    setenv("CAIRN_LIMIT", "4MiB", 1);
    setenv("CAIRN_PINNED_LIMIT", "2MiB", 1);
    start_gpu();
    copy_both_ways(STAGED_BYTES);
    CHECK_LE(1, sim_counts().pinned_bytes);
    const buffer whole_limit = new_buffer(PINNED, 2 * MIB);
    end_buffer(&whole_limit);
}

static void copy_on_a_new_stream(int index, void *user) {
    (void)index;
    const cairn_stream stream = new_stream();
    const trial *runs = user;
    for (int i = 0; i < 2; i++) {
        CHECK_OK(issue(&runs[i], i ? stream : CAIRN_PER_THREAD_STREAM));
    }
    end_stream(stream);
}

static void threads_streams_and_trims_leave_nothing_behind(void) {
    start_gpu();
    trial runs[] = {new_trial(rows_shape(FROM_ROWS, 8 * KIB, 64, 8), DEVICE, PAGEABLE),
                    new_trial(rows_shape(PITCHED, 8 * KIB, 64, 8), PARTLY_REGISTERED, DEVICE)};
    int64_t host_bytes = 0;
    cairn_sim_counts counts = {0};
    for (int round = 0; round < 200; round++) {
        run_threads(1, copy_on_a_new_stream, runs);
        if (round % 10 == 9) {
            CHECK_OK(cairn_trim());
        }
        if (round == 49) {
            host_bytes = host_memory().bytes;
            counts = sim_counts();
        }
    }
    CHECK_LE(host_memory().bytes, host_bytes + 1024);
    CHECK_EQ(sim_counts().streams, counts.streams);
    /* One is kept for each of the most pieces that were ever on the bus at once, by chance. */
    CHECK_LE(sim_counts().events, counts.events + 8);
    CHECK_EQ(sim_counts().pinned_bytes, counts.pinned_bytes);
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        check_copied(&runs[i]);
        end_trial(&runs[i]);
    }
}

static int helpers_of_a_large_copy(void) {
    start_gpu();
    copy_both_ways(LAPPING_BYTES / 2 + 1);
    return count_team().threads;
}

static void one_thread_needs_no_helper(void) {
    setenv("CAIRN_COPY_THREADS", "1", 1);
    CHECK_EQ(helpers_of_a_large_copy(), 0);
}

static void the_caller_is_one_of_the_threads(void) {
    setenv("CAIRN_COPY_THREADS", "3", 1);
    CHECK_EQ(helpers_of_a_large_copy(), 2);
}

static void far_more_threads_than_cores(void) {
    setenv("CAIRN_COPY_THREADS", "64", 1);
    CHECK_LE(helpers_of_a_large_copy(), 63);
}

static void one_core_needs_no_helper(void) {
    unsetenv("CAIRN_COPY_THREADS");
    const int core = sched_getcpu();
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET((size_t)core, &cores);
    CHECK_EQ(sched_setaffinity(0, sizeof cores, &cores), 0);
    CHECK_EQ(helpers_of_a_large_copy(), 0);
}

static void copies_go_on_where_nothing_can_be_pinned(void) {
    start_gpu();
    cairn_sim_fail("cuMemHostRegister_v2", 0, DRV_OUT_OF_MEMORY, true);
    uint64_t seed = 1;
    for (unsigned i = 0; i < 2 * FLAT_FILL; i++) {
        run_trial(random_shape(&seed, i / 2, 5 * MIB + 1), i % 2 ? DEVICE : PAGEABLE,
                  i % 2 ? PAGEABLE : DEVICE, NULL);
    }
    CHECK_LE(1, sim_counts().faults);
    CHECK_EQ(sim_counts().pinned_bytes, 0);
    cairn_sim_fail(NULL, 0, DRV_SUCCESS, false);
    CHECK_OK(cairn_trim()); /* or the next try is a while away */
    copy_both_ways(STAGED_BYTES);
    CHECK_LE(1, sim_counts().pinned_bytes);
}

static void copies_go_on_where_no_thread_can_start(void) {
    setenv("CAIRN_COPY_THREADS", "3", 1);
    threads_are_refused = true;
    CHECK_EQ(helpers_of_a_large_copy(), 0);
    threads_are_refused = false;
    CHECK_LE(1, helpers_of_a_large_copy());
}

/* A program may block a signal and wait for it: a thread that left it open would die of it. */
static void the_helpers_take_none_of_the_programs_signals(void) {
    setenv("CAIRN_COPY_THREADS", "3", 1);
    CHECK_LE(1, helpers_of_a_large_copy());
    CHECK_EQ(count_team().open_to_signals, 0);
}

RUN_TESTS(TEST(staging_is_bounded_and_a_trim_gives_it_back),
          TEST(staging_is_pinned_once_and_the_users_memory_never),
          TEST(a_current_context_is_not_entered_again),
          TEST(a_download_to_untouched_memory_takes_no_page_beside_it),
          TEST(no_limit_counts_staging), TEST(threads_streams_and_trims_leave_nothing_behind),
          TEST(one_thread_needs_no_helper), TEST(the_caller_is_one_of_the_threads),
          TEST(far_more_threads_than_cores), TEST(one_core_needs_no_helper),
          TEST(copies_go_on_where_nothing_can_be_pinned),
          TEST(copies_go_on_where_no_thread_can_start),
          TEST(the_helpers_take_none_of_the_programs_signals))
