/* The rules of docs/openacc.md, on a GPU. */
#include "check.h"

#include <cairn.h>
#include <openacc.h>

#include <stdlib.h>

enum { COUNT = 64 << 20, QUEUE = 1 };
static const size_t size = COUNT * sizeof(int);

static int *new_pinned(void) {
    void *block = NULL;
    CHECK_EQ(cairn_alloc_pinned(&block, size), CAIRN_OK);
    return block;
}

static int *new_device(void) {
    void *block = NULL;
    CHECK_EQ(cairn_alloc(&block, size, CAIRN_ANY_STREAM), CAIRN_OK);
    return block;
}

static void check_and_free(int *host) {
    CHECK_EQ(acc_get_device_type(), acc_device_nvidia);
    for (int i = 0; i < COUNT; i++) {
        CHECK_EQ(host[i], i);
    }
    CHECK_EQ(cairn_free(host, CAIRN_ANY_STREAM), CAIRN_OK);
}

static void cairn_may_start_first(void) {
    int *host = new_pinned();
#pragma acc parallel loop copyout(host[0 : COUNT])
    for (int i = 0; i < COUNT; i++) {
        host[i] = i;
    }
    check_and_free(host);
}

static void kernels_take_device_blocks_and_queues_are_streams(void) {
    acc_init(acc_device_nvidia);
    int *host = new_pinned();
    int *device = new_device();
    CHECK(!acc_get_cuda_stream(QUEUE));
#pragma acc parallel loop deviceptr(device) async(QUEUE)
    for (int i = 0; i < COUNT; i++) {
        device[i] = i;
    }
    cairn_stream stream = acc_get_cuda_stream(QUEUE);
    CHECK(stream);
    CHECK_EQ(cairn_copy_async(host, device, size, stream), CAIRN_OK);
    CHECK_EQ(cairn_free(device, stream), CAIRN_OK);
    acc_wait(QUEUE);
    check_and_free(host);
}

static void plain_blocks_can_be_mapped(void) {
    setenv("CAIRN_BACKING", "plain", 1);
    acc_init(acc_device_nvidia);
    int *host = new_pinned();
    int *device = new_device();
    acc_map_data(host, device, size);
#pragma acc parallel loop present(host[0 : COUNT])
    for (int i = 0; i < COUNT; i++) {
        host[i] = i;
    }
#pragma acc update self(host[0 : COUNT])
    acc_unmap_data(host);
    CHECK_EQ(cairn_free(device, CAIRN_ANY_STREAM), CAIRN_OK);
    check_and_free(host);
}

RUN_TESTS(TEST(cairn_may_start_first), TEST(kernels_take_device_blocks_and_queues_are_streams),
          TEST(plain_blocks_can_be_mapped))
