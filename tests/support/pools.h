/* Pools for tests, and checks of cairn's answers that show its message when they fail. */
#ifndef CAIRN_TESTS_POOLS_H
#define CAIRN_TESTS_POOLS_H

#include "work.h"

#define GRANULE (2 * MIB)

void check_status(const char *file, int line, const char *call, cairn_status status,
                  cairn_status expected, const char *words);

#define CHECK_OK(call) check_status(__FILE__, __LINE__, #call, call, CAIRN_OK, "")

/* The call fails with that status, and the message holds `words`, in any case. */
#define CHECK_REFUSED(call, expected, words)                                                       \
    check_status(__FILE__, __LINE__, #call, call, expected, words)

#define CHECK_MESSAGE(words) check_status(__FILE__, __LINE__, "it", CAIRN_OK, CAIRN_OK, words)

void *take_block(const char *file, int line, cairn_pool pool, size_t size, cairn_stream stream);

/* An allocation that must succeed. */
#define TAKE(pool, size, stream) take_block(__FILE__, __LINE__, pool, size, stream)

/* Loads the driver and makes device 0 current, ready for work under a gate. */
void start_gpu(void);

/* The kinds of pool whose holes stay. */
extern const cairn_pool_options plain_pools[3];

/* On the current device, with the backing that CAIRN_BACKING names. */
cairn_pool new_pool(size_t limit);
cairn_pool new_pool_with(cairn_pool_options options);
cairn_pool default_pool(int device);
cairn_pool default_pool_of(cairn_kind kind, int device);

/* Defines a test, and opens the function that it runs for a pinned and for a managed `kind`. */
#define FOR_BOTH_KINDS(name)                                                                       \
    static void name##_for(cairn_kind kind);                                                       \
    static void name(void) {                                                                       \
        start_gpu();                                                                               \
        name##_for(CAIRN_KIND_PINNED);                                                             \
        name##_for(CAIRN_KIND_MANAGED);                                                            \
    }                                                                                              \
    static void name##_for(cairn_kind kind)

cairn_pool_stats stats_of(cairn_pool pool);
cairn_pointer_info info_of(const void *ptr);

/* The pool's records are sound, and the simulator has seen no misuse. */
void check_pool(cairn_pool pool);

/* Trims until the pool holds at most `bytes`: a destroyed graph lets go some time later. */
void trim_down_to(cairn_pool pool, size_t bytes);

/* Nothing is live, and nothing is held after one trim. */
void check_pool_empties(cairn_pool pool);

/* The same, and destroys it. */
void end_pool(cairn_pool pool);

/* Nothing is stranded if one block can take the whole limit. */
void check_whole_limit_fits(cairn_pool pool, size_t limit, cairn_stream stream);

/* Every power of two in the range is equally likely. */
size_t random_size(uint64_t *seed, size_t least, size_t most);

/* As run_tests, but all tests share one process on a GPU, where starting one takes a second. So
 * each must leave the library as it found it. */
int run_sharing_a_gpu(int argc, char **argv, const test_case *tests, size_t count);

#define RUN_TESTS_SHARING_A_GPU(...)                                                               \
    int main(int argc, char **argv) {                                                              \
        static const test_case tests[] = {__VA_ARGS__};                                            \
        return run_sharing_a_gpu(argc, argv, tests, COUNT_OF(tests));                              \
    }

#endif
