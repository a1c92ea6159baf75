/* Copies that involve a second device, which the first may or may not reach. */
#include "trial.h"

#include <stdlib.h>

static drv_context contexts[2];
static cairn_stream streams[2];

static void switch_to(size_t device) {
    CHECK_GPU(gpu.context_set(contexts[device]));
}

static void start_two_devices(void) {
    setenv("CAIRN_SIM_DEVICES", "2", 1);
    start_gpu();
    for (int device = 0; device < 2; device++) {
        contexts[device] = use_device(device);
        streams[device] = new_stream();
    }
}

/* Bit 0 of `places` is the device of the destination, and bit 1 that of the source. */
static trial new_trial_at(unsigned places, shape plan, memory_kind dst_kind, memory_kind src_kind) {
    switch_to(places % 2);
    const buffer dst = new_buffer(dst_kind, extent_of(&plan, &plan.dst));
    switch_to(places / 2 % 2);
    return new_trial_with(plan, dst, new_buffer(src_kind, extent_of(&plan, &plan.src)));
}

static void copy_everywhere(uint64_t seed) {
    const memory_kind kinds[] = {PAGEABLE, REGISTERED, PINNED, MANAGED, DEVICE, DRIVER_DEVICE};
    for (size_t pair = 0; pair < COUNT_OF(kinds) * COUNT_OF(kinds); pair++) {
        for (unsigned places = 0; places < 8; places++) {
            const copy_form form = next_random(&seed) % COPY_FORMS;
            const shape plan = random_shape(&seed, form, random_size(&seed, 64, STAGED_BYTES));
            const trial run = new_trial_at(places, plan, kinds[pair % COUNT_OF(kinds)],
                                           kinds[pair / COUNT_OF(kinds)]);
            const size_t device = places / 4;
            const bool named = next_random(&seed) % 2;
            switch_to(named ? next_random(&seed) % 2 : device);
            play(&run, named ? streams[device] : NULL);
            end_trial(&run);
        }
    }
}

static void without_peer_access(void) {
    start_two_devices();
    copy_everywhere(1);
}

static void with_peer_access(void) {
    start_two_devices();
    for (int device = 0; device < 2; device++) {
        switch_to((size_t)device);
        CHECK_GPU(gpu.context_enable_peer(contexts[1 - device], 0));
        CHECK_OK(cairn_pool_allow_peer(default_pool(device), 1 - device));
    }
    copy_everywhere(2);
}

static void every_form_between_the_devices(void) {
    start_two_devices();
    uint64_t seed = 3;
    for (unsigned i = 0; i < 8 * FLAT_FILL; i++) {
        const size_t bytes = i == 0 ? LAPPING_BYTES : random_size(&seed, KIB, STAGED_BYTES);
        const trial run = new_trial_at(1 + i % 2, random_shape(&seed, i / 8, bytes),
                                       i / 4 % 2 ? DRIVER_DEVICE : DEVICE, DEVICE);
        play(&run, streams[i / 2 % 2]);
        end_trial(&run);
    }
}

/* The source is written late by its own device, behind which the copy's stream is then put.
 * CAIRN_ANY_STREAM needs no such help. */
static void order_holds_on_a_stream_of_either_device(void) {
    start_two_devices();
    uint64_t seed = 4;
    for (unsigned i = 0; i < 32; i++) {
        const shape plan =
            random_shape(&seed, i % FROM_ROWS, i / 8 % 2 ? STAGED_BYTES : DIRECT_BYTES);
        const trial run = new_trial_at(2, plan, i / 4 % 2 ? PAGEABLE : DEVICE, DEVICE);
        const buffer source = new_buffer(PINNED, run.src.size);
        transfer job = {&run.src, &source};
        scribble(source.bytes, source.size, HIGH_NOISE, i);
        write_buffer(&run.src, source.bytes);
        write_buffer(&source, run.source);
        stall(streams[1], 5000);
        queue_transfer(&job, streams[1]);
        if (i < 16) {
            order_after(streams[0], streams[1]);
        }
        switch_to(0);
        play(&run, i < 16 ? streams[i % 2] : CAIRN_ANY_STREAM);
        end_buffer(&source);
        end_trial(&run);
    }
}

RUN_TESTS(TEST(without_peer_access), TEST(with_peer_access), TEST(every_form_between_the_devices),
          TEST(order_holds_on_a_stream_of_either_device))
