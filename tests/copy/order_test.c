/* A copy runs after the work queued before it, and before the work queued after it. */
#include "trial.h"

#include <string.h>

enum { LATE_MICROSECONDS = 1500, JUNK = 0xee };

static const memory_kind kinds[] = {PAGEABLE, PARTLY_REGISTERED, PINNED, MANAGED, DEVICE};

/* Pinned twins of a trial's buffers, from which its stream fills them late. */
typedef struct late_work {
    buffer source;
    buffer background;
    buffer junk;
    buffer snapshot;
    transfer jobs[4];
} late_work;

static void queue_late_writes(late_work *late, const trial *run, cairn_stream stream) {
    *late = (late_work){.source = new_buffer(PINNED, run->src.size),
                        .background = new_buffer(PINNED, run->dst.size),
                        .junk = new_buffer(PINNED, run->src.size),
                        .snapshot = new_buffer(PINNED, run->dst.size),
                        .jobs = {{&run->src, &late->source},
                                 {&run->dst, &late->background},
                                 {&late->snapshot, &run->dst},
                                 {&run->src, &late->junk}}};
    write_buffer(&late->source, run->source);
    write_buffer(&late->background, run->background);
    memset(late->junk.bytes, JUNK, late->junk.size);
    write_buffer(&run->src, late->junk.bytes);
    stall(stream, LATE_MICROSECONDS);
    queue_transfer(&late->jobs[0], stream);
    queue_transfer(&late->jobs[1], stream);
}

static void end_late_work(const late_work *late) {
    end_buffer(&late->source);
    end_buffer(&late->background);
    end_buffer(&late->junk);
    end_buffer(&late->snapshot);
}

static void check_order(shape plan, memory_kind dst, memory_kind src, cairn_stream stream) {
    const trial run = new_trial(plan, dst, src);
    late_work late;
    queue_late_writes(&late, &run, stream);
    CHECK_OK(issue(&run, stream));
    if (!plan.async) {
        check_copied(&run);
    }
    if (src == PAGEABLE && !is_fill(plan.form)) {
        memset(run.src.bytes, JUNK, run.src.size);
    }
    if (dst == PAGEABLE) {
        check_image(&run, run.dst.bytes, run.expected);
    }
    queue_transfer(&late.jobs[2], stream);
    queue_transfer(&late.jobs[3], stream);
    finish(stream);
    check_image(&run, late.snapshot.bytes, run.expected);
    end_late_work(&late);
    end_trial(&run);
}

static void check_every_pair(uint64_t seed, size_t bytes, bool async) {
    start_gpu();
    const cairn_stream streams[] = {new_stream(), NULL, CAIRN_PER_THREAD_STREAM};
    for (size_t pair = 0; pair < COUNT_OF(kinds) * COUNT_OF(kinds); pair++) {
        const memory_kind dst = kinds[pair % COUNT_OF(kinds)];
        const memory_kind src = kinds[pair / COUNT_OF(kinds)];
        for (copy_form form = FLAT; form < COPY_FORMS; form++) {
            shape plan = random_shape(&seed, form, bytes);
            plan.async = async;
            if ((has_async_form(form) || !async) && (!is_fill(form) || src == PAGEABLE)) {
                check_order(plan, dst, src, streams[next_random(&seed) % COUNT_OF(streams)]);
            }
        }
    }
    end_stream(streams[0]);
}

static void small_blocking_copies(void) {
    check_every_pair(1, DIRECT_BYTES, false);
}

static void small_async_copies(void) {
    check_every_pair(2, DIRECT_BYTES, true);
}

static void staged_blocking_copies(void) {
    check_every_pair(3, STAGED_BYTES / 2, false);
}

static void staged_async_copies(void) {
    check_every_pair(4, STAGED_BYTES / 2, true);
}

/* The last pieces of one upload may still be in staging when the next copy wants it. */
static void async_uploads_in_a_row_keep_their_bytes(void) {
    start_gpu();
    const cairn_stream streams[] = {new_stream(), new_stream()};
    trial runs[12];
    uint64_t seed = 5;
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        shape plan = random_shape(&seed, i % FROM_ROWS, STAGED_BYTES);
        plan.async = true;
        runs[i] = new_trial(plan, DEVICE, PAGEABLE);
    }
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        CHECK_OK(issue(&runs[i], streams[i % 2]));
        memset(runs[i].src.bytes, JUNK, runs[i].src.size);
    }
    CHECK_OK(cairn_trim());
    end_stream(streams[0]);
    end_stream(streams[1]);
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        write_buffer(&runs[i].src, runs[i].source);
        check_copied(&runs[i]);
        end_trial(&runs[i]);
    }
}

static void check_comes_after(cairn_stream later, cairn_stream earlier) {
    uint64_t seed = 6;
    for (size_t i = 0; i < 2 * COUNT_OF(kinds) * COUNT_OF(kinds); i++) {
        const shape plan = random_shape(&seed, i % COPY_FORMS, i % 2 ? MIB / 2 : DIRECT_BYTES);
        const trial run =
            new_trial(plan, kinds[i / 2 % COUNT_OF(kinds)], kinds[i / 2 / COUNT_OF(kinds)]);
        late_work late;
        queue_late_writes(&late, &run, earlier);
        play(&run, later);
        finish(earlier);
        check_copied(&run);
        end_late_work(&late);
        end_trial(&run);
    }
}

static void any_stream_comes_after_every_stream(void) {
    start_gpu();
    const cairn_stream stream = new_stream();
    check_comes_after(CAIRN_ANY_STREAM, stream);
    end_stream(stream);
}

static void the_legacy_stream_comes_after_blocking_streams(void) {
    start_gpu();
    const cairn_stream blocking = new_blocking_stream();
    check_comes_after(CAIRN_LEGACY_STREAM, blocking);
    end_stream(blocking);
}

static void a_blocking_stream_comes_after_the_legacy_stream(void) {
    start_gpu();
    const cairn_stream blocking = new_blocking_stream();
    check_comes_after(blocking, CAIRN_LEGACY_STREAM);
    end_stream(blocking);
}

static void check_does_not_wait(shape plan, memory_kind dst, memory_kind src, cairn_stream gated,
                                cairn_stream used) {
    const trial run = new_trial(plan, dst, src);
    /* A driver may load code on first use, and wait for the device to do so. */
    play(&run, used);
    reset_trial(&run);
    gate held;
    close_gate(&held, gated, PATIENT_MS);
    CHECK_OK(issue(&run, used));
    CHECK(open_gate(&held));
    finish(gated);
    finish(used);
    check_copied(&run);
    end_trial(&run);
}

static void async_forms_do_not_wait_without_pageable_memory(void) {
    start_gpu();
    const cairn_stream stream = new_stream();
    const memory_kind others[] = {PINNED, REGISTERED, DRIVER_PINNED, DEVICE};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        for (copy_form form = FLAT; form < COPY_FORMS; form++) {
            const bool flat = form == FLAT || form == FLAT_FILL;
            shape plan = rows_shape(form, flat ? MIB : 16 * KIB, flat ? 1 : 64, 16);
            plan.async = true;
            if (has_async_form(form)) {
                check_does_not_wait(plan, DEVICE, others[i], stream, stream);
            }
            if (form < FROM_ROWS) {
                check_does_not_wait(plan, others[i], DEVICE, stream, stream);
            }
        }
    }
    end_stream(stream);
}

static void a_copy_waits_for_no_other_stream(void) {
    start_gpu();
    const cairn_stream stream = new_stream();
    const cairn_stream gated[] = {new_stream(), CAIRN_LEGACY_STREAM};
    uint64_t seed = 7;
    for (unsigned i = 0; i < 4 * COPY_FORMS; i++) {
        const shape plan = random_shape(&seed, i / 4, i % 2 ? STAGED_BYTES : DIRECT_BYTES);
        check_does_not_wait(plan, DEVICE, PAGEABLE, gated[i / 2 % 2], stream);
        check_does_not_wait(plan, PAGEABLE, DEVICE, gated[i / 2 % 2], stream);
    }
    end_stream(gated[0]);
    end_stream(stream);
}

static void a_thread_with_no_context_is_left_with_none(void) {
    start_gpu();
    const cairn_stream streams[] = {new_stream(), NULL, CAIRN_PER_THREAD_STREAM, CAIRN_ANY_STREAM};
    uint64_t seed = 8;
    for (size_t i = 0; i < 4 * COUNT_OF(kinds) * COUNT_OF(kinds); i++) {
        shape plan = random_shape(&seed, i % COPY_FORMS, random_size(&seed, KIB, STAGED_BYTES));
        plan.async = false;
        const trial run =
            new_trial(plan, kinds[i / 4 % COUNT_OF(kinds)], kinds[i / 4 / COUNT_OF(kinds)]);
        CHECK_GPU(gpu.context_set(NULL));
        play(&run, streams[i % 4]);
        CHECK_GPU(gpu.context_set(run.dst.context));
        end_trial(&run);
    }
    end_stream(streams[0]);
}

static void row_pointers_are_read_in_stream_order_too(void) {
    start_gpu();
    const cairn_stream stream = new_stream();
    for (copy_form form = FROM_ROWS; form <= TO_ROWS; form++) {
        const trial run =
            new_trial(rows_shape(form, 100, 9, 1), form == TO_ROWS ? PAGEABLE : DEVICE,
                      form == TO_ROWS ? DEVICE : PAGEABLE);
        void *late[9] = {0};
        const buffer to = {.bytes = (unsigned char *)late, .size = sizeof late};
        const buffer from = {.bytes = (unsigned char *)run.row_pointers, .size = sizeof late};
        transfer job = {&to, &from};
        trial waiting = run;
        waiting.row_pointers = late;
        stall(stream, 10 * LATE_MICROSECONDS);
        queue_transfer(&job, stream);
        play(&waiting, stream);
        end_trial(&run);
    }
    end_stream(stream);
}

RUN_TESTS_SHARING_A_GPU(TEST(small_blocking_copies), TEST(small_async_copies),
                        TEST(staged_blocking_copies), TEST(staged_async_copies),
                        TEST(async_uploads_in_a_row_keep_their_bytes),
                        TEST(any_stream_comes_after_every_stream),
                        TEST(the_legacy_stream_comes_after_blocking_streams),
                        TEST(a_blocking_stream_comes_after_the_legacy_stream),
                        TEST(async_forms_do_not_wait_without_pageable_memory),
                        TEST(a_copy_waits_for_no_other_stream),
                        TEST(a_thread_with_no_context_is_left_with_none),
                        TEST(row_pointers_are_read_in_stream_order_too))
