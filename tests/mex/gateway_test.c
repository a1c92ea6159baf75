/* The gateway inside a host that uses the device too. */
#include "harness.h"
#include "host.h"
#include "sim/control.h"

#include <dirent.h>
#include <dlfcn.h>
#include <malloc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CALL(outputs, command, ...)                                                                \
    call_gateway(outputs, (const mxArray *[]){new_text(command), __VA_ARGS__, NULL})
#define RUN(command, ...) result_of(CALL(0, command, __VA_ARGS__), __LINE__)
#define CHECK_RAISES(id, call) check_raises(call, "cairn:" id, __LINE__)

static const char *const locations[] = {"device", "pinned"};

static void check_raises(reply answer, const char *id, int line) {
    if (strcmp(answer.error_id, id) != 0) {
        fail_test(__FILE__, line, "expected '%s', not '%s': %s", id, answer.error_id,
                  answer.message);
    }
}

static mxArray *result_of(reply answer, int line) {
    check_raises(answer, "", line);
    return answer.result;
}

static mxArray *new_row(size_t count, const double *numbers) {
    mxArray *row = mxCreateNumericMatrix(1, count, mxDOUBLE_CLASS, mxREAL);
    memcpy(row->data, numbers, row->bytes);
    return row;
}

#define ROW(...) new_row(sizeof((double[]){__VA_ARGS__}) / sizeof(double), (double[]){__VA_ARGS__})

static mxArray *new_handle(uint64_t value) {
    mxArray *handle = mxCreateNumericMatrix(1, 1, mxUINT64_CLASS, mxREAL);
    memcpy(handle->data, &value, sizeof value);
    return handle;
}

static uint64_t value_of(const mxArray *number) {
    return *(const uint64_t *)number->data;
}

static mxArray *randomized(mxArray *array, uint64_t *seed) {
    for (size_t i = 0; i < array->bytes; i++) {
        ((unsigned char *)array->data)[i] = (unsigned char)next_random(seed);
    }
    return array;
}

static bool are_equal(const mxArray *a, const mxArray *b) {
    return a->class_id == b->class_id && a->complexity == b->complexity && a->rank == b->rank &&
           memcmp(a->dims, b->dims, sizeof a->dims) == 0 &&
           (a->bytes == 0 || memcmp(a->data, b->data, a->bytes) == 0);
}

/* NULL on a real driver. */
static void *simulator_function(const char *name) {
    load_driver();
    return dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), name);
}

static cairn_sim_counts sim_counts(void) {
    __typeof__(&cairn_sim_get_counts) get_counts = NULL;
    *(void **)&get_counts = simulator_function("cairn_sim_get_counts");
    cairn_sim_counts counts = {0};
    if (get_counts) {
        get_counts(&counts);
    }
    return counts;
}

static void check_all_is_given_back(void) {
    clear_variables();
    CHECK(clear_mex());
    const cairn_sim_counts counts = sim_counts();
    CHECK_EQ(counts.mappings + counts.plain_allocations + counts.registrations, 0);
    CHECK_EQ(counts.violations, 0);
}

static void every_class_goes_there_and_back(void) {
    static const mwSize shapes[][3] = {{3, 5, 2}, {7, 0, 2}};
    uint64_t seed = 1;
    for (mxClassID id = mxLOGICAL_CLASS; id <= mxUINT64_CLASS; id++) {
        for (size_t i = 0; i < (id == mxLOGICAL_CLASS ? 2U : 4U); i++) {
            const mxComplexity complexity = i < 2 ? mxREAL : mxCOMPLEX;
            mxArray *array = mxCreateUninitNumericArray(3, shapes[i % 2], id, complexity);
            const mxArray *pinned = RUN("from", new_text("pinned"), randomized(array, &seed));
            const mxArray *dims = ROW((double)array->dims[0], (double)array->dims[1], 2, 1);
            const mxArray *device = RUN("zeros", new_text("device"), dims, array);
            RUN("copy", device, pinned);
            CHECK(are_equal(RUN("read", device), array));
            RUN("write", device, randomized(array, &seed));
            CHECK(are_equal(RUN("read", device), array));
            RUN("free", pinned);
            RUN("free", device);
            clear_variables();
        }
    }
    check_all_is_given_back();
}

/* Each live buffer holds its own number. */
static void a_random_walk_agrees_with_a_model(void) {
    enum { SLOTS = 40 };
    uint64_t handles[SLOTS] = {0};
    double contents[SLOTS] = {0};
    bool is_live[SLOTS] = {0};
    int live = 0;
    uint64_t seed = 2;
    for (int step = 1; step <= 1000 || live > 0; step++) {
        const size_t i = next_random(&seed) % SLOTS;
        const mxArray *handle = new_handle(handles[i]);
        CHECK_EQ(*(bool *)RUN("live", handle)->data, is_live[i]);
        if (is_live[i]) {
            CHECK(are_equal(RUN("read", handle), ROW(contents[i])));
            RUN("free", handle);
            is_live[i] = false;
            live--;
        } else if (step <= 1000) {
            CHECK_RAISES("staleHandle", CALL(0, "free", handle));
            contents[i] = step;
            handles[i] = value_of(RUN("from", new_text(locations[i % 2]), ROW(step)));
            is_live[i] = true;
            live++;
        }
        clear_variables();
        CHECK_EQ(clear_mex(), live == 0);
    }
    check_all_is_given_back();
}

static void stale_and_forged_handles_are_refused(void) {
    const mxArray *stale = RUN("from", new_text("device"), ROW(1));
    mexUnlock(); /* as munlock does */
    CHECK(clear_mex());
    CHECK_EQ(sim_counts().mappings, 0);

    const mxArray *live = RUN("from", new_text("device"), ROW(2));
    mxArray *signed_twin = new_handle(value_of(live));
    signed_twin->class_id = mxINT64_CLASS;
    const mxArray *forgeries[] = {stale,
                                  signed_twin,
                                  new_handle(0),
                                  new_handle(value_of(live) + 1),
                                  RUN("address", live),
                                  mxCreateNumericMatrix(0, 0, mxUINT64_CLASS, mxREAL),
                                  new_text("handle")};
    for (size_t i = 0; i < sizeof forgeries / sizeof(void *); i++) {
        CHECK_RAISES("staleHandle", CALL(1, "read", forgeries[i]));
        CHECK_RAISES("staleHandle", CALL(1, "address", forgeries[i]));
        CHECK_RAISES("staleHandle", CALL(0, "write", forgeries[i], ROW(3)));
        CHECK_RAISES("staleHandle", CALL(0, "copy", forgeries[i], live));
        CHECK_RAISES("staleHandle", CALL(0, "copy", live, forgeries[i]));
        CHECK_RAISES("staleHandle", CALL(0, "free", forgeries[i]));
    }
    CHECK(are_equal(RUN("read", live), ROW(2)));
    RUN("free", live);
    check_all_is_given_back();
}

static void bad_arguments_change_nothing(void) {
    const mxArray *device = new_text("device");
    const mxArray *live = RUN("from", device, ROW(1, 2));
    mxArray *sparse = ROW(1, 2);
    sparse->is_sparse = true;

    CHECK_RAISES("badArgument", call_gateway(0, (const mxArray *[]){NULL}));
    CHECK_RAISES("badArgument", CALL(0, "read, but far longer than any command", live));
    CHECK_RAISES("badArgument", CALL(0, "write", live));
    CHECK_RAISES("badArgument", CALL(1, "free", live));
    CHECK_RAISES("badArgument", CALL(1, "from", new_text("host"), ROW(1)));
    CHECK_RAISES("badArgument", CALL(1, "from", device, device));
    CHECK_RAISES("badArgument", CALL(0, "write", live, sparse));

    const mxArray *bad_sizes[] = {ROW(4),           ROW(4, -1),          ROW(4, 1.5), ROW(4, NAN),
                                  ROW(4, INFINITY), ROW(0x1p31, 0x1p30), sparse,      device};
    for (size_t i = 0; i < sizeof bad_sizes / sizeof(void *); i++) {
        CHECK_RAISES("badArgument", CALL(1, "zeros", device, bad_sizes[i], ROW(0)));
    }
    CHECK_RAISES("outOfMemory", CALL(1, "zeros", device, ROW(0x1p20, 0x1p20), ROW(0)));

    const mxArray *misfits[] = {ROW(1, 2, 3), mxCreateNumericMatrix(2, 1, mxDOUBLE_CLASS, mxREAL),
                                mxCreateNumericMatrix(1, 2, mxINT64_CLASS, mxREAL),
                                mxCreateNumericMatrix(1, 2, mxDOUBLE_CLASS, mxCOMPLEX)};
    for (size_t i = 0; i < sizeof misfits / sizeof(void *); i++) {
        const mxArray *other = RUN("from", device, misfits[i]);
        CHECK_RAISES("mismatch", CALL(0, "write", live, misfits[i]));
        CHECK_RAISES("mismatch", CALL(0, "copy", live, other));
        RUN("free", other);
    }
    CHECK(are_equal(RUN("read", live), ROW(1, 2)));
    RUN("free", live);
    check_all_is_given_back();
}

/* Makes a buffer while one request of the host's, or else one driver call, fails. Returns whether
 * the fault was met. */
static bool make_under_fault(const char *where, bool is_the_drivers, long skip) {
    __typeof__(&cairn_sim_fail) fail_call = NULL;
    *(void **)&fail_call = simulator_function("cairn_sim_fail");
    if (!fail_call) {
        skip_test("only the simulator can be made to fail");
    }
    const mxArray *inputs[] = {new_text("zeros"), new_text(where), ROW(1, 2), ROW(0), NULL};
    const uint64_t faults = sim_counts().faults;
    if (is_the_drivers) {
        fail_call(NULL, (uint64_t)skip, DRV_OUT_OF_MEMORY, false);
    } else {
        fail_request(skip);
    }
    const reply answer = call_gateway(1, inputs);
    fail_call(NULL, 0, DRV_SUCCESS, false);
    const bool was_met = is_the_drivers ? sim_counts().faults > faults : stop_failing_requests();

    if (answer.error_id[0]) {
        CHECK(was_met && answer.message[0]);
    } else {
        CHECK(is_the_drivers || !was_met);
        CHECK(are_equal(RUN("read", answer.result), ROW(0, 0)));
        RUN("free", answer.result);
    }
    check_all_is_given_back();
    return was_met;
}

static void each_failure_leaves_nothing_behind(void) {
    for (size_t i = 0; i < 4; i++) {
        long skip = 0;
        while (make_under_fault(locations[i % 2], i >= 2, skip)) {
            skip++;
        }
        CHECK_LE(6, skip);
    }
}

/* ---- Sharing the device ---- */

enum { BLOCKING_SYNC = 4, SCHEDULE_MASK = 7, MARK = 0x600dcafe };

typedef struct host_state {
    drv_context context;
    drv_id id; /* which a reset would change */
    drv_address buffer;
} host_state;

static drv_context current_context(void) {
    drv_context context = NULL;
    MUST(cu.context_current(&context));
    return context;
}

static host_state start_host(bool on_primary) {
    host_state host = {0};
    if (on_primary) {
        MUST(cu.primary_set_flags(0, BLOCKING_SYNC));
        host.context = start_device(0);
    } else {
        MUST(cu.context_create(&host.context, BLOCKING_SYNC, 0));
    }
    MUST(cu.context_id(host.context, &host.id));
    host.buffer = create_buffer(MIB);
    MUST(cu.upload(host.buffer, &(uint32_t){MARK}, sizeof(uint32_t)));
    return host;
}

static void check_and_stop_host(host_state host, bool on_primary) {
    unsigned flags = 0;
    drv_id id = 0;
    CHECK(current_context() == host.context);
    MUST(cu.context_flags(&flags));
    MUST(cu.context_id(host.context, &id));
    CHECK_EQ(flags & SCHEDULE_MASK, BLOCKING_SYNC);
    CHECK_EQ(id, host.id);
    CHECK_EQ(word_at(host.buffer), MARK);

    MUST(cu.memory_free(host.buffer));
    MUST(cu.context_set(NULL));
    MUST(on_primary ? cu.primary_release(0) : cu.context_destroy(host.context));
}

static void share_once(bool is_host_first, bool on_primary) {
    host_state host = is_host_first ? start_host(on_primary) : (host_state){0};
    const mxArray *like = mxCreateNumericMatrix(1, 1, mxUINT8_CLASS, mxREAL);
    const mxArray *handle = RUN("zeros", new_text("device"), ROW(16, (double)MIB), like);
    const mxArray *pinned = RUN("from", new_text("pinned"), like);
    CHECK(current_context() == host.context);
    if (!is_host_first) {
        host = start_host(on_primary);
    }
    RUN("free", handle);
    RUN("free", pinned);
    clear_variables();
    CHECK(clear_mex());
    check_and_stop_host(host, on_primary);
}

static int count_threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    CHECK(tasks);
    int count = 0;
    while (readdir(tasks)) {
        count++;
    }
    closedir(tasks);
    return count;
}

static void share_the_device(bool is_host_first, bool on_primary) {
    load_driver();
    MUST(cu.init(0));
    /* On a GPU each new context takes a good part of a second. */
    const int rounds = on_primary || sim_counts().calls > 0 ? 50 : 1;
    share_once(is_host_first, on_primary);
    share_once(is_host_first, on_primary);
    const int threads = count_threads();
    const size_t heap_bytes = mallinfo2().uordblks;
    const cairn_sim_counts before = sim_counts();

    for (int round = 0; round < rounds; round++) {
        share_once(is_host_first, on_primary);
    }
    const cairn_sim_counts after = sim_counts();
    CHECK_LE(after.streams + after.events, before.streams + before.events);
    CHECK_LE(after.reservations, before.reservations);
    CHECK_LE(after.pinned_bytes, before.pinned_bytes);
    CHECK_LE(count_threads(), threads + 2); /* the driver's come and go */
    CHECK_LE(mallinfo2().uordblks, heap_bytes + 64 * KIB);
    check_all_is_given_back();
}

static void the_host_comes_first(void) {
    share_the_device(true, true);
}

static void the_host_comes_second(void) {
    share_the_device(false, true);
}

static void the_host_comes_first_with_its_own_context(void) {
    share_the_device(true, false);
}

static void the_host_comes_second_with_its_own_context(void) {
    share_the_device(false, false);
}

/* As reset(gpuDevice) does. */
static void buffers_outlive_the_hosts_reset(void) {
    start_device(0);
    const mxArray *device = RUN("from", new_text("device"), ROW(1, 2));
    const mxArray *pinned = RUN("from", new_text("pinned"), ROW(3, 4));
    MUST(cu.primary_reset(0));
    start_device(0);
    CHECK(are_equal(RUN("read", device), ROW(1, 2)));
    RUN("copy", device, pinned);
    CHECK(are_equal(RUN("read", device), ROW(3, 4)));
    RUN("free", device);
    RUN("free", pinned);
    check_all_is_given_back();
}

RUN_TESTS(TEST(every_class_goes_there_and_back), TEST(a_random_walk_agrees_with_a_model),
          TEST(stale_and_forged_handles_are_refused), TEST(bad_arguments_change_nothing),
          TEST(each_failure_leaves_nothing_behind), TEST(the_host_comes_first),
          TEST(the_host_comes_second), TEST(the_host_comes_first_with_its_own_context),
          TEST(the_host_comes_second_with_its_own_context), TEST(buffers_outlive_the_hosts_reset))
