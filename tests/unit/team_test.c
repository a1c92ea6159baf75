#include "base/clock.h"
#include "check.h"
#include "driver/driver.h"
#include "host/pages.h"
#include "host/team.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum { THREADS = 5, MOST_PIECES = 200 };

static void count_piece(void *counts, size_t piece) {
    ((int *)counts)[piece]++;
}

static void *run_jobs(void *seed) {
    for (int job = 0; job < 300; job++) {
        int counts[MOST_PIECES] = {0};
        const size_t pieces = next_random(seed) % MOST_PIECES;
        team_run(pieces, job % 3 - 1, count_piece, counts);
        for (size_t i = 0; i < MOST_PIECES; i++) {
            CHECK_EQ(counts[i], i < pieces);
        }
        if (job % 50 == 0) {
            usleep(1000); /* long enough for helpers to fall asleep */
        }
    }
    return NULL;
}

static void each_piece_runs_once_whoever_else_has_jobs(void) {
    driver.settings.copy_threads = THREADS;
    pthread_t callers[3];
    uint64_t seeds[] = {1, 2, 3};
    for (size_t i = 0; i < 3; i++) {
        CHECK(pthread_create(&callers[i], NULL, run_jobs, &seeds[i]) == 0);
    }
    for (size_t i = 0; i < 3; i++) {
        pthread_join(callers[i], NULL);
    }
}

static void meet(void *user, size_t piece) {
    (void)piece;
    atomic_int *arrived = user;
    for (++*arrived; *arrived < THREADS;) {
        clock_nap();
    }
}

/* It would never end if an invitation were lost. */
static void every_helper_comes_new_or_woken(void) {
    driver.settings.copy_threads = THREADS;
    for (unsigned round = 0; round < 40; round++) {
        atomic_int arrived = 0;
        team_run(THREADS, ANY_NODE, meet, &arrived);
        CHECK_EQ(arrived, THREADS);
        usleep(round * 20);
    }
}

static void populated_pages_are_resident(void) {
    enum { SIZE = (5 << 20) + (64 << 10) };
    static unsigned char states[SIZE / 4096];
    char *memory = pages_map(SIZE, 0);
    CHECK(memory && (uintptr_t)memory % HUGE_PAGE == 0);
    const size_t pages = SIZE / (size_t)sysconf(_SC_PAGESIZE);
    for (int populated = 0; populated < 2; populated++) {
        CHECK(mincore(memory, SIZE, states) == 0);
        for (size_t i = 0; i < pages; i++) {
            CHECK_EQ(states[i] & 1, populated);
        }
        pages_populate(memory, SIZE, 0);
    }
    CHECK(munmap(memory, SIZE) == 0);
}

RUN_TESTS(TEST(each_piece_runs_once_whoever_else_has_jobs), TEST(every_helper_comes_new_or_woken),
          TEST(populated_pages_are_resident))
