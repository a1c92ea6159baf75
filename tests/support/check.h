/* Assertions and a runner. Each test runs in a process of its own, so that it starts from a
 * library and a driver that nothing has touched, and may set CAIRN_ variables first. */
#ifndef CAIRN_TESTS_CHECK_H
#define CAIRN_TESTS_CHECK_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { EXIT_SKIPPED = 77 };

typedef struct test_case {
    const char *name;
    void (*run)(void);
} test_case;

#define TEST(function) {#function, function}

/* Runs the tests named on the command line, or all. Returns the exit status: 0, 1 if any failed,
 * or EXIT_SKIPPED if every one was skipped. */
int run_tests(int argc, char **argv, const test_case *tests, size_t count);

#define RUN_TESTS(...)                                                                             \
    int main(int argc, char **argv) {                                                              \
        static const test_case tests[] = {__VA_ARGS__};                                            \
        return run_tests(argc, argv, tests, sizeof tests / sizeof *tests);                         \
    }

__attribute__((noreturn, format(printf, 3, 4))) void fail_test(const char *file, int line,
                                                               const char *format, ...);
__attribute__((noreturn)) void skip_test(const char *why);

#define CHECK(condition) ((condition) ? (void)0 : fail_test(__FILE__, __LINE__, "%s", #condition))

#define CHECK_COMPARE(left, op, right)                                                             \
    do {                                                                                           \
        const long long check_left = (long long)(left);                                            \
        const long long check_right = (long long)(right);                                          \
        if (!(check_left op check_right)) {                                                        \
            fail_test(__FILE__, __LINE__, "%s %s %s: %lld against %lld", #left, #op, #right,       \
                      check_left, check_right);                                                    \
        }                                                                                          \
    } while (0)

#define CHECK_EQ(left, right) CHECK_COMPARE(left, ==, right)
#define CHECK_LE(left, right) CHECK_COMPARE(left, <=, right)

/* A seeded generator (splitmix64), the same on every machine. */
static inline uint64_t next_random(uint64_t *state) {
    uint64_t z = (*state += 0x9e3779b97f4a7c15U);
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

#ifdef __cplusplus
}
#endif

#endif
