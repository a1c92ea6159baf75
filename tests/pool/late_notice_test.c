/* A driver that takes a few milliseconds to tell of a destroyed graph. */
#include "contest.h"
#include "driver/driver.h"

#include <stdlib.h>
#include <unistd.h>

#define LIMIT (64 * MIB)

/* On a busy machine the notice may now and then come too late. */
enum { ROUNDS = 10, LEAST_SERVED = 6 };

static drv_result (*real_create)(drv_user_object *, void *, drv_host_function, unsigned, unsigned);
static _Atomic(drv_host_function) real_destructor;

static void destroy_late(void *user) {
    usleep(3000);
    real_destructor(user);
}

static drv_result create_late_object(drv_user_object *object, void *user, drv_host_function destroy,
                                     unsigned references, unsigned flags) {
    real_destructor = destroy;
    return real_create(object, user, destroy_late, references, flags);
}

static int count_served(cairn_status (*take_all)(void)) {
    setenv("CAIRN_LIMIT", "64MiB", 1);
    start_gpu();
    const cairn_pool pool = default_pool(0);
    real_create = driver.user_object_create;
    driver.user_object_create = create_late_object;
    const cairn_stream stream = new_stream();
    int served = 0;
    for (int round = 0; round < ROUNDS; round++) {
        begin_capture(stream);
        CHECK_OK(cairn_free(TAKE(pool, LIMIT, stream), stream));
        destroy_replay(end_capture(stream));
        served += take_all() == CAIRN_OK;
        trim_down_to(pool, 0);
    }
    end_stream(stream);
    return served;
}

static cairn_status take_a_block(void) {
    void *block = NULL;
    const cairn_status status = cairn_alloc(&block, LIMIT, NULL);
    CHECK_OK(cairn_free(block, NULL));
    return status;
}

static cairn_status make_a_heap(void) {
    cairn_heap heap;
    const cairn_status status = cairn_heap_create(&heap, 0, NULL);
    CHECK_OK(cairn_heap_destroy(heap));
    return status;
}

static void a_pool_waits_for_it(void) {
    CHECK_LE(LEAST_SERVED, count_served(take_a_block));
}

static void a_heap_waits_for_it(void) {
    CHECK_LE(LEAST_SERVED, count_served(make_a_heap));
}

RUN_TESTS(TEST(a_pool_waits_for_it), TEST(a_heap_waits_for_it))
