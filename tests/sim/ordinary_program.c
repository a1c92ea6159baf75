/* A program that knows only NVIDIA's header, linked with the simulator in place of the driver. It
 * is built for both meanings of stream 0. */
#include "check.h"

#include <cuda.h>
#include <string.h>

#define OK(call) CHECK_EQ(call, CUDA_SUCCESS)

enum { COUNT = 1000 };

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define MEANING_OF_ZERO CU_STREAM_PER_THREAD
#else
#define MEANING_OF_ZERO CU_STREAM_LEGACY
#endif

static CUcontext create_context(void) {
    CUdevice device = 0;
    CUcontext context = NULL;
    OK(cuInit(0));
    OK(cuDeviceGet(&device, 0));
#if CUDA_VERSION >= 13000
    OK(cuCtxCreate(&context, NULL, 0, device));
#else
    OK(cuCtxCreate(&context, 0, device));
#endif
    return context;
}

static void double_all(void *values) {
    for (size_t i = 0; i < COUNT; i++) {
        ((unsigned *)values)[i] *= 2;
    }
}

static void upload_compute_download(void) {
    CUcontext context = create_context();
    CUdeviceptr values = 0;
    CUstream stream = NULL;
    CUevent start = NULL;
    CUevent end = NULL;
    unsigned *result = NULL;
    unsigned input[COUNT];
    for (unsigned i = 0; i < COUNT; i++) {
        input[i] = i;
    }
    OK(cuMemAlloc(&values, sizeof input));
    OK(cuMemAllocHost((void **)&result, sizeof input));
    OK(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, -1));
    OK(cuEventCreate(&start, CU_EVENT_DEFAULT));
    OK(cuEventCreate(&end, CU_EVENT_DEFAULT));

    OK(cuMemcpyHtoD(values, input, sizeof input));
    OK(cuStreamSynchronize(NULL));
    OK(cuEventRecord(start, stream));
    OK(cuMemsetD32Async(values, 21, 1, stream));
    OK(cuLaunchHostFunc(stream, double_all, (void *)values));
    OK(cuMemcpyDtoHAsync(result, values, sizeof input, stream));
    OK(cuEventRecord(end, stream));
    OK(cuCtxSynchronize());

    float milliseconds = -1;
    OK(cuEventElapsedTime(&milliseconds, start, end));
    CHECK(milliseconds >= 0);
    CHECK_EQ(result[0], 42);
    CHECK_EQ(result[COUNT - 1], 2 * (COUNT - 1));
    OK(cuMemFreeHost(result));
    OK(cuMemFree(values));
    OK(cuCtxDestroy(context));
}

static void stream_zero_follows_the_build(void) {
    create_context();
    unsigned long long zero = 0;
    unsigned long long meant = 1;
    OK(cuStreamGetId(NULL, &zero));
    OK(cuStreamGetId(MEANING_OF_ZERO, &meant));
    CHECK_EQ(zero, meant);

    void *function = NULL;
    OK(cuGetProcAddress("cuMemcpyHtoD", &function, CUDA_VERSION, 0, NULL));
    CHECK(function == (void *)cuMemcpyHtoD);
}

static void rows_into_managed_memory(void) {
    create_context();
    CUdeviceptr managed = 0;
    int place = 0;
    OK(cuMemAllocManaged(&managed, COUNT, CU_MEM_ATTACH_GLOBAL));
#if CUDA_VERSION >= 13000
    const CUmemLocation host = {.type = CU_MEM_LOCATION_TYPE_HOST};
    OK(cuMemAdvise(managed, COUNT, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, host));
    OK(cuMemPrefetchAsync(managed, COUNT, host, 0, NULL));
#else
    OK(cuMemAdvise(managed, COUNT, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, CU_DEVICE_CPU));
    OK(cuMemPrefetchAsync(managed, COUNT, CU_DEVICE_CPU, NULL));
#endif
    OK(cuMemRangeGetAttribute(&place, sizeof place, CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION,
                              managed, COUNT));
    CHECK_EQ(place, CU_DEVICE_CPU);
    OK(cuMemRangeGetAttribute(&place, sizeof place, CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION,
                              managed, COUNT));
    CHECK_EQ(place, CU_DEVICE_CPU);

    const CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                                .srcHost = "abcd",
                                .srcPitch = 2,
                                .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                .dstDevice = managed,
                                .dstPitch = 3,
                                .WidthInBytes = 2,
                                .Height = 2};
    OK(cuMemsetD2D8Async(managed + 2, 3, '-', 1, 2, NULL));
    OK(cuMemcpy2D(&copy));
    OK(cuStreamSynchronize(NULL));
    CHECK(memcmp((const void *)managed, "ab-cd-", 6) == 0);
    OK(cuMemFree(managed));
}

static void errors_have_names(void) {
    const char *text = NULL;
    int count = 0;
    OK(cuGetErrorString(cuDeviceGetCount(&count), &text));
    CHECK(strcmp(text, "CUDA_ERROR_NOT_INITIALIZED") == 0);
}

RUN_TESTS(TEST(upload_compute_download), TEST(stream_zero_follows_the_build),
          TEST(rows_into_managed_memory), TEST(errors_have_names))
