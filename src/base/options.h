/* Options structs end in reserved words, which must be zero so that they can be given a meaning. */
#ifndef CAIRN_BASE_OPTIONS_H
#define CAIRN_BASE_OPTIONS_H

#include "base/error.h"

static inline cairn_status options_check_reserved(const char *function, const char *type,
                                                  const uint64_t *words, size_t bytes) {
    for (size_t i = 0; i < bytes / sizeof *words; i++) {
        if (words[i] != 0) {
            return FAIL(CAIRN_BAD_ARGUMENT,
                        "%s: a reserved option is not zero. Start from a zeroed %s", function,
                        type);
        }
    }
    return CAIRN_OK;
}

#define CHECK_RESERVED(function, type, options)                                                    \
    options_check_reserved(function, #type, (options)->reserved, sizeof(options)->reserved)

#endif
