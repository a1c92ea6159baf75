/* "I want pinned transfers from OpenACC."
 *
 * Take the array from cairn_alloc_pinned, or register the one you have. The directives stay as
 * they are. Run it with ACC_DEVICE_TYPE=nvidia, or OpenACC may quietly stay on the host. */
#include <cairn.h>
#include <openacc.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { COUNT = 16 << 20, ROUNDS = 3 };

static void expect(bool holds, const char *otherwise) {
    if (!holds) {
        fprintf(stderr, "openacc_pinned: %s\n", otherwise);
        exit(EXIT_FAILURE);
    }
}

static void ok(cairn_status status) {
    if (status != CAIRN_OK) {
        expect(false, cairn_last_error());
    }
}

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Ordinary OpenACC, which knows nothing of cairn. */
static void count_up(const char *memory, int *x) {
    for (int i = 0; i < COUNT; i++) {
        x[i] = i;
    }
    double up = 0;
    double down = 0;
#pragma acc data create(x[0 : COUNT])
    for (int round = 0; round < ROUNDS; round++) {
        up -= milliseconds();
#pragma acc update device(x[0 : COUNT])
        up += milliseconds();
#pragma acc parallel loop present(x[0 : COUNT])
        for (int i = 0; i < COUNT; i++) {
            x[i]++;
        }
        down -= milliseconds();
#pragma acc update self(x[0 : COUNT])
        down += milliseconds();
    }
    for (int i = 0; i < COUNT; i++) {
        expect(x[i] == i + ROUNDS, "an element came back wrong");
    }
    printf("%-20s %6.2f ms to the device, %6.2f ms back\n", memory, up / ROUNDS, down / ROUNDS);
}

int main(void) {
    const size_t size = COUNT * sizeof(int);
    acc_init(acc_get_device_type()); /* first, so that cairn shares OpenACC's context */
    puts(acc_get_device_type() == acc_device_nvidia
             ? "Updates of 64 MiB, on the GPU:"
             : "OpenACC is on the host, where updates move nothing:");

    int *plain = malloc(size);
    expect(plain != NULL, "out of host memory");
    count_up("malloc", plain);

    ok(cairn_register(plain, size));
    count_up("cairn_register", plain);
    ok(cairn_unregister(plain, size));
    free(plain);

    void *pinned = NULL;
    ok(cairn_alloc_pinned(&pinned, size));
    count_up("cairn_alloc_pinned", pinned);
    ok(cairn_free(pinned, CAIRN_ANY_STREAM));
    return EXIT_SUCCESS;
}
