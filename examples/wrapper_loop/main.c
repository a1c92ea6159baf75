/* "My C program calls a CUDA wrapper in a loop. Each call allocates three buffers, uploads a
 * constant table, runs a kernel and frees everything. It is slow."
 *
 * With cairn the program keeps that shape: see filter.cu. */
#include "filter.h"

#include <cairn.h>

#include <stdio.h>
#include <stdlib.h>

enum { CALLS = 2000, MOST_SAMPLES = 20000, TAP_COUNT = 5 };

/* Taps and samples are small whole numbers, so the GPU's sums must equal ours exactly. */
static const float taps[TAP_COUNT] = {1, 4, 6, 4, 1};

static bool is_filtered(const float *out, const float *in, size_t count) {
    for (size_t i = 0; i < count; i++) {
        float sum = 0;
        for (size_t k = 0; k < TAP_COUNT && k <= i; k++) {
            sum += taps[k] * in[i - k];
        }
        if (out[i] != sum) {
            return false;
        }
    }
    return true;
}

static int fail(const char *why) {
    fprintf(stderr, "wrapper_loop: %s\n", why);
    return EXIT_FAILURE;
}

int main(void) {
    static float in[MOST_SAMPLES];
    static float out[MOST_SAMPLES];
    for (size_t call = 0; call < CALLS; call++) {
        const size_t count = MOST_SAMPLES - call * 7;
        for (size_t i = 0; i < count; i++) {
            in[i] = (float)((i * 31 + call) % 256);
        }
        const char *error = filter(out, in, count, taps, TAP_COUNT);
        if (error || !is_filtered(out, in, count)) {
            return fail(error ? error : "the GPU's result is wrong");
        }
    }

    cairn_pool pool = NULL;
    cairn_pool_stats stats;
    if (cairn_default_pool(&pool, CAIRN_CURRENT_DEVICE) != CAIRN_OK ||
        cairn_pool_get_stats(pool, &stats) != CAIRN_OK) {
        return fail(cairn_last_error());
    }
    if (stats.allocations != (uint64_t)3 * CALLS || stats.live_bytes != 0) {
        return fail("each call should allocate three buffers and free them");
    }
    printf("%d calls gave the right result. Their %d buffers shared %zu MiB from the driver.\n",
           CALLS, 3 * CALLS, stats.peak_held_bytes >> 20);
    return EXIT_SUCCESS;
}
