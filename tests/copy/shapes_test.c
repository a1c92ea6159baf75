/* Every form of copy, between every two kinds of memory, gives what memcpy gives. */
#include "trial.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE (64 * KIB) /* a multiple of every system's */

static void run_every_pair(uint64_t seed, size_t least, size_t most, bool every_form) {
    start_gpu();
    const cairn_stream streams[] = {new_stream(), NULL, CAIRN_PER_THREAD_STREAM, CAIRN_ANY_STREAM};
    for (unsigned pair = 0; pair < MEMORY_KINDS * MEMORY_KINDS; pair++) {
        const memory_kind dst = pair % MEMORY_KINDS;
        const memory_kind src = pair / MEMORY_KINDS;
        for (copy_form form = FLAT; form < COPY_FORMS; form++) {
            const bool chosen = every_form || form == (pair + seed % 2) % FLAT_FILL;
            if (is_fill(form) ? src == PAGEABLE : chosen) {
                run_trial(random_shape(&seed, form, random_size(&seed, least, most)), dst, src,
                          streams[next_random(&seed) % COUNT_OF(streams)]);
            }
        }
    }
    end_stream(streams[0]);
}

static void small_shapes_between_all_kinds(void) {
    run_every_pair(1, 1, 64 * KIB, true);
}

static void larger_shapes_between_all_kinds(void) {
    run_every_pair(2, 64 * KIB, 2 * MIB, driver_is_simulated());
}

static void run_both_ways(shape plan, memory_kind host) {
    if (plan.form != TO_ROWS) {
        run_trial(plan, DEVICE, host, NULL);
    }
    if (plan.form != FROM_ROWS) {
        run_trial(plan, host, DEVICE, NULL);
    }
}

static void many_shapes_between_pageable_and_device_memory(void) {
    start_gpu();
    uint64_t seed = 3;
    for (unsigned i = 0; i < 100; i++) {
        const size_t bytes = random_size(&seed, 16 * KIB, 4 * MIB);
        run_both_ways(random_shape(&seed, i % FLAT_FILL, bytes), PAGEABLE);
    }
}

static void shapes_that_lap_the_ring(void) {
    start_gpu();
    uint64_t seed = 4;
    for (copy_form form = FLAT; form < FLAT_FILL; form++) {
        run_both_ways(random_shape(&seed, form, LAPPING_BYTES + 12345), PAGEABLE);
    }
    run_both_ways(rows_shape(PITCHED, 18 * MIB + 1, 2, 77), PAGEABLE);
}

static void large_copies_and_fills_on_the_host(void) {
    start_gpu();
    uint64_t seed = 5;
    for (copy_form form = FLAT; form < COPY_FORMS; form++) {
        run_trial(random_shape(&seed, form, 9 * MIB + 1), form % 2 ? PINNED : PAGEABLE, PAGEABLE,
                  NULL);
    }
}

/* Pieces and thresholds are likely to be powers of two. */
static void sizes_beside_powers_of_two(void) {
    start_gpu();
    for (size_t power = 2; power <= 4 * MIB; power *= 2) {
        for (size_t size = power - 1; size <= power + 1; size++) {
            run_both_ways(rows_shape(FLAT, size, 1, 0), PAGEABLE);
        }
    }
}

static void narrow_rows_of_every_width(void) {
    start_gpu();
    for (size_t width = 1; width <= 66; width++) {
        run_both_ways(rows_shape(width % 3 ? PITCHED : VOLUME, width, 9001, width % 7), PAGEABLE);
    }
    for (copy_form form = FROM_ROWS; form <= TO_ROWS; form++) {
        run_both_ways(rows_shape(form, 24, 100003, 8), PAGEABLE);
    }
    run_both_ways(rows_shape(PITCHED, 3, 1000003, 1), PAGEABLE);
}

static void every_alignment_of_both_ends(void) {
    start_gpu();
    for (size_t offset = 0; offset < 64; offset++) {
        shape plan = rows_shape(FLAT, 600 * KIB + offset * 5, 1, 0);
        plan.dst.before = offset;
        plan.src.before = offset * 27 % 64;
        run_both_ways(plan, PAGEABLE);
    }
}

static void a_box_takes_the_slice_pitch_of_its_volume(void) {
    start_gpu();
    const size_t cell = sizeof(float);
    shape plan = {.form = VOLUME, .row_bytes = 5 * cell, .rows = 3, .slices = 2};
    plan.src = (layout){.pitch = 33 * cell, .slice_pitch = cell * 33 * 17};
    plan.dst = (layout){.pitch = 40 * cell, .slice_pitch = cell * 40 * 11};
    plan.src.before = 7 * cell + 4 * plan.src.pitch + 3 * plan.src.slice_pitch;
    plan.dst.before = 2 * cell + 6 * plan.dst.pitch + 1 * plan.dst.slice_pitch;
    plan.src.after = 9 * plan.src.slice_pitch - extent_of(&plan, &plan.src);
    plan.dst.after = 4 * plan.dst.slice_pitch - extent_of(&plan, &plan.dst);
    const memory_kind ways[][2] = {{DEVICE, PAGEABLE}, {PAGEABLE, DEVICE}, {DEVICE, DEVICE}};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        trial run = new_trial(plan, ways[i][0], ways[i][1]);
        run.plan.row_bytes = plan.src.pitch + cell;
        CHECK_REFUSED(issue(&run, NULL), CAIRN_BAD_ARGUMENT, "pitch");
        check_untouched(&run);
        run.plan = plan;
        play(&run, NULL);
        end_trial(&run);
    }
}

static void check_mixed_rows(memory_kind whole_kind, size_t width) {
    enum { ROWS = 2 * MEMORY_KINDS };
    buffer rows[ROWS];
    void *pointers[ROWS];
    const buffer whole = new_buffer(whole_kind, ROWS * width);
    unsigned char *wanted = malloc(2 * whole.size);
    CHECK(wanted != NULL);
    unsigned char *found = wanted + whole.size;
    scribble(wanted, whole.size, LOW_NOISE, 1);
    for (unsigned i = 0; i < ROWS; i++) {
        rows[i] = new_buffer(i % MEMORY_KINDS, width);
        pointers[i] = rows[i].bytes;
        write_buffer(&rows[i], wanted + i * width);
    }
    CHECK_OK(
        cairn_copy_from_rows(whole.bytes, width, (const void *const *)pointers, width, ROWS, NULL));
    read_buffer(found, &whole);
    CHECK(memcmp(found, wanted, whole.size) == 0);

    scribble(wanted, whole.size, HIGH_NOISE, 2);
    write_buffer(&whole, wanted);
    CHECK_OK(cairn_copy_to_rows(pointers, whole.bytes, width, width, ROWS, NULL));
    for (size_t i = 0; i < ROWS; i++) {
        read_buffer(found + i * width, &rows[i]);
        end_buffer(&rows[i]);
    }
    CHECK(memcmp(found, wanted, whole.size) == 0);
    free(wanted);
    end_buffer(&whole);
}

static void each_row_may_be_of_another_kind(void) {
    start_gpu();
    const memory_kind kinds[] = {DEVICE, PAGEABLE, PINNED};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        check_mixed_rows(kinds[i], 100);
        check_mixed_rows(kinds[i], 300 * KIB + 1);
    }
}

static void a_read_only_file_mapping_is_a_source(void) {
    start_gpu();
    uint64_t seed = 6;
    for (unsigned i = 0; i < 12; i++) {
        const shape plan = random_shape(&seed, i % FROM_ROWS, i < 6 ? DIRECT_BYTES : STAGED_BYTES);
        trial run = new_trial(plan, i % 2 ? PINNED : DEVICE, PAGEABLE);
        unsigned char *writable = run.src.bytes;
        run.src.bytes = map_read_only(run.source, run.src.size);
        play(&run, NULL);
        unmap_pages(run.src.bytes, run.src.size);
        run.src.bytes = writable;
        end_trial(&run);
    }
}

/* Each row ends where a forbidden page begins, and the next starts where that ends. */
static void check_fenced_rows(size_t rows, size_t pitch) {
    const size_t size = (rows - 1) * pitch + 3 * PAGE;
    unsigned char *fenced = map_pages(size, PROT_NONE);
    unsigned char *first = fenced + PAGE;
    const buffer device = new_buffer(DEVICE, rows * PAGE);
    const buffer packed = new_buffer(PAGEABLE, rows * PAGE);
    for (size_t row = 0; row < rows; row++) {
        CHECK_EQ(mprotect(first + row * pitch, PAGE, PROT_READ | PROT_WRITE), 0);
        memset(first + row * pitch, (int)row + 1, PAGE);
    }
    CHECK_OK(cairn_copy_2d(device.bytes, PAGE, first, pitch, PAGE, rows, NULL));
    read_buffer(packed.bytes, &device);
    CHECK_OK(cairn_fill_2d(first, pitch, 0xee, PAGE, rows, NULL));
    for (size_t row = 0; row < rows; row++) {
        CHECK(holds_byte(packed.bytes + row * PAGE, PAGE, (int)row + 1));
        CHECK(holds_byte(first + row * pitch, PAGE, 0xee));
    }
    CHECK_OK(cairn_copy_2d(first, pitch, device.bytes, PAGE, PAGE, rows, NULL));
    for (size_t row = 0; row < rows; row++) {
        CHECK(holds_byte(first + row * pitch, PAGE, (int)row + 1));
    }
    end_buffer(&packed);
    end_buffer(&device);
    unmap_pages(fenced, size);
}

static void padding_is_not_even_read(void) {
    start_gpu();
    check_fenced_rows(2, 2 * PAGE);
    check_fenced_rows(40, 2 * PAGE);
}

static void a_host_pitch_may_pass_4_gib(void) {
    start_gpu();
    check_fenced_rows(2, 4 * GIB + PAGE);
    check_fenced_rows(12, 4 * GIB + PAGE);
}

/* Its pitch is above the driver's maximum too. Only the rows are touched. */
static void check_far_rows(unsigned char *far, size_t apart, memory_kind near_kind, size_t width) {
    const buffer near = new_buffer(near_kind, 2 * width);
    unsigned char *wanted = malloc(4 * width);
    CHECK(wanted != NULL);
    unsigned char *found = wanted + near.size;
    scribble(wanted, near.size, LOW_NOISE, near_kind);
    write_buffer(&near, wanted);
    CHECK_OK(cairn_copy_2d(far, apart, near.bytes, width, width, 2, NULL));
    copy(found, far, width, NULL);
    copy(found + width, far + apart, width, NULL);
    finish(NULL);
    CHECK(memcmp(found, wanted, near.size) == 0);

    CHECK_OK(cairn_fill_2d(far, apart, 0xee, width - 1, 2, NULL));
    CHECK_OK(cairn_copy_3d(near.bytes, width, width, far, width, apart, width, 1, 2, NULL));
    memset(wanted, 0xee, width - 1);
    memset(wanted + width, 0xee, width - 1);
    read_buffer(found, &near);
    CHECK(memcmp(found, wanted, near.size) == 0);

    scribble(found, near.size, LOW_NOISE, 99);
    write_buffer(&near, found);
    CHECK_OK(cairn_copy_2d(near.bytes, width, far, apart, width, 2, NULL));
    read_buffer(found, &near);
    CHECK(memcmp(found, wanted, near.size) == 0);
    free(wanted);
    end_buffer(&near);
}

static void a_device_pitch_may_pass_4_gib(void) {
    setenv("CAIRN_SIM_MEMORY", "5GiB", 1);
    start_gpu();
    const size_t pitch = 4 * GIB + 3;
    const buffer far = new_buffer(DEVICE, pitch + MIB);
    const memory_kind kinds[] = {PAGEABLE, PINNED, DEVICE};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        check_far_rows(far.bytes, pitch, kinds[i], 100);
        check_far_rows(far.bytes, pitch, kinds[i], MIB);
    }
    end_buffer(&far);
    CHECK_OK(cairn_trim());
}

static void a_destination_may_be_pages_that_were_never_touched(void) {
    start_gpu();
    for (size_t padding = 0; padding <= 64; padding += 64) {
        const shape plan = rows_shape(PITCHED, 5 * KIB, 1200, padding);
        trial run = new_trial(plan, PAGEABLE, padding ? DEVICE : PAGEABLE);
        unsigned char *touched = run.dst.bytes;
        run.dst.bytes = map_pages(run.dst.size, PROT_READ | PROT_WRITE);
        for (size_t i = 0; i < run.dst.size; i++) {
            run.expected[i] = run.expected[i] == run.background[i] ? 0 : run.expected[i];
        }
        play(&run, NULL);
        unmap_pages(run.dst.bytes, run.dst.size);
        run.dst.bytes = touched;
        end_trial(&run);
    }
}

RUN_TESTS_SHARING_A_GPU(TEST(small_shapes_between_all_kinds), TEST(larger_shapes_between_all_kinds),
                        TEST(many_shapes_between_pageable_and_device_memory),
                        TEST(shapes_that_lap_the_ring), TEST(large_copies_and_fills_on_the_host),
                        TEST(sizes_beside_powers_of_two), TEST(narrow_rows_of_every_width),
                        TEST(every_alignment_of_both_ends),
                        TEST(a_box_takes_the_slice_pitch_of_its_volume),
                        TEST(each_row_may_be_of_another_kind),
                        TEST(a_read_only_file_mapping_is_a_source), TEST(padding_is_not_even_read),
                        TEST(a_host_pitch_may_pass_4_gib), TEST(a_device_pitch_may_pass_4_gib),
                        TEST(a_destination_may_be_pages_that_were_never_touched))
