/* A copy in a capture is replayed correctly, or refused with the capture left valid and empty. */
#include "trial.h"

static void check_replays(shape plan, memory_kind dst, memory_kind src, cairn_stream stream) {
    const trial run = new_trial(plan, dst, src);
    begin_capture(stream);
    CHECK_OK(issue(&run, stream));
    const replay captured = end_capture(stream);
    finish(stream);
    check_untouched(&run);
    launch(captured, stream);
    finish(stream);
    check_copied(&run);
    if (!is_fill(plan.form)) {
        /* Each launch reads the source anew. */
        scribble(run.source, run.src.size, HIGH_NOISE, 2);
        write_buffer(&run.src, run.source);
        launch(captured, stream);
        finish(stream);
        read_buffer(run.background, &run.dst);
        CHECK_EQ(run.background[plan.dst.before], run.source[plan.src.before]);
    }
    destroy_replay(captured);
    end_trial(&run);
}

static void async_forms_are_replayed(void) {
    start_gpu();
    const cairn_stream stream = new_stream();
    const memory_kind kinds[] = {REGISTERED, PINNED, MANAGED, DEVICE, DRIVER_PINNED};
    uint64_t seed = 1;
    for (size_t pair = 0; pair < COUNT_OF(kinds) * COUNT_OF(kinds); pair++) {
        const memory_kind src = kinds[pair / COUNT_OF(kinds)];
        for (copy_form form = FLAT; form < COPY_FORMS; form++) {
            shape plan = random_shape(&seed, form, random_size(&seed, 64, MIB));
            plan.async = true;
            if (has_async_form(form) && (!is_fill(form) || src == DEVICE)) {
                check_replays(plan, kinds[pair % COUNT_OF(kinds)], src, stream);
            }
        }
    }
    end_stream(stream);
}

static void check_is_refused(shape plan, memory_kind dst, memory_kind src, cairn_stream capturing,
                             cairn_stream used) {
    const trial run = new_trial(plan, dst, src);
    begin_capture(capturing);
    CHECK_REFUSED(issue(&run, used), CAIRN_UNSUPPORTED, "captur");
    const replay captured = end_capture(capturing);
    launch(captured, capturing);
    finish(capturing);
    check_untouched(&run);
    destroy_replay(captured);
    play(&run, used);
    end_trial(&run);
}

static void blocking_forms_are_refused(void) {
    start_gpu();
    const cairn_stream stream = new_stream();
    uint64_t seed = 2;
    for (unsigned i = 0; i < 3 * COPY_FORMS; i++) {
        shape plan = random_shape(&seed, i / 3, DIRECT_BYTES);
        plan.async = false;
        check_is_refused(plan, i % 3 ? DEVICE : PINNED, i % 3 == 1 ? DEVICE : PINNED, stream,
                         stream);
    }
    end_stream(stream);
}

static void pageable_memory_is_refused(void) {
    start_gpu();
    const cairn_stream stream = new_stream();
    uint64_t seed = 3;
    for (unsigned i = 0; i < 8 * COPY_FORMS; i++) {
        shape plan = random_shape(&seed, i / 8, i % 2 ? MIB : DIRECT_BYTES);
        const memory_kind host = i / 2 % 2 ? PAGEABLE : PARTLY_REGISTERED;
        const memory_kind other = i / 4 % 2 ? DEVICE : PINNED;
        plan.async = true;
        if (has_async_form(plan.form)) {
            check_is_refused(plan, host, other, stream, stream);
            CHECK_MESSAGE("pageable");
        }
        if (plan.form < FROM_ROWS) {
            check_is_refused(plan, other, host, stream, stream);
        }
    }
    end_stream(stream);
}

/* CUDA would ruin the capture. */
static void the_legacy_stream_is_refused_beside_a_blocking_capture(void) {
    start_gpu();
    const cairn_stream blocking = new_blocking_stream();
    for (int async = 0; async < 2; async++) {
        shape plan = rows_shape(FLAT, DIRECT_BYTES, 1, 0);
        plan.async = async;
        check_is_refused(plan, DEVICE, PINNED, blocking, CAIRN_LEGACY_STREAM);
        check_is_refused(plan, PAGEABLE, DEVICE, blocking, CAIRN_LEGACY_STREAM);
    }
    end_stream(blocking);
}

static void any_stream_cannot_wait_for_a_capture(void) {
    start_gpu();
    const cairn_stream stream = new_stream();
    shape plan = rows_shape(FLAT, DIRECT_BYTES, 1, 0);
    plan.async = true;
    const trial inside = new_trial(plan, DEVICE, PINNED);
    const trial beside = new_trial(rows_shape(FLAT, DIRECT_BYTES, 1, 0), DEVICE, PAGEABLE);
    begin_capture(stream);
    CHECK_OK(issue(&inside, stream));
    CHECK_REFUSED(issue(&beside, CAIRN_ANY_STREAM), CAIRN_UNSUPPORTED, "captur");
    destroy_replay(end_capture(stream));
    check_untouched(&beside);
    play(&beside, CAIRN_ANY_STREAM);
    end_trial(&beside);
    end_trial(&inside);
    end_stream(stream);
}

/* Staging has to start, which a capture in global mode forbids to ordinary callers. */
static void other_streams_copy_during_a_capture(void) {
    start_gpu();
    const cairn_stream capturing = new_stream();
    const cairn_stream stream = new_stream();
    uint64_t seed = 4;
    for (unsigned i = 0; i < 4 * COPY_FORMS; i++) {
        const shape plan = random_shape(&seed, i / 4, i % 2 ? STAGED_BYTES : DIRECT_BYTES);
        const trial run =
            i / 2 % 2 ? new_trial(plan, DEVICE, PAGEABLE) : new_trial(plan, PAGEABLE, DEVICE);
        CHECK_OK(cairn_trim());
        begin_capture(capturing);
        CHECK_OK(issue(&run, stream));
        destroy_replay(end_capture(capturing));
        finish(stream);
        check_copied(&run);
        end_trial(&run);
    }
    end_stream(stream);
    end_stream(capturing);
}

RUN_TESTS_SHARING_A_GPU(TEST(async_forms_are_replayed), TEST(blocking_forms_are_refused),
                        TEST(pageable_memory_is_refused),
                        TEST(the_legacy_stream_is_refused_beside_a_blocking_capture),
                        TEST(any_stream_cannot_wait_for_a_capture),
                        TEST(other_streams_copy_during_a_capture))
