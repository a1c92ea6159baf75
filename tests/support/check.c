#include "check.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SECONDS_BEFORE_A_HANG = 240 };

void fail_test(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s:%d: failed: ", file, line);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    fflush(NULL);
    _exit(EXIT_FAILURE);
}

void skip_test(const char *why) {
    printf("      skipped: %s\n", why);
    fflush(NULL);
    _exit(EXIT_SKIPPED);
}

static bool is_chosen(const char *name, int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], name) == 0) {
            return true;
        }
    }
    return argc == 1;
}

static int run_alone(const test_case *test) {
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        alarm(SECONDS_BEFORE_A_HANG);
        test->run();
        exit(EXIT_SUCCESS);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child) {
        perror(test->name);
        return EXIT_FAILURE;
    }
    if (WIFSIGNALED(status)) {
        printf("      ended by: %s\n", strsignal(WTERMSIG(status)));
        return EXIT_FAILURE;
    }
    return WEXITSTATUS(status);
}

int run_tests(int argc, char **argv, const test_case *tests, size_t count) {
    int passed = 0;
    int failed = 0;
    int skipped = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_chosen(tests[i].name, argc, argv)) {
            continue;
        }
        const int status = run_alone(&tests[i]);
        if (status == EXIT_SUCCESS) {
            printf("ok    %s\n", tests[i].name);
            passed++;
        } else if (status == EXIT_SKIPPED) {
            printf("SKIP  %s\n", tests[i].name);
            skipped++;
        } else {
            printf("FAIL  %s\n", tests[i].name);
            failed++;
        }
    }
    printf("%d passed, %d failed, %d skipped\n", passed, failed, skipped);
    if (failed > 0 || passed + skipped == 0) {
        return EXIT_FAILURE;
    }
    return passed > 0 ? EXIT_SUCCESS : EXIT_SKIPPED;
}
