/* Copies under the fault sweep. One that fails may have moved some of its bytes, but no others,
 * and is done with pageable memory; the next one works. */
#include "../pool/fault_sweep.h"
#include "trial.h"

#include <stdlib.h>
#include <string.h>

#define BARELY_STAGED (600 * KIB)

static void check_only_rows_changed(const trial *run, const unsigned char *found) {
    if (memcmp(found, run->background, run->dst.size) == 0) {
        return;
    }
    for (size_t i = 0; i < run->dst.size; i++) {
        CHECK(found[i] == run->background[i] || found[i] == run->expected[i]);
    }
}

static void attempt_trial(const trial *run, cairn_stream stream) {
    const bool copied = ATTEMPT(issue(run, stream));
    const buffer found = new_buffer(PAGEABLE, run->dst.size);
    if (run->dst.kind == PAGEABLE) {
        read_buffer(found.bytes, &run->dst);
    }
    if (copied && !run->plan.async) {
        check_copied(run);
    }
    CHECK_GPU(gpu.context_synchronize());
    if (run->dst.kind == PAGEABLE) {
        check_image(run, run->dst.bytes, found.bytes);
    }
    if (!copied) {
        read_buffer(found.bytes, &run->dst);
        check_only_rows_changed(run, found.bytes);
        play(run, stream);
    }
    check_copied(run);
    end_buffer(&found);
    end_trial(run);
}

static void attempt(shape plan, memory_kind dst, memory_kind src, cairn_stream stream) {
    const trial run = new_trial(plan, dst, src);
    attempt_trial(&run, stream);
}

static shape async_shape(shape plan) {
    plan.async = true;
    return plan;
}

static void start_one_device(void) {
    load_gpu();
    use_device(0);
}

static void starting_with_no_context(void) {
    static unsigned char from[100] = {1};
    static unsigned char to[sizeof from];
    if (ATTEMPT(cairn_copy(to, from, sizeof from, NULL))) {
        CHECK(memcmp(to, from, sizeof from) == 0);
    }
    if (ATTEMPT(cairn_fill(to, 2, sizeof to, CAIRN_ANY_STREAM))) {
        CHECK(holds_byte(to, sizeof to, 2));
    }
}

static void copying_and_filling_directly(void) {
    start_one_device();
    const cairn_stream stream = new_stream();
    uint64_t seed = 1;
    attempt(rows_shape(FLAT, 100, 1, 0), PAGEABLE, DEVICE, stream);
    attempt(rows_shape(FLAT, 100, 1, 0), DEVICE, PARTLY_REGISTERED, CAIRN_ANY_STREAM);
    attempt(async_shape(rows_shape(PITCHED, 50, 4, 1)), TWICE_REGISTERED, DEVICE, stream);
    attempt(random_shape(&seed, VOLUME, 100), DEVICE, MANAGED, NULL);
    attempt(rows_shape(TO_ROWS, 100, 3, 1), DEVICE, PINNED, stream);
    attempt(rows_shape(FLAT_FILL, 100, 1, 0), DEVICE, PAGEABLE, stream);
    attempt(async_shape(rows_shape(PITCHED_FILL, 50, 4, 1)), PINNED, PAGEABLE, stream);
    end_stream(stream);
}

static void uploading(void) {
    start_one_device();
    attempt(async_shape(rows_shape(FLAT, BARELY_STAGED, 1, 0)), DEVICE, PAGEABLE, NULL);
    attempt(rows_shape(FROM_ROWS, BARELY_STAGED / 3, 3, 1), DEVICE, PAGEABLE, NULL);
    ATTEMPT(cairn_trim());
}

static void downloading(void) {
    start_one_device();
    attempt(rows_shape(PITCHED, 100, BARELY_STAGED / 100, 1), PAGEABLE, DEVICE, NULL);
    ATTEMPT(cairn_trim());
}

/* This fault stands while host allocations are swept. */
static void staging_with_nothing_pinned(void) {
    start_one_device();
    const trial run = new_trial(rows_shape(PITCHED, KIB, 64, 1), DEVICE, PAGEABLE);
    cairn_sim_fail("cuMemHostRegister_v2", 0, DRV_OUT_OF_MEMORY, true);
    attempt_trial(&run, NULL);
}

static void resetting(void) {
    start_one_device();
    copy_both_ways(BARELY_STAGED);
    CHECK_GPU(gpu.primary_reset(0));
    use_device(0);
    attempt(rows_shape(FLAT, BARELY_STAGED, 1, 0), DEVICE, PAGEABLE, NULL);
}

static void copying_between_devices(void) {
    setenv("CAIRN_SIM_DEVICES", "2", 1);
    load_gpu();
    const shape plan = rows_shape(PITCHED, KIB, 3, 1);
    use_device(1);
    const buffer far = new_buffer(DEVICE, extent_of(&plan, &plan.dst));
    use_device(0);
    const trial run = new_trial_with(plan, far, new_buffer(DEVICE, extent_of(&plan, &plan.src)));
    attempt_trial(&run, NULL);
}

/* No fault may ruin the capture. */
static void capturing(void) {
    start_one_device();
    const cairn_stream stream = new_stream();
    const trial run = new_trial(async_shape(rows_shape(PITCHED, 50, 4, 1)), DEVICE, PINNED);
    unsigned char pageable[8] = {0};
    begin_capture(stream);
    ATTEMPT_FOR(CAIRN_UNSUPPORTED, cairn_copy_async(run.dst.bytes, pageable, 8, stream));
    const bool copied = ATTEMPT(issue(&run, stream));
    const replay captured = end_capture(stream);
    launch(captured, stream);
    end_stream(stream);
    (copied ? check_copied : check_untouched)(&run);
    destroy_replay(captured);
    end_trial(&run);
}

SWEEP(starting_with_no_context)
SWEEP(copying_and_filling_directly)
SWEEP(uploading)
SWEEP(downloading)
SWEEP(staging_with_nothing_pinned)
SWEEP(resetting)
SWEEP(copying_between_devices)
SWEEP(capturing)

RUN_TESTS(TEST(faults_while_starting_with_no_context),
          TEST(faults_while_copying_and_filling_directly), TEST(faults_while_uploading),
          TEST(faults_while_downloading), TEST(faults_while_staging_with_nothing_pinned),
          TEST(faults_while_resetting), TEST(faults_while_copying_between_devices),
          TEST(faults_while_capturing))
