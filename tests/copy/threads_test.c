/* Many threads copy at once. */
#include "trial.h"

#include <stdlib.h>
#include <unistd.h>

enum { THREADS = 12, ROUNDS = 10, STALLED = 10, UNHINDERED = 3 };

static void start_with_helpers(void) {
    setenv("CAIRN_COPY_THREADS", "4", 1);
    /* With its default of 8, a GPU would make some streams wait behind others. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 1);
    start_gpu();
}

static void copy_at_random(int index, void *user) {
    (void)user;
    static const memory_kind others[] = {DEVICE, DEVICE, DEVICE, PINNED, PAGEABLE};
    const cairn_stream stream = index % 2 ? new_stream() : CAIRN_PER_THREAD_STREAM;
    uint64_t seed = (uint64_t)index;
    for (int round = 0; round < ROUNDS; round++) {
        const copy_form form = next_random(&seed) % COPY_FORMS;
        const shape plan = random_shape(&seed, form, random_size(&seed, 64 * KIB, 2 * MIB));
        const memory_kind host = next_random(&seed) % 8 ? PAGEABLE : PARTLY_REGISTERED;
        const memory_kind other = others[next_random(&seed) % COUNT_OF(others)];
        const trial run = round % 2 ? new_trial(plan, host, other) : new_trial(plan, other, host);
        stall(stream, next_random(&seed) % 4 ? 0 : 2000);
        play(&run, stream);
        end_trial(&run);
    }
    if (index % 2) {
        end_stream(stream);
    }
}

static void every_thread_gets_its_own_bytes(void) {
    start_with_helpers();
    run_threads(THREADS, copy_at_random, NULL);
}

static void copy_or_trim(int index, void *user) {
    atomic_int *copying = user;
    if (index > 0) {
        copy_at_random(THREADS + index, NULL);
        (*copying)--;
        return;
    }
    while (*copying > 0) {
        CHECK_OK(cairn_trim());
        usleep(500);
    }
}

static void a_trim_takes_no_staging_that_is_in_use(void) {
    start_with_helpers();
    atomic_int copying = 4;
    run_threads(1 + copying, copy_or_trim, &copying);
}

static void lap_the_ring(int index, void *user) {
    (void)user;
    const shape plan = rows_shape(PITCHED, 64 * KIB + 1, LAPPING_BYTES / (64 * KIB), 3);
    run_trial(plan, index ? DEVICE : PAGEABLE, index ? PAGEABLE : DEVICE, CAIRN_PER_THREAD_STREAM);
}

static void an_upload_and_a_download_share_the_helpers(void) {
    start_with_helpers();
    run_threads(2, lap_the_ring, NULL);
}

typedef struct jam {
    gate held;
    cairn_stream streams[STALLED + UNHINDERED];
    trial runs[STALLED + UNHINDERED];
    atomic_int stalled;
    atomic_int passed;
} jam;

static void stall_or_pass(int index, void *user) {
    jam *shared = user;
    const trial *run = &shared->runs[index];
    if (index < STALLED) {
        shared->stalled++;
        CHECK_OK(issue(run, shared->streams[index]));
        CHECK_EQ(shared->passed, UNHINDERED);
        return;
    }
    while (shared->stalled < STALLED) {
        usleep(100);
    }
    usleep(BRIEF_MS * 1000);
    CHECK_OK(issue(run, shared->streams[index]));
    if (++shared->passed == UNHINDERED) {
        CHECK(open_gate(&shared->held));
    }
}

static void check_stalls_hold_up_nobody(size_t stalled_bytes) {
    static jam shared;
    shared = (jam){0};
    for (size_t i = 0; i < COUNT_OF(shared.runs); i++) {
        const shape plan = rows_shape(FLAT, i < STALLED ? stalled_bytes : STAGED_BYTES, 1, 0);
        shared.streams[i] = new_stream();
        /* A small download waits inside the driver, which then holds up some of its other calls. */
        const bool is_upload = i % 2 || (i < STALLED && stalled_bytes == DIRECT_BYTES);
        shared.runs[i] =
            new_trial(plan, is_upload ? DEVICE : PAGEABLE, is_upload ? PAGEABLE : DEVICE);
    }
    close_gate(&shared.held, shared.streams[0], PATIENT_MS);
    for (size_t i = 1; i < STALLED; i++) {
        order_after(shared.streams[i], shared.streams[0]);
    }
    run_threads(STALLED + UNHINDERED, stall_or_pass, &shared);
    for (size_t i = 0; i < COUNT_OF(shared.runs); i++) {
        check_copied(&shared.runs[i]);
        end_stream(shared.streams[i]);
        end_trial(&shared.runs[i]);
    }
}

static void copies_on_stalled_streams_hold_up_no_others(void) {
    start_with_helpers();
    check_stalls_hold_up_nobody(STAGED_BYTES);
    check_stalls_hold_up_nobody(DIRECT_BYTES);
}

RUN_TESTS_SHARING_A_GPU(TEST(every_thread_gets_its_own_bytes),
                        TEST(a_trim_takes_no_staging_that_is_in_use),
                        TEST(an_upload_and_a_download_share_the_helpers),
                        TEST(copies_on_stalled_streams_hold_up_no_others))
