/* A pool takes the device's memory, and leaves it idle, just after another has found it free. */
#include "containers.h"
#include "driver/driver.h"

static drv_result (*real_memory_info)(size_t *, size_t *);

static drv_result measure_and_be_overtaken(size_t *free_bytes, size_t *total_bytes) {
    driver.memory_info = real_memory_info;
    const drv_result result = real_memory_info(free_bytes, total_bytes);
    CHECK_OK(cairn_free(TAKE(default_pool(0), 900 * MIB, NULL), NULL));
    return result;
}

static void be_overtaken_once(void) {
    real_memory_info = driver.memory_info;
    driver.memory_info = measure_and_be_overtaken;
}

static void a_vector_gets_it_back(void) {
    start_with("1GiB");
    const cairn_vector vector = new_vector(1, 0, 0);
    be_overtaken_once();
    CHECK_OK(cairn_vector_reserve(vector, 512 * MIB, NULL));
    CHECK_EQ(stats_of(default_pool(0)).peak_live_bytes, 900 * MIB);
    end_vector(vector, NULL);
    check_all_is_returned();
}

static void a_heap_gets_it_back(void) {
    start_with("1GiB");
    cairn_heap heap;
    CHECK_OK(cairn_heap_create(&heap, 0, NULL));
    be_overtaken_once();
    CHECK_OK(cairn_heap_reserve(heap, 512 * MIB));
    CHECK_EQ(stats_of(default_pool(0)).peak_live_bytes, 900 * MIB);
    CHECK_OK(cairn_heap_destroy(heap));
    check_all_is_returned();
}

RUN_TESTS(TEST(a_vector_gets_it_back), TEST(a_heap_gets_it_back))
