/* Whether a copy still has the shape of its original: the same pointers, lengths and members of
 * unions, and strings as long. */
#ifndef CAIRN_DEEP_COMPARE_H
#define CAIRN_DEEP_COMPARE_H

#include "deep/copies.h"
#include "deep/survey.h"

/* The survey is of the original, and FOR_A_REFRESH. */
cairn_status compare_shapes(const survey *s, const deep_copy *c, cairn_stream stream);

#endif
