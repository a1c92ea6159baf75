/* Deep copy: everything that a pointer reaches, moved in one call. Part of <cairn.h>.
 *
 *     typedef struct node { struct node *left, *right; float *values; int count; } node;
 *
 *     CAIRN_TYPE(node_type, node,
 *                CAIRN_POINTER(node, left, &node_type),
 *                CAIRN_POINTER(node, right, &node_type),
 *                CAIRN_ARRAY(node, values, count, CAIRN_PLAIN));
 *
 *     cairn_deep_copy(&on_device, root, 1, &node_type, CAIRN_HOST_TO_DEVICE, stream);
 *
 * Copies and refreshes run after the work already queued on `stream`, or with CAIRN_ANY_STREAM
 * after all of the device's work, and are complete when they return. Nothing may change either
 * structure meanwhile. In a capture they give CAIRN_UNSUPPORTED and leave it valid. */
#ifndef CAIRN_DEEP_H
#define CAIRN_DEEP_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Descriptions ----
 *
 * They are plain data, read only during a call. The macros below fill them in; a program may too.
 */

/* Answers a question about `object`, the struct that holds the field. It is called any number of
 * times, on several threads at once, and perhaps on a host copy of the struct's bytes. So it reads
 * the struct alone, follows none of its pointers, and calls neither CUDA nor cairn. */
typedef int64_t (*cairn_field_callback)(const void *object, void *user);

/* What each element of a field is. */
typedef enum cairn_element {
    CAIRN_ELEMENT_VALUE = 0, /* a value of the field's type */
    CAIRN_ELEMENT_POINTER,   /* NULL, or a pointer to one such value */
    CAIRN_ELEMENT_STRING,    /* NULL, or a pointer to chars that end with a zero */
    CAIRN_ELEMENT_CLEARED,   /* a pointer that is NULL in the copy */
    CAIRN_ELEMENT_CURSOR,    /* NULL, or a pointer at or after the one in the sibling */
    CAIRN_ELEMENT_CONDITION  /* none: the next field is there only if the callback gives non-zero */
} cairn_element;

/* Where the elements lie. */
typedef enum cairn_storage {
    CAIRN_STORAGE_INLINE = 0, /* in the field */
    CAIRN_STORAGE_POINTED,    /* where the field points, unless it is NULL */
    CAIRN_STORAGE_TRAILING    /* from the field on, past the end of the struct */
} cairn_storage;

typedef struct cairn_field {
    const char *name; /* for messages */
    size_t offset;
    size_t size;
    cairn_storage storage;
    cairn_element element;

    const struct cairn_type *type; /* of the values; CAIRN_PLAIN if they hold nothing to follow */
    size_t value_size;             /* must match `type`; there, 0 says that it is not known */
    size_t value_alignment;

    /* The number of elements is the callback's answer if there is one; else the integer in the
     * sibling field, if that has a size; else `length`. */
    size_t length;
    size_t sibling_offset;
    size_t sibling_size;
    bool sibling_is_signed;
    cairn_field_callback callback;
    void *user;
} cairn_field;

/* Fields that are not listed are copied as they are. */
typedef struct cairn_type {
    const char *name; /* for messages */
    size_t size;
    size_t alignment;
    const cairn_field *fields;
    size_t field_count;
} cairn_type;

/* ---- Copies ---- */

typedef enum cairn_deep_way {
    CAIRN_HOST_TO_DEVICE = 1,
    CAIRN_DEVICE_TO_HOST,
    CAIRN_DEVICE_TO_DEVICE,
    CAIRN_DEVICE_TO_MALLOC /* to the host, with each node and array a block that `free` accepts */
} cairn_deep_way;

/* Copies `count` values of `type` at `root`, and all that they reach. *copy is the new root: NULL
 * on failure, and if `root` is NULL or `count` is 0. A copy on a device is one block of the
 * stream's default pool. A structure on a device may lie in any memory that the host can copy
 * from, which CUDA's built-in heap is not. */
CAIRN_API cairn_status cairn_deep_copy(void **copy, const void *root, size_t count,
                                       const cairn_type *type, cairn_deep_way way,
                                       cairn_stream stream);

/* Gives `dst` the values of `src`. One of the two is the root of a copy, made in any way but
 * CAIRN_DEVICE_TO_MALLOC, and the other the root that it was made from. Each keeps its pointers.
 * If they no longer have the same shape, it gives CAIRN_SHAPE_CHANGED and writes nothing. */
CAIRN_API cairn_status cairn_deep_refresh(void *dst, const void *src, const cairn_type *type,
                                          cairn_stream stream);

/* Frees all that cairn_deep_copy allocated for this root, whatever has become of its pointers. On
 * a device, `stream` is as for cairn_free. Not for CAIRN_DEVICE_TO_MALLOC. NULL is fine. */
CAIRN_API cairn_status cairn_deep_free(void *copy, cairn_stream stream);

#ifdef __cplusplus
}
#endif

/* ---- Describing a type ----
 *
 * `T` is the struct, `field` and `length` are its members, and `type` is the address of a
 * description, or CAIRN_PLAIN. */

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-sizeof-expression): these take types and members

#define CAIRN_PLAIN ((const cairn_type *)0)

/* At file scope, in a header too, once `T` and the types of its targets are complete. A description
 * may name itself, and any that is declared. */
#define CAIRN_DECLARE_TYPE(name) CAIRN_FILE_LOCAL_(name, CAIRN_AHEAD_ const cairn_type name)
#define CAIRN_TYPE(name, T, ...)                                                                   \
    CAIRN_DECLARE_TYPE(name);                                                                      \
    static const cairn_field name##_fields[] = {__VA_ARGS__};                                      \
    CAIRN_FILE_LOCAL_(name, __attribute__((unused)) const cairn_type name = {                      \
                                #T, sizeof(T), __alignof__(T), name##_fields,                      \
                                sizeof name##_fields / sizeof *name##_fields})

/* U *field;  U *field[N];  void *field, which points to a described type */
#define CAIRN_POINTER(T, field, type)                                                              \
    CAIRN_FIELD_(T, field, INLINE, POINTER, CAIRN_OF_(T, field[0], type), CAIRN_FIXED_(1))
#define CAIRN_POINTERS(T, field, type)                                                             \
    CAIRN_FIELD_(T, field, INLINE, POINTER, CAIRN_OF_(T, field[0][0], type), CAIRN_ALL_(T, field))
#define CAIRN_VOID_POINTER(T, field, type)                                                         \
    CAIRN_FIELD_(T, field, INLINE, POINTER, CAIRN_AS_(type, 0), CAIRN_FIXED_(1))

/* U *field, to as many values as a sibling, a constant or a callback says */
#define CAIRN_ARRAY(T, field, length, type)                                                        \
    CAIRN_FIELD_(T, field, POINTED, VALUE, CAIRN_OF_(T, field[0], type), CAIRN_SIBLING_(T, length))
#define CAIRN_FIXED_ARRAY(T, field, count, type)                                                   \
    CAIRN_FIELD_(T, field, POINTED, VALUE, CAIRN_OF_(T, field[0], type), CAIRN_FIXED_(count))
#define CAIRN_COMPUTED_ARRAY(T, field, callback, type)                                             \
    CAIRN_FIELD_(T, field, POINTED, VALUE, CAIRN_OF_(T, field[0], type), CAIRN_ASK_(callback))

/* void *field, to `length` bytes;  U **field, to `length` pointers */
#define CAIRN_BYTES(T, field, length)                                                              \
    CAIRN_FIELD_(T, field, POINTED, VALUE, CAIRN_AS_(CAIRN_PLAIN, 1), CAIRN_SIBLING_(T, length))
#define CAIRN_POINTER_ARRAY(T, field, length, type)                                                \
    CAIRN_FIELD_(T, field, POINTED, POINTER, CAIRN_OF_(T, field[0][0], type),                      \
                 CAIRN_SIBLING_(T, length))

/* char *field;  char *field[N];  char **field, to `length` strings */
#define CAIRN_STRING(T, field)                                                                     \
    CAIRN_FIELD_(T, field, INLINE, STRING, CAIRN_OF_(T, field[0], CAIRN_PLAIN), CAIRN_FIXED_(1))
#define CAIRN_STRINGS(T, field)                                                                    \
    CAIRN_FIELD_(T, field, INLINE, STRING, CAIRN_OF_(T, field[0][0], CAIRN_PLAIN),                 \
                 CAIRN_ALL_(T, field))
#define CAIRN_STRING_ARRAY(T, field, length)                                                       \
    CAIRN_FIELD_(T, field, POINTED, STRING, CAIRN_OF_(T, field[0][0], CAIRN_PLAIN),                \
                 CAIRN_SIBLING_(T, length))

/* U field;  U field[N];  U field[], with `length` values;  U *field[], with `length` pointers */
#define CAIRN_NESTED(T, field, type)                                                               \
    CAIRN_FIELD_(T, field, INLINE, VALUE, CAIRN_OF_(T, field, type), CAIRN_FIXED_(1))
#define CAIRN_NESTED_ARRAY(T, field, type)                                                         \
    CAIRN_FIELD_(T, field, INLINE, VALUE, CAIRN_OF_(T, field[0], type), CAIRN_ALL_(T, field))
#define CAIRN_TRAILING(T, field, length, type)                                                     \
    CAIRN_ENTRY_(T, field, 0, CAIRN_STORAGE_TRAILING, CAIRN_ELEMENT_VALUE,                         \
                 CAIRN_OF_(T, field[0], type), CAIRN_SIBLING_(T, length))
#define CAIRN_TRAILING_POINTERS(T, field, length, type)                                            \
    CAIRN_ENTRY_(T, field, 0, CAIRN_STORAGE_TRAILING, CAIRN_ELEMENT_POINTER,                       \
                 CAIRN_OF_(T, field[0][0], type), CAIRN_SIBLING_(T, length))

/* A pointer into the array that the sibling `start` points to, or just past its end. The bytes
 * between the two are copied, whether or not that array's length covers them. */
#define CAIRN_CURSOR(T, field, start)                                                              \
    CAIRN_FIELD_(T, field, INLINE, CURSOR, CAIRN_AS_(CAIRN_PLAIN, 1), 1, offsetof(T, start),       \
                 sizeof(CAIRN_MEMBER_(T, start)), false, NULL)

/* A pointer that keeps its value in the copy, and one that is NULL there. */
#define CAIRN_KEEP(T, field)                                                                       \
    CAIRN_FIELD_(T, field, INLINE, VALUE, CAIRN_OF_(T, field, CAIRN_PLAIN), CAIRN_FIXED_(1))
#define CAIRN_CLEAR(T, field)                                                                      \
    CAIRN_FIELD_(T, field, INLINE, CLEARED, CAIRN_AS_(CAIRN_PLAIN, 1), CAIRN_FIXED_(1))

/* For a member of a union: `entry`, one of the above, counts only if `callback` gives non-zero. */
#define CAIRN_WHEN(callback, entry)                                                                \
    {#callback,                                                                                    \
     0,                                                                                            \
     0,                                                                                            \
     CAIRN_STORAGE_INLINE,                                                                         \
     CAIRN_ELEMENT_CONDITION,                                                                      \
     CAIRN_AS_(CAIRN_PLAIN, 0),                                                                    \
     CAIRN_ASK_(callback),                                                                         \
     NULL},                                                                                        \
        entry

/* Names that end in an underscore are parts of the macros above. */
#ifdef __cplusplus
extern "C++" template <class Value> Value cairn_unqualified_(Value value) noexcept;
#define CAIRN_TYPE_OF_(value) decltype(cairn_unqualified_(value))
#define CAIRN_AHEAD_ extern
/* nvcc cannot have an unnamed namespace directly inside another, which may be the user's. */
#define CAIRN_FILE_LOCAL_(name, ...)                                                               \
    namespace cairn_described {                                                                    \
    namespace {                                                                                    \
    __VA_ARGS__;                                                                                   \
    }                                                                                              \
    }                                                                                              \
    using cairn_described::name
#else
#define CAIRN_TYPE_OF_(value) __typeof__(value)
#define CAIRN_AHEAD_
#define CAIRN_FILE_LOCAL_(name, ...) static __VA_ARGS__
#endif

#define CAIRN_MEMBER_(T, member) (((T *)0)->member)
#define CAIRN_ENTRY_(T, field, ...) {#field, offsetof(T, field), __VA_ARGS__, NULL}
#define CAIRN_FIELD_(T, field, storage, element, ...)                                              \
    CAIRN_ENTRY_(T, field, sizeof(CAIRN_MEMBER_(T, field)), CAIRN_STORAGE_##storage,               \
                 CAIRN_ELEMENT_##element, __VA_ARGS__)
#define CAIRN_AS_(type, size) type, size, size
#define CAIRN_OF_(T, value, type)                                                                  \
    type, sizeof(CAIRN_MEMBER_(T, value)), __alignof__(__typeof__(CAIRN_MEMBER_(T, value)))
#define CAIRN_FIXED_(count) count, 0, 0, false, NULL
#define CAIRN_ALL_(T, field)                                                                       \
    CAIRN_FIXED_(sizeof(CAIRN_MEMBER_(T, field)) / sizeof(CAIRN_MEMBER_(T, field[0])))
#define CAIRN_ASK_(callback) 0, 0, 0, false, callback

/* The shift lets only integers compile. */
#define CAIRN_SIBLING_(T, length)                                                                  \
    !sizeof(+CAIRN_MEMBER_(T, length) >> 1), offsetof(T, length),                                  \
        sizeof(CAIRN_MEMBER_(T, length)),                                                          \
        ((double)(CAIRN_TYPE_OF_(CAIRN_MEMBER_(T, length))) - 1 < 0), NULL

// NOLINTEND(bugprone-macro-parentheses, bugprone-sizeof-expression)

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define cairn_deep_copy(copy, root, count, type, way, stream)                                      \
    cairn_deep_copy(copy, root, count, type, way, cairn_unit_stream(stream))
#define cairn_deep_refresh(dst, src, type, stream)                                                 \
    cairn_deep_refresh(dst, src, type, cairn_unit_stream(stream))
#define cairn_deep_free(copy, stream) cairn_deep_free(copy, cairn_unit_stream(stream))
#endif

#endif
