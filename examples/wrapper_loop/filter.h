/* A GPU routine behind a plain C function. Its callers know nothing of CUDA. */
#ifndef FILTER_H
#define FILTER_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* out[i] is the sum of taps[k] * in[i - k], over those k that stay within both arrays.
 * Returns NULL, or what went wrong. */
const char *filter(float *out, const float *in, size_t count, const float *taps, size_t tap_count);

#ifdef __cplusplus
}
#endif

#endif
