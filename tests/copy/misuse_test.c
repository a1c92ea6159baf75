/* A bad copy is refused, with its cause named, before any byte moves. */
#include "trial.h"

#include <string.h>
#include <sys/mman.h>

static const memory_kind block_kinds[] = {DEVICE, PINNED, MANAGED};

/* `plan` is a spoilt form of the trial's own. */
static void check_is_refused(const trial *run, shape plan, const char *cause) {
    trial spoilt = *run;
    spoilt.plan = plan;
    for (int async = 0; async < 2; async++) {
        spoilt.plan.async = async;
        CHECK_REFUSED(issue(&spoilt, NULL), CAIRN_BAD_ARGUMENT, cause);
    }
    finish(NULL);
    check_untouched(run);
}

static shape sound_shape(copy_form form, size_t bytes) {
    const bool flat = form == FLAT || form == FLAT_FILL;
    shape plan = rows_shape(form, flat ? bytes + 1 : bytes / 8, flat ? 1 : 8, 3);
    plan.slices = form == VOLUME ? 2 : 1;
    plan.dst.after = 0;
    return plan;
}

/* Every form at two sizes, in both directions between each kind of block and pageable memory. */
static void spoil_each(void (*spoil)(const trial *run)) {
    start_gpu();
    for (unsigned i = 0; i < 4 * COUNT_OF(block_kinds) * COPY_FORMS; i++) {
        const memory_kind ours = block_kinds[i / 4 % COUNT_OF(block_kinds)];
        const shape plan = sound_shape(i / 4 / COUNT_OF(block_kinds), i % 2 ? MIB / 2 : KIB);
        const trial run =
            i / 2 % 2 ? new_trial(plan, ours, PAGEABLE) : new_trial(plan, PAGEABLE, ours);
        spoil(&run);
        play(&run, NULL);
        end_trial(&run);
    }
}

static bool has_dst_pitch(copy_form form) {
    return form == PITCHED || form == VOLUME || form == FROM_ROWS || form == PITCHED_FILL;
}

static bool has_src_pitch(copy_form form) {
    return form == PITCHED || form == VOLUME || form == TO_ROWS;
}

static void spoil_pitches(const trial *run, size_t pitch, size_t slice_pitch, const char *cause) {
    for (int source = 0; source < 2; source++) {
        shape plan = run->plan;
        layout *side = source ? &plan.src : &plan.dst;
        if (source ? has_src_pitch(plan.form) : has_dst_pitch(plan.form)) {
            side->pitch = pitch;
            check_is_refused(run, plan, cause);
        }
        plan = run->plan;
        if (plan.form == VOLUME) {
            side->slice_pitch = slice_pitch;
            check_is_refused(run, plan, cause);
        }
    }
}

static void shorten_pitches(const trial *run) {
    spoil_pitches(run, run->plan.row_bytes - 1, run->plan.row_bytes * run->plan.rows - 1, "pitch");
    spoil_pitches(run, 0, 0, "pitch");
}

static void a_pitch_smaller_than_its_row(void) {
    spoil_each(shorten_pitches);
}

static void overflow_sizes(const trial *run) {
    /* Seven of the first pitch wrap round to a small number. */
    spoil_pitches(run, SIZE_MAX / 7 + 1, SIZE_MAX - 8, "overflow");
    shape plan = run->plan;
    if (plan.rows == 1) {
        plan.row_bytes = SIZE_MAX - 8;
    } else if (plan.form == VOLUME) {
        plan.slices = SIZE_MAX / 2 + 2;
    } else {
        plan.rows = SIZE_MAX / 2 + 2;
    }
    check_is_refused(run, plan, "overflow");
}

static void a_size_that_overflows(void) {
    spoil_each(overflow_sizes);
}

/* The byte is still within the block's rounding, so only cairn can know. */
static void overrun_by_one_byte(const trial *run) {
    const bool source = run->dst.kind == PAGEABLE;
    shape plan = run->plan;
    if (source && is_fill(plan.form)) {
        return;
    }
    if (plan.form != (source ? FROM_ROWS : TO_ROWS)) {
        (source ? &plan.src : &plan.dst)->before++;
        check_is_refused(run, plan, "block");
        return;
    }
    const buffer *ours = source ? &run->src : &run->dst;
    void **last = &run->row_pointers[plan.rows - 1];
    void *sound = *last;
    *last = ours->bytes + ours->size - plan.row_bytes + 1;
    check_is_refused(run, plan, "block");
    *last = sound;
}

static void a_range_that_leaves_its_block(void) {
    spoil_each(overrun_by_one_byte);
}

static void lose_pointers(const trial *run) {
    trial spoilt = *run;
    spoilt.plan.dst.before = 0;
    spoilt.plan.src.before = 0;
    if (run->plan.form != TO_ROWS) {
        spoilt.dst.bytes = NULL;
        CHECK_REFUSED(issue(&spoilt, NULL), CAIRN_BAD_ARGUMENT, "NULL");
        spoilt.dst = run->dst;
    }
    if (run->plan.form != FROM_ROWS && !is_fill(run->plan.form)) {
        spoilt.src.bytes = NULL;
        CHECK_REFUSED(issue(&spoilt, NULL), CAIRN_BAD_ARGUMENT, "NULL");
        spoilt.src = run->src;
    }
    if (run->row_pointers) {
        void **last = &run->row_pointers[run->plan.rows - 1];
        void *sound = *last;
        *last = NULL;
        CHECK_REFUSED(issue(run, NULL), CAIRN_BAD_ARGUMENT, "NULL");
        *last = sound;
        spoilt.row_pointers = NULL;
        CHECK_REFUSED(issue(&spoilt, NULL), CAIRN_BAD_ARGUMENT, "NULL");
    }
    check_untouched(run);
}

static void a_null_pointer(void) {
    spoil_each(lose_pointers);
}

static void a_freed_block(void) {
    start_gpu();
    for (size_t i = 0; i < 2 * COUNT_OF(block_kinds); i++) {
        const size_t size = i % 2 ? STAGED_BYTES : DIRECT_BYTES;
        const buffer neighbour = new_buffer(block_kinds[i / 2], size);
        const buffer freed = new_buffer(block_kinds[i / 2], size);
        const trial run = new_trial(rows_shape(FLAT, size, 1, 0), PAGEABLE, PAGEABLE);
        void *const rows[] = {neighbour.bytes, freed.bytes};
        unsigned char *host = run.dst.bytes;
        end_buffer(&freed);
        CHECK_REFUSED(cairn_copy(freed.bytes, host, size, NULL), CAIRN_BAD_ARGUMENT, "free");
        CHECK_REFUSED(cairn_copy(host, freed.bytes + 9, 1, NULL), CAIRN_BAD_ARGUMENT, "free");
        CHECK_REFUSED(cairn_fill_async(freed.bytes, 0, size, NULL), CAIRN_BAD_ARGUMENT, "free");
        CHECK_REFUSED(cairn_copy_from_rows(host, 8, (const void *const *)rows, 8, 2, NULL),
                      CAIRN_BAD_ARGUMENT, "free");
        check_untouched(&run);
        end_trial(&run);
        end_buffer(&neighbour);
    }
}

/* All of it is live memory, which the driver would copy. */
static void a_range_over_two_live_blocks(void) {
    start_gpu();
    for (cairn_kind kind = CAIRN_KIND_DEVICE; kind <= CAIRN_KIND_MANAGED; kind++) {
        const cairn_pool pool = new_pool_with((cairn_pool_options){.kind = kind});
        void *first = TAKE(pool, 64 * KIB, NULL);
        void *second = TAKE(pool, 64 * KIB, NULL);
        void *lower = (uintptr_t)first < (uintptr_t)second ? first : second;
        fill(first, 64 * KIB, 7, NULL);
        fill(second, 64 * KIB, 7, NULL);
        CHECK_REFUSED(cairn_fill(lower, 0, 128 * KIB, NULL), CAIRN_BAD_ARGUMENT, "block");
        CHECK_REFUSED(cairn_fill_2d(lower, 64 * KIB, 0, 4, 2, NULL), CAIRN_BAD_ARGUMENT, "block");
        CHECK(is_stamped(first, 64 * KIB, 7, NULL) && is_stamped(second, 64 * KIB, 7, NULL));
        CHECK_OK(cairn_free(first, NULL));
        CHECK_OK(cairn_free(second, NULL));
        end_pool(pool);
    }
}

static void empty_each_extent(const trial *run) {
    for (int extent = 0; extent < 3; extent++) {
        trial empty = *run;
        size_t *const extents[] = {&empty.plan.row_bytes, &empty.plan.rows, &empty.plan.slices};
        if (*extents[extent] > 1) {
            *extents[extent] = 0;
            CHECK_OK(issue(&empty, NULL));
            empty.dst.bytes = empty.src.bytes = NULL;
            empty.plan.dst.before = empty.plan.src.before = 0;
            empty.row_pointers = NULL;
            CHECK_OK(issue(&empty, NULL));
        }
    }
    check_untouched(run);
}

static void a_copy_of_no_bytes_does_nothing(void) {
    spoil_each(empty_each_extent);
}

static void a_range_that_leaves_the_drivers_allocation(void) {
    start_gpu();
    for (int i = 0; i < 4; i++) {
        const shape plan = sound_shape(i / 2 ? FLAT : PITCHED, STAGED_BYTES);
        const trial run = i % 2 ? new_trial(plan, DRIVER_DEVICE, PAGEABLE)
                                : new_trial(plan, PAGEABLE, DRIVER_DEVICE);
        shape spoilt = plan;
        (i % 2 ? &spoilt.dst : &spoilt.src)->before += KIB;
        check_is_refused(&run, spoilt, "past the end");
        end_trial(&run);
    }
}

static void flat_ranges_that_overlap(void) {
    start_gpu();
    for (memory_kind kind = PAGEABLE; kind < MEMORY_KINDS; kind++) {
        const trial run = new_trial(rows_shape(FLAT, 200, 1, 0), kind, PAGEABLE);
        unsigned char *bytes = run.dst.bytes;
        CHECK_REFUSED(cairn_copy(bytes + 99, bytes, 100, NULL), CAIRN_BAD_ARGUMENT, "overlap");
        CHECK_REFUSED(cairn_copy(bytes, bytes + 99, 100, NULL), CAIRN_BAD_ARGUMENT, "overlap");
        check_untouched(&run);
        CHECK_OK(cairn_copy(bytes + 100, bytes, 100, NULL));
        memcpy(run.background + 100, run.background, 100);
        check_untouched(&run);
        end_trial(&run);
    }
}

static void row_pointers_in_device_memory(void) {
    start_gpu();
    const trial run = new_trial(rows_shape(FROM_ROWS, 100, 4, 0), DEVICE, PAGEABLE);
    const buffer table = new_buffer(DEVICE, 4 * sizeof(void *));
    write_buffer(&table, (const void *)run.row_pointers);
    trial spoilt = run;
    spoilt.row_pointers = (void **)table.bytes;
    check_is_refused(&spoilt, run.plan, "device memory");
    end_buffer(&table);
    end_trial(&run);
}

static void addresses_with_nothing_behind_them(void) {
    start_gpu();
    const buffer device = new_buffer(DEVICE, STAGED_BYTES);
    unsigned char *pages = map_pages(2 * STAGED_BYTES, PROT_NONE);
    unsigned char *beyond = pages + STAGED_BYTES;
    CHECK_EQ(mprotect(pages, STAGED_BYTES, PROT_READ | PROT_WRITE), 0);
    fill(device.bytes, device.size, 7, NULL);
    CHECK_REFUSED(cairn_copy(device.bytes, beyond, device.size, NULL), CAIRN_BAD_ARGUMENT, "freed");
    CHECK_REFUSED(cairn_copy(pages + 1, device.bytes, device.size, NULL), CAIRN_BAD_ARGUMENT,
                  "past the end");
    CHECK_REFUSED(cairn_fill(pages + 1, 1, STAGED_BYTES, NULL), CAIRN_BAD_ARGUMENT, "past the end");
    CHECK(holds_byte(pages, STAGED_BYTES, 0) && is_stamped(device.bytes, device.size, 7, NULL));
    unmap_pages(pages, 2 * STAGED_BYTES);
    end_buffer(&device);
}

RUN_TESTS_SHARING_A_GPU(TEST(a_pitch_smaller_than_its_row), TEST(a_size_that_overflows),
                        TEST(a_range_that_leaves_its_block), TEST(a_null_pointer),
                        TEST(a_freed_block), TEST(a_range_over_two_live_blocks),
                        TEST(a_copy_of_no_bytes_does_nothing),
                        TEST(a_range_that_leaves_the_drivers_allocation),
                        TEST(flat_ranges_that_overlap), TEST(row_pointers_in_device_memory),
                        TEST(addresses_with_nothing_behind_them))
