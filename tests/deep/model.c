#include "model.h"

#include "check.h"

#include <stdlib.h>
#include <sys/mman.h>

/* Values of one type, side by side in the arena. */
typedef struct array {
    size_t offset;
    size_t count;
} array;

typedef struct generator {
    model *model;
    uint64_t seed;
    array *arrays[ALL_TYPES];
    size_t counts[ALL_TYPES];
} generator;

static size_t below(generator *g, size_t end) {
    return next_random(&g->seed) % end;
}

static bool one_in(generator *g, size_t n) {
    return below(g, n) == 0;
}

static size_t aligned(size_t offset, size_t alignment) {
    return (offset + alignment - 1) / alignment * alignment;
}

/* ---- Types ---- */

static size_t append(model_type *type, size_t size, size_t alignment) {
    const size_t offset = aligned(type->size, alignment);
    type->size = offset + size;
    type->alignment = alignment > type->alignment ? alignment : type->alignment;
    return offset;
}

static int random_target(generator *g, model_kind kind) {
    if (kind == MODEL_ARRAY_AND_CURSOR) {
        return (int)below(g, PLAIN_TYPES);
    }
    const int target =
        (int)(one_in(g, 3) ? below(g, FIRST_POINTER) : FIRST_STRUCT + below(g, STRUCT_TYPES));
    const bool is_array = kind == MODEL_ARRAY || kind == MODEL_COMPUTED_ARRAY;
    return is_array && (target == STRING_TYPE || one_in(g, 4)) ? FIRST_POINTER + target : target;
}

static void add_field(generator *g, int owner) {
    model_type *types = g->model->types.of;
    model_type *type = &types[owner];
    model_field f = {.kind = (model_kind)below(g, MODEL_KINDS), .count = 1};
    if (type->field_count == 0 || (f.kind == MODEL_NESTED && owner == FIRST_STRUCT)) {
        f.kind = MODEL_POINTERS;
    }
    /* The first field leads to every struct in turn, so that graphs do not die out. */
    f.target = type->field_count == 0 ? FIRST_STRUCT + ((owner + 1) % STRUCT_TYPES)
                                      : random_target(g, f.kind);
    if (f.kind == MODEL_NESTED) {
        f.target = FIRST_STRUCT + (int)below(g, (size_t)(owner - FIRST_STRUCT));
        f.count = types[f.target].size < 100 ? 1 + below(g, 3) : 1;
        f.offset = append(type, f.count * types[f.target].size, types[f.target].alignment);
    } else {
        f.count = f.kind == MODEL_POINTERS ? 1 + below(g, one_in(g, 8) ? MOST_REPEATS : 3) : 1;
        f.offset = append(type, f.kind == MODEL_ARRAY_AND_CURSOR ? 16 : 8 * f.count, 8);
    }
    if (f.kind != MODEL_POINTERS && f.kind != MODEL_NESTED && f.kind != MODEL_CLEARED) {
        f.sibling_size = (size_t)1 << below(g, 4);
        f.sibling_offset = append(type, f.sibling_size, f.sibling_size);
    }
    type->fields[type->field_count++] = f;
}

static void make_types(generator *g) {
    model_type *types = g->model->types.of;
    const size_t plain[FIRST_STRUCT][2] = {{1, 1}, {6, 2}, {8, 8}, {32, 32}, {1, 1}};
    for (int t = 0; t < FIRST_STRUCT; t++) {
        types[t] = (model_type){.size = plain[t][0], .alignment = plain[t][1]};
    }
    for (int t = FIRST_STRUCT; t < FIRST_POINTER; t++) {
        append(&types[t], 8, one_in(g, 8) ? (size_t)16 << below(g, 5) : 8);
        for (size_t fields = 1 + below(g, MOST_FIELDS); fields > 0; fields--) {
            add_field(g, t);
        }
        types[t].size = aligned(types[t].size, types[t].alignment);
    }
    for (int t = 0; t < FIRST_POINTER; t++) {
        types[FIRST_POINTER + t] =
            (model_type){8, 8, 1, {{.kind = MODEL_POINTERS, .target = t, .count = 1}}};
    }
}

/* ---- Descriptions ---- */

static uint64_t sibling_of(const void *object, const model_field *f) {
    return model_read((const char *)object + f->sibling_offset, f->sibling_size);
}

static int64_t half_of_sibling(const void *object, void *field) {
    return (int64_t)(sibling_of(object, field) / 2);
}

static int64_t sibling_is_odd(const void *object, void *field) {
    return (int64_t)(sibling_of(object, field) % 2);
}

/* As for values of the target, or with `is_pointed_to`, for pointers to them. */
static cairn_field describe_target(const model *m, int target, bool is_pointed_to) {
    is_pointed_to |= target >= FIRST_POINTER;
    target %= FIRST_POINTER;
    const cairn_element pointer =
        target == STRING_TYPE ? CAIRN_ELEMENT_STRING : CAIRN_ELEMENT_POINTER;
    return (cairn_field){.element = is_pointed_to ? pointer : CAIRN_ELEMENT_VALUE,
                         .type = target >= FIRST_STRUCT ? &m->described[target] : CAIRN_PLAIN,
                         .value_size = m->types.of[target].size,
                         .value_alignment = m->types.of[target].alignment};
}

static cairn_field *describe_field(const model *m, model_field *f, cairn_field *out) {
    if (f->kind == MODEL_UNION) {
        *out++ = (cairn_field){
            .element = CAIRN_ELEMENT_CONDITION, .callback = sibling_is_odd, .user = f};
    }
    *out = f->kind == MODEL_CLEARED
               ? (cairn_field){.element = CAIRN_ELEMENT_CLEARED}
               : describe_target(m, f->target, f->kind == MODEL_POINTERS || f->kind == MODEL_UNION);
    out->offset = f->offset;
    out->length = f->count;
    out->size = f->count * (f->kind == MODEL_NESTED ? out->value_size : 8);
    if (f->kind == MODEL_COMPUTED_ARRAY) {
        out->storage = CAIRN_STORAGE_POINTED;
        out->callback = half_of_sibling;
        out->user = f;
    } else if (f->kind == MODEL_ARRAY || f->kind == MODEL_ARRAY_AND_CURSOR) {
        out->storage = CAIRN_STORAGE_POINTED;
        out->sibling_offset = f->sibling_offset;
        out->sibling_size = f->sibling_size;
        out->sibling_is_signed = f->offset % 16 == 0;
    }
    if (f->kind == MODEL_ARRAY_AND_CURSOR) {
        *++out = (cairn_field){.offset = f->offset + 8,
                               .size = 8,
                               .element = CAIRN_ELEMENT_CURSOR,
                               .length = 1,
                               .sibling_offset = f->offset,
                               .sibling_size = 8};
    }
    return out + 1;
}

static void describe_types(model *m) {
    for (int t = FIRST_STRUCT; t < FIRST_POINTER; t++) {
        model_type *type = &m->types.of[t];
        cairn_field *fields = m->fields[t - FIRST_STRUCT];
        cairn_field *end = fields;
        for (size_t i = 0; i < type->field_count; i++) {
            end = describe_field(m, &type->fields[i], end);
        }
        m->described[t] =
            (cairn_type){"random", type->size, type->alignment, fields, (size_t)(end - fields)};
    }
}

/* ---- Graphs ---- */

static void add_array(generator *g, int type, array a) {
    const size_t count = g->counts[type]++;
    if ((count & (count + 1)) == 0) {
        array *more = realloc(g->arrays[type], 2 * (count + 1) * sizeof a);
        CHECK(more);
        g->arrays[type] = more;
    }
    g->arrays[type][count] = a;
}

/* They touch, or lie a little or far apart. Some cover whole pages, and a few whole tiles. */
static void place_array(generator *g, int t) {
    model *m = g->model;
    const model_type *type = &m->types.of[t];
    const bool is_roomy = m->used < ARENA_BYTES / 4;
    size_t count = one_in(g, 3) || t == STRING_TYPE ? 1 + below(g, 12) : 1;
    if (is_roomy && one_in(g, 30)) {
        const size_t most_bytes = t < PLAIN_TYPES && one_in(g, 3) ? 900000 : 20000;
        count += below(g, most_bytes) / type->size;
    }
    const size_t gap = is_roomy && one_in(g, 40) ? below(g, 300000) : below(g, 2) * below(g, 40);
    const array a = {aligned(m->used + gap, type->alignment), count};
    const size_t end = a.offset + (count * type->size);
    if (end >= ARENA_BYTES) {
        return;
    }
    for (size_t at = a.offset; at < end; at++) {
        m->arena[at] = (char)(1 + below(g, 255));
    }
    if (t == STRING_TYPE) {
        m->arena[end - 1] = 0;
    }
    m->used = end;
    add_array(g, t, a);
}

static void store(char *at, uint64_t value, size_t size) {
    memcpy(at, &value, size);
}

/* Any part of any array, which is empty only if `may_be_empty`. */
static array random_part(generator *g, int type, size_t longest, bool may_be_empty) {
    array a = g->arrays[type][below(g, g->counts[type])];
    if (one_in(g, 2)) {
        const size_t first = below(g, a.count + may_be_empty);
        a.offset += first * g->model->types.of[type].size;
        a.count = below(g, a.count - first + 1);
    }
    a.count = a.count < longest ? a.count : longest;
    return a;
}

static void link_pointers(generator *g, const model_field *f, char *value) {
    for (size_t i = 0; i < f->count; i++) {
        const bool is_null = f->count > 3 ? !one_in(g, 8) : one_in(g, 6);
        store(value + f->offset + (i * 8),
              is_null ? 0 : g->model->base + random_part(g, f->target, 1, false).offset, 8);
    }
}

static void link_array(generator *g, const model_field *f, char *value) {
    const size_t scale = f->kind == MODEL_COMPUTED_ARRAY ? 2 : 1;
    const size_t longest = (((size_t)1 << ((8 * f->sibling_size) - 1)) - 1) / scale;
    const array a = random_part(g, f->target, longest, true);
    const uintptr_t start = one_in(g, 6) ? 0 : g->model->base + a.offset;
    store(value + f->offset, start, 8);
    store(value + f->sibling_offset, a.count * scale, f->sibling_size);
    if (f->kind == MODEL_ARRAY_AND_CURSOR) {
        const size_t index = one_in(g, 2) ? a.count : below(g, a.count + 1);
        store(value + f->offset + 8,
              start ? start + (index * g->model->types.of[f->target].size) : 0, 8);
    }
}

static void link_field(generator *g, const model_field *f, char *value) {
    if (f->kind == MODEL_POINTERS || (f->kind == MODEL_UNION && sibling_of(value, f) % 2 == 1)) {
        link_pointers(g, f, value);
    } else if (f->kind != MODEL_UNION && f->kind != MODEL_NESTED && f->kind != MODEL_CLEARED) {
        link_array(g, f, value);
    }
}

static void for_each_field(generator *g, int t,
                           void (*visit)(generator *g, const model_field *f, char *value)) {
    const model_type *type = &g->model->types.of[t];
    for (size_t n = 0; n < g->counts[t]; n++) {
        const array a = g->arrays[t][n];
        for (size_t i = 0; i < a.count * type->field_count; i++) {
            visit(g, &type->fields[i % type->field_count],
                  g->model->arena + a.offset + (i / type->field_count * type->size));
        }
    }
}

/* Nested structs get their pointers, and are pointed to, like any other. */
static void list_nested(generator *g, const model_field *f, char *value) {
    if (f->kind == MODEL_NESTED) {
        add_array(g, f->target, (array){(size_t)(value - g->model->arena) + f->offset, f->count});
    }
}

model *model_create(uint64_t seed, size_t arrays, uintptr_t base) {
    model *m = calloc(1, sizeof *m);
    CHECK(m);
    m->arena = mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(m->arena != MAP_FAILED);
    m->base = base ? base : (uintptr_t)m->arena;
    generator g = {.model = m, .seed = seed};
    make_types(&g);
    describe_types(m);
    for (size_t i = 0; i < arrays * ALL_TYPES; i++) {
        place_array(&g, (int)(i < ALL_TYPES ? i : below(&g, ALL_TYPES)));
    }
    /* The first words of structs are also reached as bytes. */
    for (size_t i = 0; i < g.counts[FIRST_STRUCT]; i += 4) {
        add_array(&g, 0, (array){g.arrays[FIRST_STRUCT][i].offset, 8});
    }
    for (int t = FIRST_POINTER - 1; t >= FIRST_STRUCT; t--) {
        for_each_field(&g, t, list_nested);
    }
    for (int t = FIRST_STRUCT; t < ALL_TYPES; t++) {
        for_each_field(&g, t, link_field);
    }
    for (const array *a = g.arrays[ROOT_TYPE]; a < g.arrays[ROOT_TYPE] + g.counts[ROOT_TYPE]; a++) {
        if (a->count > m->root_count) {
            m->root = a->offset;
            m->root_count = a->count;
        }
    }
    for (int t = 0; t < ALL_TYPES; t++) {
        free(g.arrays[t]);
    }
    return m;
}

void model_destroy(model *m) {
    munmap(m->arena, ARENA_BYTES);
    free(m);
}
