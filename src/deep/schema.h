/* The user's descriptions, checked, and turned into what a walk does with each kind of value. */
#ifndef CAIRN_DEEP_SCHEMA_H
#define CAIRN_DEEP_SCHEMA_H

#include "cairn.h"
#include "deep/chart.h"

#include <string.h>

typedef enum form {
    FORM_PLAIN,  /* bytes with nothing to follow */
    FORM_STRING, /* the same, up to a zero */
    FORM_SCANNED /* has steps */
} form;

/* A slot of a routine step. */
typedef struct routine {
    uint32_t offset;
    uint32_t step;
} routine;

typedef struct shape {
    form form;
    size_t size;
    size_t alignment;

    /* Of a scanned shape. */
    struct step *steps;
    struct step *steps_end;
    bool has_slots; /* so its size is a multiple of WORD, as its addresses must be */
    layer_id layer;
    uint64_t pattern; /* its marks in a word layer's cell; 0 if it has no slots, or is too large */
    routine *routines;
    size_t routine_count;
    bool is_all_routine;
    const cairn_type *type; /* NULL for an element of an array of pointers */
    struct shape *next;
} shape;

typedef enum action {
    ACTION_POINTERS, /* each slot points to one target */
    ACTION_ARRAY,    /* the slot points to as many as the length says */
    ACTION_INLINE,   /* that many lie right there */
    ACTION_CURSOR,
    ACTION_CLEAR
} action;

typedef struct step {
    action action;
    uint32_t index; /* in the schema */
    size_t offset;
    size_t slots;       /* pointers at that offset */
    bool is_in_pattern; /* they are marked with the value that holds them */
    bool is_routine;    /* ACTION_POINTERS, in the pattern, to a target that has a pattern */
    const shape *target;
    size_t longest;               /* the most that the length may be */
    const cairn_field *field;     /* NULL in the root's step */
    const cairn_field *condition; /* or NULL */
    const cairn_type *owner;
} step;

typedef struct schema {
    const step **steps;    /* the first leads to the root */
    const shape **targets; /* of each step */
    const shape **shapes;  /* the scanned ones, in the order of their layers */
    size_t largest_scanned;
} schema;

/* No array may have more than `most_bytes`. `function` is the public call's name, here and in all
 * of this folder. */
cairn_status schema_compile(schema *out, const char *function, const cairn_type *root,
                            size_t most_bytes, scratch *memory);

typedef struct step_name {
    char text[160];
} step_name;

/* "field `next` of `node`", or "the root". */
step_name step_name_of(const step *s);

#define STEP_NAME(s) (step_name_of(s).text)

static inline layer_id shape_starts(const shape *s) {
    return s->layer + (s->pattern ? LAYER_WORD_STARTS : LAYER_BYTE_STARTS);
}

/* In these three, `object` is the bytes of the value that has the step. */

ALWAYS_INLINE uintptr_t pointer_at(const char *object, size_t offset) {
    uintptr_t value;
    memcpy(&value, object + offset, sizeof value);
    return value;
}

ALWAYS_INLINE bool step_applies(const step *s, const char *object) {
    return !s->condition || s->condition->callback(object, s->condition->user) != 0;
}

/* An unsigned length beyond INT64_MAX gives that. */
int64_t step_length(const step *s, const char *object);

#endif
