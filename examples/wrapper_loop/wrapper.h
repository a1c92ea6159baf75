/* GPU routines behind plain C functions. Their callers know nothing of CUDA. */
#ifndef WRAPPER_H
#define WRAPPER_H

#include <cairn.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each of these returns NULL, or what went wrong. */

/* out[i] = in[i] + table[i]. Every call names the same constant table. */
const char *add_table(int *out, const int *in, const int *table, size_t count);

/* The same with no copies, for small arrays: `out` and `in` are pinned, and `done` is clear. */
const char *add_table_zero_copy(int *out, const int *in, const int *table, size_t count,
                                cairn_flag done);

/* After this, calls may name another table. */
const char *forget_table(void);

#ifdef __cplusplus
}
#endif

#endif
