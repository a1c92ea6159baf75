/* The ordering tests can fail: with the library's view of the driver falsified, they find
 * corruption. The tests' own driver calls stay true. */
#include "contest.h"
#include "driver/driver.h"
#include "seeded_run.h"

static drv_result one_id_for_all(drv_stream stream, drv_id *id) {
    (void)stream;
    *id = 12345;
    return DRV_SUCCESS;
}

static drv_result already_complete(drv_event event) {
    (void)event;
    return DRV_SUCCESS;
}

static drv_result wait_for_nothing(drv_stream stream, drv_event event, unsigned flags) {
    (void)stream;
    (void)flags;
    return already_complete(event);
}

static drv_result already_idle(void) {
    return DRV_SUCCESS;
}

static void confuse_streams(void) {
    start_gpu();
    driver.stream_id = one_id_for_all;
}

static void skip_waits(void) {
    start_gpu();
    driver.event_query = already_complete;
    driver.event_synchronize = already_complete;
    driver.stream_wait = wait_for_nothing;
    driver.context_synchronize = already_idle;
}

static void check_contests_find_corruption(room space) {
    const cairn_stream first = new_stream();
    const cairn_stream second = new_stream();
    for (size_t i = 0; i < COUNT_OF(contest_sizes); i++) {
        CHECK_LE(1, hand_over(contest_sizes[i], space, first, second, PATIENT_MS).corrupt_blocks);
    }
}

/* Plain memory stays where it is, so the damage shows as wrong contents and not as a fault. */
static void check_seeded_run_finds_corruption(void) {
    const cairn_pool pool = new_pool_with((cairn_pool_options){.backing = CAIRN_BACKING_PLAIN});
    /* The streams must also happen to overtake each other, which a loaded machine can prevent. */
    uint64_t seed = 1;
    while (seeded_run(pool, seed).corrupt_blocks == 0) {
        CHECK_LE(++seed, 30);
    }
}

static void contests_notice_confused_streams(void) {
    confuse_streams();
    check_contests_find_corruption(WITH_ROOM);
}

static void contests_notice_skipped_waits(void) {
    skip_waits();
    check_contests_find_corruption(AT_THE_LIMIT);
}

static void the_seeded_run_notices_confused_streams(void) {
    confuse_streams();
    check_seeded_run_finds_corruption();
}

static void the_seeded_run_notices_skipped_waits(void) {
    skip_waits();
    check_seeded_run_finds_corruption();
}

RUN_TESTS(TEST(contests_notice_confused_streams), TEST(contests_notice_skipped_waits),
          TEST(the_seeded_run_notices_confused_streams), TEST(the_seeded_run_notices_skipped_waits))
