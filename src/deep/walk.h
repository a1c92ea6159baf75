/* Follows every pointer from a root, and marks what it reaches in the survey's chart. */
#ifndef CAIRN_DEEP_WALK_H
#define CAIRN_DEEP_WALK_H

#include "deep/survey.h"

/* After it, the host can read all that is marked, except in tiles that are plain throughout. */
cairn_status walk_from(survey *s, uintptr_t root, size_t count);

#endif
