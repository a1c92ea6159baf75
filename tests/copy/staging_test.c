/* When staging starts, rests and ends. */
#include "team_census.h"
#include "trial.h"

#include <stdlib.h>
#include <unistd.h>

static void nothing_starts_before_a_large_pageable_copy(void) {
    setenv("CAIRN_COPY_THREADS", "3", 1);
    start_gpu();
    copy_both_ways(DIRECT_BYTES);
    run_trial(rows_shape(FLAT, STAGED_BYTES, 1, 0), DEVICE, DRIVER_PINNED, NULL);
    run_trial(rows_shape(FLAT, STAGED_BYTES, 1, 0), DEVICE, DEVICE, NULL);
    CHECK_EQ(sim_counts().pinned_bytes, 0);
    CHECK_EQ(count_team().threads, 0);
    copy_both_ways(4 * STAGED_BYTES);
    CHECK(!driver_is_simulated() || sim_counts().pinned_bytes > 0);
    CHECK_LE(1, count_team().threads);
}

static bool team_is_at_rest(void) {
    const team_census before = count_team();
    usleep(BRIEF_MS * 1000);
    const team_census after = count_team();
    return before.awake == 0 && after.awake == 0 && after.wakings == before.wakings;
}

static void check_team_comes_to_rest(void) {
    for (const uint64_t deadline = deadline_in(PATIENT_MS); !team_is_at_rest();) {
        CHECK(keep_waiting(deadline));
    }
}

static void the_threads_sleep_when_idle(void) {
    setenv("CAIRN_COPY_THREADS", "3", 1);
    start_gpu();
    for (int round = 0; round < 2; round++) {
        copy_both_ways(4 * STAGED_BYTES);
        CHECK_LE(1, count_team().threads);
        check_team_comes_to_rest();
    }
}

typedef struct stalled_copy {
    trial run;
    cairn_stream stream;
    gate held;
} stalled_copy;

static void copy_or_watch(int index, void *user) {
    stalled_copy *job = user;
    if (index == 0) {
        play(&job->run, job->stream);
        return;
    }
    usleep(BRIEF_MS * 1000);
    check_team_comes_to_rest();
    CHECK(open_gate(&job->held));
}

static void the_threads_sleep_while_a_copy_waits_for_its_stream(void) {
    setenv("CAIRN_COPY_THREADS", "3", 1);
    start_gpu();
    copy_both_ways(4 * STAGED_BYTES);
    for (int upload = 0; upload < 2; upload++) {
        stalled_copy job = {.run =
                                new_trial(rows_shape(FLAT, STAGED_BYTES, 1, 0),
                                          upload ? DEVICE : PAGEABLE, upload ? PAGEABLE : DEVICE),
                            .stream = new_stream()};
        close_gate(&job.held, job.stream, PATIENT_MS);
        run_threads(2, copy_or_watch, &job);
        end_stream(job.stream);
        end_trial(&job.run);
    }
}

static void staging_outlives_a_reset(void) {
    start_gpu();
    for (int round = 0; round < (driver_is_simulated() ? 10 : 1); round++) {
        copy_both_ways(STAGED_BYTES);
        const uint64_t pinned = sim_counts().pinned_bytes;
        CHECK_GPU(gpu.primary_reset(0));
        use_device(0);
        if (round % 2) {
            CHECK_OK(cairn_trim());
        }
        copy_both_ways(STAGED_BYTES);
        CHECK_LE(sim_counts().pinned_bytes, pinned);
    }
    CHECK_OK(cairn_trim());
    check_sim_is_empty();
}

static void staging_outlives_the_context_that_started_it(void) {
    start_gpu();
    CHECK_OK(cairn_trim());
    const drv_context primary = current_context();
    drv_context own = NULL;
    CHECK_GPU(gpu.context_create(&own, 0, 0));
    copy_both_ways(STAGED_BYTES);
    CHECK_GPU(gpu.context_set(primary));
    copy_both_ways(STAGED_BYTES);
    CHECK_GPU(gpu.context_destroy(own));
    copy_both_ways(STAGED_BYTES);
    CHECK_OK(cairn_trim());
    check_sim_is_empty();
}

RUN_TESTS_SHARING_A_GPU(TEST(nothing_starts_before_a_large_pageable_copy),
                        TEST(the_threads_sleep_when_idle),
                        TEST(the_threads_sleep_while_a_copy_waits_for_its_stream),
                        TEST(staging_outlives_the_context_that_started_it),
                        TEST(staging_outlives_a_reset))
