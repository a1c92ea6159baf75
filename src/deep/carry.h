/* Moves the bytes between a structure that has been laid out and the block of its copy. */
#ifndef CAIRN_DEEP_CARRY_H
#define CAIRN_DEEP_CARRY_H

#include "copy/errand.h"
#include "deep/copies.h"
#include "deep/survey.h"

cairn_status carry_to_copy(errand *e, const survey *s, const deep_copy *c);
cairn_status carry_to_original(errand *e, survey *s, const deep_copy *c);

/* As cairn_copy, between `other` and bytes of the structure, which may span adjacent blocks. */
cairn_status carry_plain(const errand *e, uintptr_t original, char *other, size_t size,
                         bool to_original);

#endif
