/* Pinned, managed and registered memory through the ends of contexts, forks and exits. */
#include "buffers.h"
#include "child.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void reset_device(void) {
    CHECK_GPU(gpu.primary_reset(0));
    use_device(0);
}

static void check_died_with_its_context(const buffer *lost, cairn_kind kind) {
    CHECK_REFUSED(cairn_free(lost->bytes, NULL), CAIRN_BAD_ARGUMENT, "context");
    CHECK_EQ(stats_of(default_pool_of(kind, 0)).live_bytes, 0);
    const buffer next = new_buffer(lost->kind, lost->size);
    CHECK(is_usable(next.bytes, next.size, NULL));
    end_buffer(&next);
}

static void pinned_blocks_outlive_a_reset_and_managed_ones_do_not(void) {
    start_gpu();
    for (int round = 0; round < (driver_is_simulated() ? 10 : 1); round++) {
        const buffer pinned[] = {new_buffer(PINNED, 100), new_buffer(PINNED, 5 * MIB),
                                 new_buffer(PINNED, 300 * KIB), new_buffer(PINNED, 3 * MIB)};
        const buffer managed = new_buffer(MANAGED, 3 * MIB);
        const buffer registered = new_buffer(REGISTERED, 3 * KIB);
        const cairn_stream stream = new_stream();
        for (size_t i = 0; i < COUNT_OF(pinned); i++) {
            memset(pinned[i].bytes, (int)i + 1, pinned[i].size);
        }
        CHECK_OK(cairn_free(pinned[3].bytes, stream));
        reset_device();

        /* This comes first, because the driver may hand the address out again. */
        check_died_with_its_context(&managed, CAIRN_KIND_MANAGED);
        CHECK(holds_byte(pinned[2].bytes, pinned[2].size, 3));
        end_buffer(&pinned[2]);
        if (round % 2 == 0) {
            CHECK_OK(cairn_register(registered.bytes, registered.size));
            CHECK(is_pinned(registered.bytes));
            CHECK_OK(cairn_unregister(registered.bytes, registered.size));
        }
        end_buffer(&registered);
        const buffer next = new_buffer(PINNED, round % 2 ? 8 * MIB : 100);
        CHECK(is_pinned(next.bytes));
        for (size_t i = 0; i < 2; i++) {
            CHECK(holds_byte(pinned[i].bytes, pinned[i].size, (int)i + 1));
            check_pinned_whole(pinned[i].bytes, pinned[i].size);
            end_buffer(&pinned[i]);
        }
        end_buffer(&next);
        check_pool_empties(default_pool_of(CAIRN_KIND_PINNED, 0));
        CHECK_OK(cairn_trim());
        check_sim_is_empty();
    }
}

static void a_thread_with_no_context_is_left_with_none(void) {
    load_gpu();
    CHECK_GPU(gpu.context_set(NULL));
    static unsigned char owned[100];
    void *pinned = NULL;
    void *managed = NULL;
    void *reached = NULL;
    CHECK_OK(cairn_alloc_pinned(&pinned, MIB));
    CHECK_OK(cairn_alloc_managed(&managed, MIB));
    CHECK_OK(cairn_register(owned, sizeof owned));
    CHECK_OK(cairn_get_device_pointer(&reached, owned));
    CHECK_OK(cairn_advise(managed, MIB, CAIRN_ADVICE_PREFER, CAIRN_CURRENT_DEVICE));
    CHECK_OK(cairn_prefetch(managed, MIB, 0, NULL));
    CHECK(current_context() == NULL);
    use_device(0);
    CHECK(is_pinned(pinned) && is_pinned(owned) && is_usable(managed, MIB, NULL));
    CHECK_GPU(gpu.context_set(NULL));
    CHECK_OK(cairn_unregister(owned, sizeof owned));
    CHECK_OK(cairn_free(pinned, NULL));
    CHECK_OK(cairn_free(managed, CAIRN_ANY_STREAM));
    CHECK_OK(cairn_trim());
    CHECK(current_context() == NULL);
    check_sim_is_empty();
}

/* ---- Fork and exit ---- */

static buffer pinned;
static buffer managed;
static buffer registered;
static buffer pageable;
static buffer device;

/* Leaves staging and its threads behind too. */
static void make_one_of_each(void) {
    setenv("CAIRN_COPY_THREADS", "3", 1);
    start_gpu();
    pinned = new_buffer(PINNED, 4 * MIB);
    managed = new_buffer(MANAGED, MIB);
    registered = new_buffer(REGISTERED, KIB);
    pageable = new_buffer(PAGEABLE, 4 * MIB);
    device = new_buffer(DEVICE, 4 * MIB);
    memset(pageable.bytes, 7, pageable.size);
    CHECK_OK(cairn_advise(managed.bytes, MIB, CAIRN_ADVICE_READ_MOSTLY, 0));
    CHECK_OK(cairn_copy(device.bytes, pageable.bytes, device.size, NULL));
}

static void let_go_of_each(void) {
    CHECK_OK(cairn_free(pinned.bytes, NULL));
    CHECK_OK(cairn_free(managed.bytes, CAIRN_ANY_STREAM));
    CHECK_OK(cairn_unregister(registered.bytes, registered.size));
}

static int be_a_child(void *unused) {
    (void)unused;
    void *ptr = NULL;
    unsigned char *host = pageable.bytes;
    CHECK_REFUSED(cairn_alloc_pinned(&ptr, 1), CAIRN_UNSUPPORTED, "fork");
    CHECK_REFUSED(cairn_alloc_managed(&ptr, 1), CAIRN_UNSUPPORTED, "fork");
    CHECK_REFUSED(cairn_register(host, 1), CAIRN_UNSUPPORTED, "fork");
    CHECK_REFUSED(cairn_get_device_pointer(&ptr, pinned.bytes), CAIRN_UNSUPPORTED, "fork");
    CHECK_REFUSED(cairn_prefetch(managed.bytes, 1, 0, NULL), CAIRN_UNSUPPORTED, "fork");
    CHECK_REFUSED(cairn_advise(managed.bytes, 1, CAIRN_ADVICE_NONE, 0), CAIRN_UNSUPPORTED, "fork");
    CHECK_REFUSED(cairn_copy(host, device.bytes, device.size, NULL), CAIRN_UNSUPPORTED, "fork");
    CHECK_REFUSED(cairn_fill(host, 0, pageable.size, NULL), CAIRN_UNSUPPORTED, "fork");
    let_go_of_each();
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    /* A sanitizer's exit handlers look for the parent's threads, and for what those pointed to. */
    _exit(EXIT_SUCCESS);
#endif
    return EXIT_SUCCESS;
}

/* After a fork, a page that the parent writes must still be the one that the device reads. */
static void fork_or_copy(int index, void *user) {
    atomic_bool *over = user;
    if (index == 0) {
        for (int i = 0; i < (driver_is_simulated() ? 30 : 3); i++) {
            CHECK_EQ(run_child(be_a_child, NULL), EXIT_SUCCESS);
        }
        *over = true;
        return;
    }
    int round = 0;
    for (bool last = false; !last; round++) {
        last = *over;
        memset(pageable.bytes, round, pageable.size);
        CHECK_OK(cairn_register(registered.bytes, 1));
        CHECK_OK(cairn_copy(device.bytes, pageable.bytes, device.size, NULL));
        CHECK_OK(cairn_copy(pinned.bytes, device.bytes, device.size, NULL));
        CHECK_OK(cairn_unregister(registered.bytes, 1));
        CHECK(holds_byte(pinned.bytes, pinned.size, round));
        memset(pinned.bytes, 0, pinned.size);
    }
}

static void children_are_forked_while_another_thread_copies(void) {
    make_one_of_each();
    atomic_bool over = false;
    run_threads(2, fork_or_copy, &over);
    let_go_of_each();
    free(registered.bytes);
    end_buffer(&pageable);
    end_buffer(&device);
}

static void shut_the_simulator_down(void) {
    if (sim.shut_down) {
        sim.shut_down();
    }
}

/* Handlers run in reverse order, so one set before the driver starts runs after the driver's. */
static int leave_work_for_exit(void *output) {
    CHECK(dup2(fileno(output), STDOUT_FILENO) >= 0 && dup2(fileno(output), STDERR_FILENO) >= 0);
    CHECK_EQ(atexit(let_go_of_each), 0);
    make_one_of_each();
    CHECK_EQ(atexit(shut_the_simulator_down), 0);
    CHECK_OK(cairn_copy_async(device.bytes, pageable.bytes, device.size, NULL));
    return EXIT_SUCCESS;
}

static void late_frees_and_unregisters_are_silent(void) {
    FILE *output = tmpfile();
    CHECK(output != NULL);
    int status = EXIT_SUCCESS;
    for (int run = 0; run < (driver_is_simulated() ? 20 : 1) && status == EXIT_SUCCESS; run++) {
        status = run_child(leave_work_for_exit, output);
    }
    char printed[1024] = "";
    if (pread(fileno(output), printed, sizeof printed - 1, 0) != 0 || status != EXIT_SUCCESS) {
        fail_test(__FILE__, __LINE__, "status %d, and it printed: %s", status, printed);
    }
    fclose(output);
}

/* The first test forks a child that starts the driver, which it can only before the others. */
RUN_TESTS_SHARING_A_GPU(TEST(late_frees_and_unregisters_are_silent),
                        TEST(a_thread_with_no_context_is_left_with_none),
                        TEST(children_are_forked_while_another_thread_copies),
                        TEST(pinned_blocks_outlive_a_reset_and_managed_ones_do_not))
