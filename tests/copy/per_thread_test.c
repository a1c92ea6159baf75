/* Where CUDA takes stream 0 for the per-thread stream, so does every call of ours. */
#define CUDA_API_PER_THREAD_DEFAULT_STREAM

#include "buffers.h"

#include <string.h>

enum { ROW = 64, ROWS = 2, BYTES = ROW * ROWS, OLD = 1, NEW = 2 };

/* Only a call on the per-thread stream lands in its capture; the legacy stream is forbidden. */
static void async_calls_join_the_threads_capture(void) {
    start_gpu();
    const buffer device = new_buffer(DEVICE, BYTES);
    const buffer host = new_buffer(PINNED, (size_t)3 * BYTES);
    unsigned char *second = host.bytes + BYTES;
    memset(host.bytes, OLD, host.size);
    begin_capture(CAIRN_PER_THREAD_STREAM);
    CHECK_OK(cairn_fill_async(device.bytes, NEW, ROW, NULL));
    CHECK_OK(cairn_fill_2d_async(device.bytes + ROW, ROW / 2, NEW, ROW / 2, 2, NULL));
    CHECK_OK(cairn_copy_async(host.bytes, device.bytes, BYTES, NULL));
    CHECK_OK(cairn_copy_2d_async(second, ROW, device.bytes, ROW, ROW, ROWS, NULL));
    CHECK_OK(
        cairn_copy_3d_async(second + BYTES, ROW, ROW, device.bytes, ROW, ROW, ROW, 1, ROWS, NULL));
    const replay captured = end_capture(CAIRN_PER_THREAD_STREAM);
    CHECK(holds_byte(host.bytes, host.size, OLD));
    launch(captured, CAIRN_PER_THREAD_STREAM);
    finish(CAIRN_PER_THREAD_STREAM);
    CHECK(holds_byte(host.bytes, host.size, NEW));
    destroy_replay(captured);
    end_buffer(&host);
    end_buffer(&device);
}

/* The legacy stream would wait for a blocking stream; the per-thread one does not. */
static void blocking_calls_pass_a_blocking_stream(void) {
    start_gpu();
    const buffer device = new_buffer(DEVICE, BYTES);
    const buffer managed = new_buffer(MANAGED, BYTES);
    unsigned char host[BYTES] = {0};
    void *const rows[ROWS] = {host, host + ROW};
    const cairn_stream blocking = new_blocking_stream();
    gate held;
    close_gate(&held, blocking, PATIENT_MS);
    CHECK_OK(cairn_prefetch(managed.bytes, BYTES, 0, NULL));
    CHECK_OK(cairn_fill(device.bytes, NEW, ROW, NULL));
    CHECK_OK(cairn_fill_2d(device.bytes + ROW, ROW / 2, NEW, ROW / 2, 2, NULL));
    CHECK_OK(cairn_copy(host, device.bytes, BYTES, NULL));
    CHECK_OK(cairn_copy_2d(device.bytes, ROW, host, ROW, ROW, ROWS, NULL));
    CHECK_OK(cairn_copy_3d(host, ROW, ROW, device.bytes, ROW, ROW, ROW, 1, ROWS, NULL));
    CHECK_OK(cairn_copy_from_rows(device.bytes, ROW, (const void *const *)rows, ROW, ROWS, NULL));
    CHECK_OK(cairn_copy_to_rows(rows, device.bytes, ROW, ROW, ROWS, NULL));
    CHECK(open_gate(&held));
    CHECK(holds_byte(host, BYTES, NEW));
    end_stream(blocking);
    end_buffer(&managed);
    end_buffer(&device);
}

RUN_TESTS_SHARING_A_GPU(TEST(async_calls_join_the_threads_capture),
                        TEST(blocking_calls_pass_a_blocking_stream))
