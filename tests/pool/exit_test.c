/* Frees from exit handlers, before and after the driver has shut down. */
#include "child.h"
#include "pools.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static cairn_pool explicit_pool;
static cairn_stream stream;
static void *early_block;
static void *late_blocks[3];

static void free_early(void) {
    CHECK_OK(cairn_free(early_block, stream));
}

static void shut_the_simulator_down(void) {
    if (sim.shut_down) {
        sim.shut_down();
    }
}

static void free_late(void) {
    CHECK_OK(cairn_free(late_blocks[0], stream));
    CHECK_OK(cairn_free(late_blocks[1], CAIRN_ANY_STREAM));
    CHECK_OK(cairn_free(late_blocks[2], NULL));
    CHECK_OK(cairn_pool_destroy(explicit_pool));
    if (sim.shut_down) {
        void *ptr = NULL;
        CHECK_REFUSED(cairn_alloc(&ptr, 64 * MIB, NULL), CAIRN_NO_DRIVER, "shut");
    }
}

/* Handlers run in reverse order, so one set before the driver starts runs after the driver's. */
static int leave_work_for_exit(void *output) {
    CHECK(dup2(fileno(output), STDOUT_FILENO) >= 0 && dup2(fileno(output), STDERR_FILENO) >= 0);
    CHECK_EQ(atexit(free_late), 0);
    start_gpu();
    CHECK_EQ(atexit(shut_the_simulator_down), 0);
    CHECK_EQ(atexit(free_early), 0);
    stream = new_stream();
    explicit_pool = new_pool(0);
    void *never_freed = TAKE(default_pool(0), 16 * MIB, stream);
    early_block = TAKE(default_pool(0), 16 * MIB, stream);
    late_blocks[0] = TAKE(default_pool(0), 16 * MIB, stream);
    late_blocks[1] = TAKE(default_pool(0), 100, stream);
    late_blocks[2] = TAKE(explicit_pool, MIB, stream);
    stamp(never_freed, 16 * MIB, 1, stream);
    finish(stream);
    return EXIT_SUCCESS;
}

static void check_exits_silently(int runs) {
    FILE *output = tmpfile();
    CHECK(output != NULL);
    int status = EXIT_SUCCESS;
    for (int run = 0; run < runs && status == EXIT_SUCCESS; run++) {
        status = run_child(leave_work_for_exit, output);
    }
    char printed[1024] = "";
    if (pread(fileno(output), printed, sizeof printed - 1, 0) != 0 || status != EXIT_SUCCESS) {
        fail_test(__FILE__, __LINE__, "status %d, and it printed: %s", status, printed);
    }
    fclose(output);
}

static void late_frees_are_silent(void) {
    check_exits_silently(driver_is_simulated() ? 100 : 1);
}

RUN_TESTS(TEST(late_frees_are_silent))
