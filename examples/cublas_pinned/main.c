/* "I call cuBLAS from plain C, without nvcc, and want pinned memory."
 *
 * cairn needs no nvcc, and no CUDA runtime to link with:
 *
 *     cc main.c -I$CUDA_HOME/include -L$CUDA_HOME/lib64 -lcairn -lcublas */
#include <cairn.h>
#include <cublas_v2.h>

#include <stdio.h>
#include <stdlib.h>

enum { N = 256 };
static const size_t matrix_bytes = sizeof(float[N][N]);

static void expect(bool holds, const char *otherwise) {
    if (!holds) {
        fprintf(stderr, "cublas_pinned: %s\n", otherwise);
        exit(EXIT_FAILURE);
    }
}

static void ok(cairn_status status) {
    if (status != CAIRN_OK) {
        expect(false, cairn_last_error());
    }
}

static void blas_ok(cublasStatus_t status) {
    expect(status == CUBLAS_STATUS_SUCCESS, cublasGetStatusString(status));
}

static float *pinned_matrix(void) {
    void *matrix = NULL;
    ok(cairn_alloc_pinned(&matrix, matrix_bytes));
    return matrix;
}

static float *device_matrix(void) {
    void *matrix = NULL;
    ok(cairn_alloc(&matrix, matrix_bytes, 0));
    return matrix;
}

/* c = a * b. Everything is ordered on the default stream, which a new cuBLAS handle uses too. The
 * uploads return at once, since their memory is pinned; only the download waits. */
static void multiply(cublasHandle_t blas, float *c, const float *a, const float *b) {
    float *device_a = device_matrix();
    float *device_b = device_matrix();
    float *device_c = device_matrix();
    const float one = 1;
    const float zero = 0;

    ok(cairn_copy_async(device_a, a, matrix_bytes, 0));
    ok(cairn_copy_async(device_b, b, matrix_bytes, 0));
    blas_ok(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &one, device_a, N, device_b, N,
                        &zero, device_c, N));
    ok(cairn_copy(c, device_c, matrix_bytes, 0));

    ok(cairn_free(device_a, 0));
    ok(cairn_free(device_b, 0));
    ok(cairn_free(device_c, 0));
}

/* cuBLAS stores a matrix column by column. */
static bool is_product(const float *c, const float *a, const float *b) {
    for (int column = 0; column < N; column++) {
        for (int row = 0; row < N; row++) {
            float sum = 0;
            for (int k = 0; k < N; k++) {
                sum += a[k * N + row] * b[column * N + k];
            }
            if (c[column * N + row] != sum) {
                return false;
            }
        }
    }
    return true;
}

int main(void) {
    float *a = pinned_matrix();
    float *b = pinned_matrix();
    float *c = pinned_matrix();
    /* Small whole numbers, so that the GPU's sums must equal ours exactly. */
    for (int i = 0; i < N * N; i++) {
        a[i] = (float)(i % 13);
        b[i] = (float)(i % 7);
    }

    cublasHandle_t blas = NULL;
    blas_ok(cublasCreate(&blas));
    multiply(blas, c, a, b);
    blas_ok(cublasDestroy(blas));
    expect(is_product(c, a, b), "the product is wrong");

    ok(cairn_free(a, 0));
    ok(cairn_free(b, 0));
    ok(cairn_free(c, 0));
    printf("cuBLAS multiplied two pinned %d x %d matrices, and the product is right.\n", N, N);
    return EXIT_SUCCESS;
}
