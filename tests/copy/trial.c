#include "trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Bounds on the cost of a trial: a row behind a pointer may take a driver call of its own. */
enum { MOST_ROWS = 1 << 15, MOST_ROW_POINTERS = 1 << 8, MOST_GUARD_BYTES = 130 };

static size_t pick(uint64_t *seed, size_t choices) {
    return next_random(seed) % choices;
}

static size_t random_count(uint64_t *seed, size_t most) {
    return most < 2 ? 1 : random_size(seed, 1, most);
}

/* None is as likely as some: rows that touch, and ranges that end with their block, are special. */
static size_t random_gap(uint64_t *seed, size_t most) {
    return pick(seed, 3) == 0 ? 0 : 1 + pick(seed, most);
}

static layout random_layout(uint64_t *seed, const shape *plan) {
    layout side = {.before = random_gap(seed, MOST_GUARD_BYTES),
                   .pitch = plan->row_bytes + random_gap(seed, plan->row_bytes / 4 + 8),
                   .after = random_gap(seed, MOST_GUARD_BYTES)};
    side.slice_pitch = side.pitch * (plan->rows + random_gap(seed, plan->rows / 4 + 1));
    side.slice_pitch += pick(seed, 3) == 0 ? pick(seed, 16) : 0;
    return side;
}

shape random_shape(uint64_t *seed, copy_form form, size_t bytes) {
    const bool flat = form == FLAT || form == FLAT_FILL;
    const size_t most_rows = has_async_form(form) ? MOST_ROWS : MOST_ROW_POINTERS;
    const size_t all_rows = flat ? 1 : random_count(seed, bytes < most_rows ? bytes : most_rows);
    shape plan = {.form = form,
                  .async = has_async_form(form) && pick(seed, 2) == 0,
                  .slices = form == VOLUME ? random_count(seed, all_rows < 64 ? all_rows : 64) : 1,
                  .seed = next_random(seed)};
    plan.rows = all_rows / plan.slices;
    plan.row_bytes = bytes / (plan.rows * plan.slices);
    plan.dst = random_layout(seed, &plan);
    plan.src = random_layout(seed, &plan);
    return plan;
}

shape rows_shape(copy_form form, size_t row_bytes, size_t rows, size_t padding) {
    shape plan = {.form = form,
                  .row_bytes = row_bytes,
                  .rows = rows,
                  .slices = 1,
                  .dst = {.before = 67, .pitch = row_bytes + padding, .after = 64},
                  .src = {.before = 5, .pitch = row_bytes + 2 * padding},
                  .seed = row_bytes + rows};
    plan.dst.slice_pitch = plan.dst.pitch * rows;
    plan.src.slice_pitch = plan.src.pitch * rows;
    return plan;
}

static size_t row_offset(const layout *side, size_t slice, size_t row) {
    return side->before + slice * side->slice_pitch + row * side->pitch;
}

size_t extent_of(const shape *plan, const layout *side) {
    return row_offset(side, plan->slices - 1, plan->rows - 1) + plan->row_bytes + side->after;
}

/* The bits above the byte must be ignored, as by memset. */
static int fill_value(const shape *plan) {
    return (int)(plan->seed % 0x80) | 0x300;
}

static void *allocate(size_t size) {
    void *ptr = malloc(size);
    CHECK(ptr != NULL);
    return ptr;
}

/* In order, or shuffled. */
static void **scatter_rows(const shape *plan, unsigned char *bytes, const layout *side) {
    void **pointers = (void **)allocate(plan->rows * sizeof *pointers);
    uint64_t seed = plan->seed;
    const bool shuffled = pick(&seed, 4) != 0;
    for (size_t row = 0; row < plan->rows; row++) {
        const size_t other = shuffled ? pick(&seed, row + 1) : row;
        pointers[row] = other == row ? NULL : pointers[other];
        pointers[other] = bytes + row_offset(side, 0, row);
    }
    return pointers;
}

static void model_row(const trial *run, size_t slice, size_t row) {
    const shape *plan = &run->plan;
    size_t to = row_offset(&plan->dst, slice, row);
    size_t from = row_offset(&plan->src, slice, row);
    if (plan->form == TO_ROWS) {
        to = (uintptr_t)run->row_pointers[row] - (uintptr_t)run->dst.bytes;
    } else if (plan->form == FROM_ROWS) {
        from = (uintptr_t)run->row_pointers[row] - (uintptr_t)run->src.bytes;
    }
    if (is_fill(plan->form)) {
        memset(run->expected + to, fill_value(plan), plan->row_bytes);
    } else {
        memcpy(run->expected + to, run->source + from, plan->row_bytes);
    }
}

trial new_trial_with(shape plan, buffer dst, buffer src) {
    trial run = {plan, dst, src, allocate(src.size), allocate(dst.size), allocate(dst.size), NULL};
    if (plan.form == TO_ROWS) {
        run.row_pointers = scatter_rows(&plan, dst.bytes, &plan.dst);
    } else if (plan.form == FROM_ROWS) {
        run.row_pointers = scatter_rows(&plan, src.bytes, &plan.src);
    }
    scribble(run.source, src.size, LOW_NOISE, plan.seed);
    scribble(run.background, dst.size, HIGH_NOISE, plan.seed + 1);
    memcpy(run.expected, run.background, dst.size);
    for (size_t slice = 0; slice < plan.slices; slice++) {
        for (size_t row = 0; row < plan.rows; row++) {
            model_row(&run, slice, row);
        }
    }
    reset_trial(&run);
    return run;
}

trial new_trial(shape plan, memory_kind dst, memory_kind src) {
    const size_t src_size = is_fill(plan.form) ? 1 : extent_of(&plan, &plan.src);
    return new_trial_with(plan, new_buffer(dst, extent_of(&plan, &plan.dst)),
                          new_buffer(src, src_size));
}

void reset_trial(const trial *run) {
    write_buffer(&run->src, run->source);
    write_buffer(&run->dst, run->background);
}

cairn_status issue(const trial *run, cairn_stream stream) {
    const shape *plan = &run->plan;
    const layout *to = &plan->dst;
    const layout *from = &plan->src;
    void *dst = offset_by(run->dst.bytes, to->before);
    const void *src = offset_by(run->src.bytes, from->before);
    const size_t width = plan->row_bytes;
    switch (plan->form) {
    case FLAT:
        return (plan->async ? cairn_copy_async : cairn_copy)(dst, src, width, stream);
    case PITCHED:
        return (plan->async ? cairn_copy_2d_async : cairn_copy_2d)(dst, to->pitch, src, from->pitch,
                                                                   width, plan->rows, stream);
    case VOLUME:
        return (plan->async ? cairn_copy_3d_async : cairn_copy_3d)(
            dst, to->pitch, to->slice_pitch, src, from->pitch, from->slice_pitch, width, plan->rows,
            plan->slices, stream);
    case FROM_ROWS:
        return cairn_copy_from_rows(dst, to->pitch, (const void *const *)run->row_pointers, width,
                                    plan->rows, stream);
    case TO_ROWS:
        return cairn_copy_to_rows(run->row_pointers, src, from->pitch, width, plan->rows, stream);
    case FLAT_FILL:
        return (plan->async ? cairn_fill_async : cairn_fill)(dst, fill_value(plan), width, stream);
    default:
        return (plan->async ? cairn_fill_2d_async : cairn_fill_2d)(dst, to->pitch, fill_value(plan),
                                                                   width, plan->rows, stream);
    }
}

static void describe(const trial *run) {
    static const char *const forms[COPY_FORMS] = {
        "copy", "copy_2d", "copy_3d", "copy_from_rows", "copy_to_rows", "fill", "fill_2d"};
    const shape *plan = &run->plan;
    fprintf(stderr, "cairn_%s%s of %zu x %zu x %zu bytes\n", forms[plan->form],
            plan->async ? "_async" : "", plan->row_bytes, plan->rows, plan->slices);
    for (int i = 0; i < 2; i++) {
        const buffer *used = i ? &run->src : &run->dst;
        const layout *side = i ? &plan->src : &plan->dst;
        fprintf(stderr, "  %s %s memory: %zu bytes at %p, offset %zu, pitches %zu and %zu\n",
                i ? "from" : "to", kind_name(used->kind), used->size, (void *)used->bytes,
                side->before, side->pitch, side->slice_pitch);
    }
}

static void compare(const trial *run, const buffer *used, const unsigned char *found,
                    const unsigned char *wanted) {
    if (memcmp(found, wanted, used->size) == 0) {
        return;
    }
    size_t first = 0;
    while (first < used->size - 1 && found[first] == wanted[first]) {
        first++;
    }
    describe(run);
    fail_test(__FILE__, __LINE__, "byte %zu of the %s is %#x, not %#x", first,
              used == &run->src ? "source" : "destination", found[first], wanted[first]);
}

void check_image(const trial *run, const unsigned char *found, const unsigned char *wanted) {
    compare(run, &run->dst, found, wanted);
}

static void check_holds(const trial *run, const buffer *used, const unsigned char *wanted) {
    if (!is_on_device(used->kind)) {
        compare(run, used, used->bytes, wanted);
        return;
    }
    unsigned char *found = allocate(used->size);
    read_buffer(found, used);
    compare(run, used, found, wanted);
    free(found);
}

void check_copied(const trial *run) {
    check_holds(run, &run->dst, run->expected);
    check_holds(run, &run->src, run->source);
}

void check_untouched(const trial *run) {
    check_holds(run, &run->dst, run->background);
    check_holds(run, &run->src, run->source);
}

void end_trial(const trial *run) {
    end_buffer(&run->dst);
    end_buffer(&run->src);
    free(run->source);
    free(run->background);
    free(run->expected);
    free((void *)run->row_pointers);
    CHECK_EQ(sim_counts().violations, 0);
}

void play(const trial *run, cairn_stream stream) {
    const drv_context context = current_context();
    const cairn_status status = issue(run, stream);
    if (status != CAIRN_OK) {
        describe(run);
    }
    CHECK_OK(status);
    CHECK(current_context() == context);
    if (run->plan.async && stream == CAIRN_ANY_STREAM) {
        CHECK_GPU(gpu.context_synchronize());
    } else if (run->plan.async) {
        finish(stream);
    }
    check_copied(run);
}

void run_trial(shape plan, memory_kind dst, memory_kind src, cairn_stream stream) {
    const trial run = new_trial(plan, dst, src);
    play(&run, stream);
    end_trial(&run);
}

void copy_both_ways(size_t bytes) {
    run_trial(rows_shape(FLAT, bytes, 1, 0), DEVICE, PAGEABLE, CAIRN_PER_THREAD_STREAM);
    run_trial(rows_shape(FLAT, bytes, 1, 0), PAGEABLE, DEVICE, CAIRN_PER_THREAD_STREAM);
}
