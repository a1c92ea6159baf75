/* The text behind cairn_last_error. */
#ifndef CAIRN_BASE_ERROR_H
#define CAIRN_BASE_ERROR_H

#include "cairn.h"

__attribute__((cold, format(printf, 1, 2))) void error_set(const char *format, ...);

/* Sets this thread's message and gives `status`. */
#define FAIL(status, ...) (error_set(__VA_ARGS__), (cairn_status)(status))

#define FAIL_HOST_MEMORY()                                                                         \
    FAIL(CAIRN_OUT_OF_HOST_MEMORY, "no host memory is left for cairn's own records")

#define FAIL_NULL(argument) FAIL(CAIRN_BAD_ARGUMENT, "%s: `%s` is NULL", __func__, #argument)

/* Returns from the caller unless `call` gives CAIRN_OK. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const cairn_status try_status = (call);                                                    \
        if (try_status != CAIRN_OK) {                                                              \
            return try_status;                                                                     \
        }                                                                                          \
    } while (0)

#endif
