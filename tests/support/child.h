/* Part of a test in a forked process. */
#ifndef CAIRN_TESTS_CHILD_H
#define CAIRN_TESTS_CHILD_H

/* Runs `body`, which returns the status to exit with, and waits. Gives that status, or -1 if a
 * signal ended the child, as one does if it hangs. */
int run_child(int (*body)(void *user), void *user);

#endif
