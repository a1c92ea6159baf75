/* The wrapper of examples/wrapper_loop as users write it today, in CUDA alone. */
#ifndef PLAIN_WRAPPER_H
#define PLAIN_WRAPPER_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* out[i] = in[i] + table[i]. Returns NULL, or what went wrong. */
const char *plain_add_table(int *out, const int *in, const int *table, size_t count);

#ifdef __cplusplus
}
#endif

#endif
