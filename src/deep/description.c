#include "deep/description.h"

#include "base/error.h"
#include "base/invariant.h"
#include "deep/chart.h"

static bool is_alignment(size_t alignment, size_t size) {
    return alignment > 0 && (alignment & (alignment - 1)) == 0 && alignment <= PAGE &&
           size % alignment == 0;
}

static bool lies_in(const cairn_type *type, size_t offset, size_t size) {
    return offset <= type->size && size <= type->size - offset;
}

/* Each of these gives NULL, or what is wrong. */

static const char *check_header(const cairn_type *type, size_t most_bytes) {
    REQUIRE(type->size > 0, "its size is 0");
    REQUIRE(type->size <= most_bytes, "it is larger than any device's memory");
    REQUIRE(is_alignment(type->alignment, type->size),
            "its alignment must be a power of two, at most 4096, that divides its size");
    REQUIRE(type->fields || type->field_count == 0, "it has a field count and no fields");
    return NULL;
}

static const char *check_values(const cairn_field *f) {
    if (f->element != CAIRN_ELEMENT_VALUE && f->element != CAIRN_ELEMENT_POINTER) {
        REQUIRE(!f->type, "only values and pointers to them have a type");
        REQUIRE(f->element != CAIRN_ELEMENT_STRING || f->value_size <= 1,
                "a string must be of single bytes");
    } else if (f->type) {
        REQUIRE(f->type->size > 0, "the type that it names has size 0; is it only declared?");
        REQUIRE(f->value_size == 0 || f->value_size == f->type->size,
                "its values have another size than the type that it names");
    } else {
        REQUIRE(f->value_size > 0, "it has neither a type nor a size for its values");
        REQUIRE(is_alignment(f->value_alignment, f->value_size),
                "its values' alignment must be a power of two, at most 4096, that divides their "
                "size");
    }
    return NULL;
}

static bool is_followed_pointer(const cairn_field *f) {
    return f->storage == CAIRN_STORAGE_POINTED ||
           (f->storage == CAIRN_STORAGE_INLINE &&
            (f->element == CAIRN_ELEMENT_POINTER || f->element == CAIRN_ELEMENT_STRING));
}

static const char *check_cursor(const cairn_type *type, const cairn_field *f) {
    REQUIRE(f->storage == CAIRN_STORAGE_INLINE && f->length == 1 && !f->callback,
            "a cursor is a single pointer in the struct itself");
    for (size_t i = 0; i < type->field_count; i++) {
        if (type->fields[i].offset == f->sibling_offset && is_followed_pointer(&type->fields[i])) {
            return NULL;
        }
    }
    return "the start of a cursor must be listed too, as an array, a pointer or a string";
}

static const char *check_length(const cairn_type *type, const cairn_field *f) {
    if (!f->callback && f->sibling_size > 0) {
        REQUIRE(f->sibling_size <= WORD && is_alignment(f->sibling_size, 0),
                "its length must be an integer of 1, 2, 4 or 8 bytes");
        REQUIRE(lies_in(type, f->sibling_offset, f->sibling_size),
                "its length lies outside the struct");
    }
    return f->element == CAIRN_ELEMENT_CURSOR ? check_cursor(type, f) : NULL;
}

static const char *check_storage(const cairn_type *type, const cairn_field *f) {
    REQUIRE(lies_in(type, f->offset, f->size), "it lies outside the struct");
    if (f->storage == CAIRN_STORAGE_POINTED) {
        REQUIRE(f->size == WORD, "it is not a pointer");
    } else if (f->storage == CAIRN_STORAGE_INLINE) {
        const size_t room = f->size / field_element_size(f);
        REQUIRE(f->size % field_element_size(f) == 0 &&
                    (!field_has_fixed_length(f) || f->length == room),
                "its size is not that of its elements: is it an array where a pointer is "
                "described, or the other way round?");
        REQUIRE(f->element != CAIRN_ELEMENT_VALUE || f->type != type, "the type holds itself");
    }
    if (f->storage == CAIRN_STORAGE_POINTED || f->element != CAIRN_ELEMENT_VALUE) {
        REQUIRE(f->offset % WORD == 0 && type->size % WORD == 0,
                "a pointer must be aligned to 8 bytes, which a packed struct may prevent");
    }
    return NULL;
}

static const char *check_field(const cairn_type *type, size_t i) {
    const cairn_field *f = &type->fields[i];
    REQUIRE((unsigned)f->storage <= CAIRN_STORAGE_TRAILING &&
                (unsigned)f->element <= CAIRN_ELEMENT_CONDITION,
            "its storage or its kind of element is unknown");
    if (f->element == CAIRN_ELEMENT_CONDITION) {
        REQUIRE(f->callback, "a condition needs a callback");
        REQUIRE(i + 1 < type->field_count && f[1].element != CAIRN_ELEMENT_CONDITION,
                "a condition must be followed by its field");
        return NULL;
    }
    PASS_ON(check_values(f));
    PASS_ON(check_storage(type, f));
    return check_length(type, f);
}

static bool is_always_there(const cairn_type *type, size_t i) {
    return type->fields[i].element != CAIRN_ELEMENT_CONDITION && type->fields[i].size > 0 &&
           (i == 0 || type->fields[i - 1].element != CAIRN_ELEMENT_CONDITION);
}

static const cairn_field *earlier_in_its_place(const cairn_type *type, size_t i) {
    const cairn_field *f = &type->fields[i];
    for (size_t k = 0; k < i; k++) {
        const cairn_field *other = &type->fields[k];
        if (is_always_there(type, k) && other->offset < f->offset + f->size &&
            f->offset < other->offset + other->size) {
            return other;
        }
    }
    return NULL;
}

cairn_status description_check(const char *function, const cairn_type *type, size_t most_bytes) {
    const char *name = description_name(type->name);
    const char *wrong = check_header(type, most_bytes);
    if (wrong) {
        return FAIL(CAIRN_BAD_ARGUMENT, "%s: the description of `%.64s` is inconsistent: %s",
                    function, name, wrong);
    }
    size_t furthest = 0;
    for (size_t i = 0; i < type->field_count; i++) {
        const cairn_field *f = &type->fields[i];
        wrong = check_field(type, i);
        if (wrong) {
            return FAIL(CAIRN_BAD_ARGUMENT,
                        "%s: the description of field `%.64s` of `%.64s` is inconsistent: %s",
                        function, description_name(f->name), name, wrong);
        }
        if (!is_always_there(type, i)) {
            continue;
        }
        const cairn_field *other = f->offset < furthest ? earlier_in_its_place(type, i) : NULL;
        if (other) {
            return FAIL(CAIRN_BAD_ARGUMENT,
                        "%s: field `%.64s` of `%.64s` overlaps field `%.64s`. List a field once, "
                        "and each member of a union with CAIRN_WHEN",
                        function, description_name(f->name), name, description_name(other->name));
        }
        furthest = size_max(furthest, f->offset + f->size);
    }
    return CAIRN_OK;
}
