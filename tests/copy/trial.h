/* One copy or fill between two buffers of its own, judged against memcpy. Every byte around and
 * between the rows is a guard. */
#ifndef CAIRN_TESTS_TRIAL_H
#define CAIRN_TESTS_TRIAL_H

#include "buffers.h"

/* Sizes well to either side of where staging begins, and one that laps a ring more than twice. */
#define DIRECT_BYTES (3 * KIB)
#define STAGED_BYTES (2 * MIB)
#define LAPPING_BYTES (40 * MIB)

typedef enum copy_form {
    FLAT,
    PITCHED,
    VOLUME,
    FROM_ROWS,
    TO_ROWS,
    FLAT_FILL,
    PITCHED_FILL,
    COPY_FORMS
} copy_form;

typedef struct layout {
    size_t before; /* guard bytes */
    size_t pitch;
    size_t slice_pitch;
    size_t after;
} layout;

typedef struct shape {
    copy_form form;
    bool async;
    size_t row_bytes;
    size_t rows;
    size_t slices;
    layout dst;
    layout src;
    uint64_t seed; /* of the contents, and of the order of row pointers */
} shape;

typedef struct trial {
    shape plan;
    buffer dst;
    buffer src;
    unsigned char *source;     /* what `src` holds, */
    unsigned char *background; /* what `dst` holds before, */
    unsigned char *expected;   /* and after */
    void **row_pointers;
} trial;

static inline bool is_fill(copy_form form) {
    return form == FLAT_FILL || form == PITCHED_FILL;
}

static inline bool has_async_form(copy_form form) {
    return form != FROM_ROWS && form != TO_ROWS;
}

/* Moves over half of `bytes`, and no more. */
shape random_shape(uint64_t *seed, copy_form form, size_t bytes);

/* Rows that are `padding` apart at the destination, and twice that at the source. */
shape rows_shape(copy_form form, size_t row_bytes, size_t rows, size_t padding);

/* The size of a buffer for one side. */
size_t extent_of(const shape *plan, const layout *side);

/* The steps, in order. A trial takes over the buffers that it is given. */
trial new_trial(shape plan, memory_kind dst, memory_kind src);
trial new_trial_with(shape plan, buffer dst, buffer src);
cairn_status issue(const trial *run, cairn_stream stream);
void check_copied(const trial *run);
void end_trial(const trial *run);

/* Puts both buffers back as they were at first. */
void reset_trial(const trial *run);

void check_untouched(const trial *run);

/* Fails with the trial's description unless the two, each the size of `dst`, are equal. */
void check_image(const trial *run, const unsigned char *found, const unsigned char *wanted);

/* Issues it, waits only if it is async, and checks it. */
void play(const trial *run, cairn_stream stream);

/* All the steps. */
void run_trial(shape plan, memory_kind dst, memory_kind src, cairn_stream stream);

/* A flat trial from pageable memory to the device, and one back. */
void copy_both_ways(size_t bytes);

#endif
