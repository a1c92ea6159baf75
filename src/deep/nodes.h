/* A host copy in which each node is a block of its own, from malloc. A node is a stretch of joined
 * bytes: a value or an array, with all that overlaps it. */
#ifndef CAIRN_DEEP_NODES_H
#define CAIRN_DEEP_NODES_H

#include "copy/errand.h"
#include "deep/survey.h"

/* The survey is FOR_NODES, and laid out. */
cairn_status nodes_make(const errand *e, const survey *s, uintptr_t root, void **out);

#endif
