/* Once-buffers. */
#include "containers.h"

#include <stdlib.h>
#include <string.h>

enum { THREADS_ON_A_DEVICE = 8 };

static char table[64] = "A constant table of sixty-four bytes, padded out with zeros";
static cairn_once once;

static const void *get(cairn_stream stream) {
    const void *on_device = NULL;
    CHECK_OK(cairn_once_get(&once, &on_device, table, sizeof table, stream));
    return on_device;
}

static void get_on_own_stream(int index, void *results) {
    use_device(index % 2);
    const cairn_stream stream = new_stream();
    const void *on_device = get(stream);
    CHECK(holds_bytes(on_device, table, sizeof table, stream));
    ((const void **)results)[index] = on_device;
    end_stream(stream);
}

static void threads_on_two_devices_cause_one_upload_on_each(void) {
    setenv("CAIRN_SIM_DEVICES", "2", 1);
    start_gpu();
    const void *results[2 * THREADS_ON_A_DEVICE];
    run_threads(COUNT_OF(results), get_on_own_stream, (void *)results);
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        CHECK(results[i] == results[i % 2]);
        CHECK_EQ(info_of(results[i]).device, i % 2);
    }
    CHECK(stats_of(default_pool(0)).allocations == 1 && stats_of(default_pool(1)).allocations == 1);

    /* A second upload would show the change. */
    table[0] = 'a';
    CHECK(holds_bytes(get(NULL), "A", 1, NULL));
    CHECK_OK(cairn_once_refresh(&once));
    for (int device = 0; device < 2; device++) {
        use_device(device);
        CHECK(holds_bytes(results[device], table, sizeof table, NULL) &&
              get(NULL) == results[device]);
    }
    CHECK_OK(cairn_once_release(&once));
    check_all_is_returned();
}

static void the_upload_waits_for_no_stream_but_a_refresh_waits_for_all(void) {
    start_gpu();
    const cairn_stream stream = new_stream();
    void *saved = TAKE(default_pool(0), sizeof table, stream);
    gate held;
    close_gate(&held, stream, PATIENT_MS);
    const void *on_device = get(stream);
    CHECK(holds_bytes(on_device, table, sizeof table, CAIRN_PER_THREAD_STREAM) && open_gate(&held));

    stall(stream, 20000);
    copy(saved, on_device, 1, stream);
    table[0] = 'a';
    CHECK_OK(cairn_once_refresh(&once));
    CHECK(holds_bytes(saved, "A", 1, stream) && holds_bytes(on_device, "a", 1, stream));
    CHECK_OK(cairn_free(saved, stream));
    CHECK_OK(cairn_once_release(&once));
    check_all_is_returned();
}

static void a_first_use_in_a_capture_is_no_part_of_the_graph(void) {
    start_gpu();
    const cairn_stream stream = new_stream();
    void *saved = TAKE(default_pool(0), sizeof table, stream);
    begin_capture(stream);
    copy(saved, get(stream), sizeof table, stream);
    CHECK_REFUSED(cairn_once_refresh(&once), CAIRN_BUSY, "capture");
    const replay captured = end_capture(stream);
    CHECK(holds_bytes(get(stream), table, sizeof table, stream));
    table[0] = 'a';
    launch(captured, stream);
    CHECK(holds_bytes(saved, "A c", 3, stream));
    destroy_replay(captured);
    CHECK_OK(cairn_once_release(&once));
}

static void it_works_after_a_reset(void) {
    start_gpu();
    get(NULL);
    CHECK_GPU(gpu.primary_reset(0));
    use_device(0);
    void *newcomer = TAKE(default_pool(0), sizeof table, NULL);
    fill(newcomer, sizeof table, 1, NULL);
    CHECK(holds_bytes(get(NULL), table, sizeof table, NULL));
    table[0] = 'a';
    CHECK_OK(cairn_once_refresh(&once));
    CHECK(holds_bytes(get(NULL), table, sizeof table, NULL));
    CHECK_OK(cairn_once_release(&once));
    CHECK_EQ(read_word(newcomer, NULL), 1);
    CHECK_OK(cairn_free(newcomer, NULL));
    check_all_is_returned();
}

static void a_handle_holds_one_table_until_it_is_released(void) {
    CHECK_OK(cairn_once_release(&once));
    start_gpu();
    CHECK_OK(cairn_once_refresh(&once));
    const void *ptr = table;
    CHECK_OK(cairn_once_get(&once, &ptr, NULL, 0, NULL));
    CHECK(!ptr);
    CHECK_REFUSED(cairn_once_get(NULL, &ptr, table, 1, NULL), CAIRN_BAD_ARGUMENT, "once");
    CHECK_REFUSED(cairn_once_get(&once, NULL, table, 1, NULL), CAIRN_BAD_ARGUMENT, "NULL");
    CHECK_REFUSED(cairn_once_get(&once, &ptr, NULL, 1, NULL), CAIRN_BAD_ARGUMENT, "table");
    CHECK_REFUSED(cairn_once_get(&once, &ptr, table, 100 * GIB, NULL), CAIRN_OUT_OF_MEMORY,
                  "memory");
    get(NULL);
    CHECK_REFUSED(cairn_once_get(&once, &ptr, table, 1, NULL), CAIRN_BAD_ARGUMENT, "another table");
    CHECK_OK(cairn_once_release(&once));
    CHECK_OK(cairn_once_get(&once, &ptr, "other", 6, NULL));
    CHECK(holds_bytes(ptr, "other", 6, NULL));
    CHECK_OK(cairn_once_release(&once));
    check_all_is_returned();
}

RUN_TESTS(TEST(threads_on_two_devices_cause_one_upload_on_each),
          TEST(the_upload_waits_for_no_stream_but_a_refresh_waits_for_all),
          TEST(a_first_use_in_a_capture_is_no_part_of_the_graph), TEST(it_works_after_a_reset),
          TEST(a_handle_holds_one_table_until_it_is_released))
