/* Walks a model's graph and a copy of it side by side, and fails the test unless they agree. */
#ifndef CAIRN_TESTS_DEEP_MATCH_H
#define CAIRN_TESTS_DEEP_MATCH_H

#include "model.h"

/* What is known of each byte of the arena. */
enum { IS_REACHED = 1, IS_SLOT = 2, IS_JOINED = 4, IS_EMPTY_ARRAY = 8, IS_FIRST_WORD = 16 };

typedef struct match {
    const model *model;
    uint8_t *flags;
    uintptr_t *places; /* in the copy */
    size_t reached;    /* bytes */

    /* Of a copy on a device: its block, and a host copy of that. */
    cairn_pointer_info block;
    char *image;
} match;

/* `copy` is a root, on the host or on a device. */
match match_copy(const model *m, const void *copy);
void match_end(match *found);

/* Where the host reads an address of the copy. */
char *match_view(const match *found, uintptr_t address);

#endif
