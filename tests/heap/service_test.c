/* When the service's thread exists. pthread_create is wrapped in the library, and not in the
 * driver, which is a shared object and has threads of its own. */
#include "heaps.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

typedef struct thread_start {
    void *(*body)(void *);
    void *argument;
} thread_start;

static atomic_int running;
static bool is_refusing;

static void *run_counted(void *argument) {
    const thread_start start = *(thread_start *)argument;
    free(argument);
    void *result = start.body(start.argument);
    running--;
    return result;
}

// NOLINTBEGIN(misc-use-internal-linkage): the linker finds these by name
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*body)(void *), void *argument);

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*body)(void *), void *argument) {
    if (is_refusing) {
        return EAGAIN;
    }
    thread_start *start = malloc(sizeof *start);
    CHECK(start);
    *start = (thread_start){body, argument};
    running++;
    return __real_pthread_create(thread, attributes, run_counted, start);
}
// NOLINTEND(misc-use-internal-linkage)

static void check_thread_ends(void) {
    for (const uint64_t deadline = deadline_in(PATIENT_MS); running > 0;) {
        CHECK(keep_waiting(deadline));
    }
}

static void a_fixed_heap_starts_no_thread(void) {
    start_device_of("1GiB");
    const cairn_heap heap = fixed_heap(FIRST_SIZE);
    CHECK_LE(1, count_free_pages(heap));
    CHECK_OK(cairn_heap_trim(heap));
    CHECK_EQ(running, 0);
    end_heap(heap);
}

static void one_thread_serves_all_and_ends_with_the_last(void) {
    start_device_of("1GiB");
    const cairn_heap fixed = fixed_heap(SMALLEST_HEAP);
    for (int round = 0; round < 3; round++) {
        const cairn_heap first = new_heap(0, 0);
        const cairn_heap second = new_heap(0, 0);
        check_grows(first);
        end_heap(first);
        check_grows(second);
        CHECK_EQ(running, 1);
        end_heap(second);
        check_thread_ends();
    }
    end_heap(fixed);
}

static void without_a_thread_only_fixed_heaps_can_be_made(void) {
    start_device_of("1GiB");
    is_refusing = true;
    cairn_heap heap;
    CHECK(cairn_heap_create(&heap, 0, NULL) != CAIRN_OK);
    CHECK_MESSAGE("thread");
    check_nothing_is_held();
    end_heap(fixed_heap(SMALLEST_HEAP));
    is_refusing = false;
    heap = new_heap(0, 0);
    check_grows(heap);
    end_heap(heap);
}

RUN_TESTS(TEST(a_fixed_heap_starts_no_thread), TEST(one_thread_serves_all_and_ends_with_the_last),
          TEST(without_a_thread_only_fixed_heaps_can_be_made))
