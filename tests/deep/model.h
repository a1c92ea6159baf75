/* Random types, and random graphs of them in one arena. The model keeps its own account of each
 * type, which C and kernels can both read, and derives the description for cairn from that. */
#ifndef CAIRN_TESTS_DEEP_MODEL_H
#define CAIRN_TESTS_DEEP_MODEL_H

#include "cairn.h"

#include <string.h>

#ifdef __CUDACC__
#define ANYWHERE static inline __host__ __device__
#else
#define ANYWHERE static inline
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define ARENA_BYTES ((size_t)16 << 20)

/* Types by number: plain ones, strings, structs, and then a pointer to each of those. A struct
 * begins with a word that is only a value. */
enum {
    PLAIN_TYPES = 4,
    STRING_TYPE = PLAIN_TYPES,
    FIRST_STRUCT = STRING_TYPE + 1,
    STRUCT_TYPES = 5,
    FIRST_POINTER = FIRST_STRUCT + STRUCT_TYPES,
    ALL_TYPES = 2 * FIRST_POINTER,
    MOST_FIELDS = 5,
    MOST_REPEATS = 40,
    MOST_LINKS = MOST_FIELDS * MOST_REPEATS
};

typedef enum model_kind {
    MODEL_POINTERS, /* `count` of them */
    MODEL_ARRAY,
    MODEL_COMPUTED_ARRAY, /* its length is half of the sibling */
    MODEL_ARRAY_AND_CURSOR,
    MODEL_UNION, /* a pointer if the sibling is odd */
    MODEL_NESTED,
    MODEL_CLEARED,
    MODEL_KINDS
} model_kind;

typedef struct model_field {
    model_kind kind;
    int target;
    size_t offset;
    size_t count;
    size_t sibling_offset;
    size_t sibling_size;
} model_field;

typedef struct model_type {
    size_t size;
    size_t alignment;
    size_t field_count;
    model_field fields[MOST_FIELDS];
} model_type;

typedef struct model_types {
    model_type of[ALL_TYPES];
} model_types;

typedef enum link_kind { LINK_POINTER, LINK_NESTED, LINK_CURSOR, LINK_CLEARED } link_kind;

/* A cursor's array is in the word before it. */
typedef struct model_link {
    link_kind kind;
    int target;
    size_t offset;
    size_t count;
} model_link;

ANYWHERE uint64_t model_read(const char *at, size_t size) {
    uint64_t value = 0;
    memcpy(&value, at, size);
    return value;
}

ANYWHERE void model_add(model_link **end, link_kind kind, int target, size_t offset, size_t count) {
    (*end)->kind = kind;
    (*end)->target = target;
    (*end)->offset = offset;
    (*end)->count = count;
    ++*end;
}

/* Lists where a value leads, and gives how many links that is. */
ANYWHERE size_t model_links(const model_type *type, const char *value, model_link *links) {
    model_link *end = links;
    for (const model_field *f = type->fields; f < type->fields + type->field_count; f++) {
        const uint64_t sibling = model_read(value + f->sibling_offset, f->sibling_size);
        if (f->kind == MODEL_POINTERS || (f->kind == MODEL_UNION && sibling % 2 == 1)) {
            for (size_t i = 0; i < f->count; i++) {
                model_add(&end, LINK_POINTER, f->target, f->offset + (i * 8), 1);
            }
        } else if (f->kind == MODEL_NESTED || f->kind == MODEL_CLEARED) {
            model_add(&end, f->kind == MODEL_NESTED ? LINK_NESTED : LINK_CLEARED, f->target,
                      f->offset, f->count);
        } else if (f->kind != MODEL_UNION) {
            model_add(&end, LINK_POINTER, f->target, f->offset,
                      f->kind == MODEL_COMPUTED_ARRAY ? sibling / 2 : sibling);
        }
        if (f->kind == MODEL_ARRAY_AND_CURSOR) {
            model_add(&end, LINK_CURSOR, 0, f->offset + 8, 0);
        }
    }
    return (size_t)(end - links);
}

typedef struct model {
    model_types types;
    cairn_type described[FIRST_POINTER];
    cairn_field fields[STRUCT_TYPES][2 * MOST_FIELDS];
    char *arena;    /* the graph's bytes */
    uintptr_t base; /* where its pointers take the arena to be */
    size_t used;
    size_t root; /* an offset */
    size_t root_count;
} model;

#define ROOT_TYPE (FIRST_STRUCT + STRUCT_TYPES - 1)

/* About `arrays` of each type. `base` is a multiple of 4096, or 0 for the arena itself. */
model *model_create(uint64_t seed, size_t arrays, uintptr_t base);
void model_destroy(model *m);

static inline void *model_root(const model *m) {
    return (void *)(m->base + m->root);
}

#ifdef __cplusplus
}
#endif

#endif
