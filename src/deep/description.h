/* What makes a description of a type consistent. */
#ifndef CAIRN_DEEP_DESCRIPTION_H
#define CAIRN_DEEP_DESCRIPTION_H

#include "cairn.h"

/* Checks the type and its fields, but not the fields of the types that they name. */
cairn_status description_check(const char *function, const cairn_type *type, size_t most_bytes);

static inline const char *description_name(const char *name) {
    return name ? name : "(unnamed)";
}

static inline bool field_has_fixed_length(const cairn_field *f) {
    return f->element == CAIRN_ELEMENT_CURSOR || (!f->callback && f->sibling_size == 0);
}

static inline size_t field_element_size(const cairn_field *f) {
    if (f->element != CAIRN_ELEMENT_VALUE) {
        return sizeof(void *);
    }
    return f->type ? f->type->size : f->value_size;
}

/* Whether a copy has nothing to do for the entry itself. */
static inline bool field_is_idle(const cairn_field *f) {
    return f->element == CAIRN_ELEMENT_CONDITION ||
           (f->storage == CAIRN_STORAGE_INLINE && f->element == CAIRN_ELEMENT_VALUE && !f->type &&
            field_has_fixed_length(f));
}

#endif
