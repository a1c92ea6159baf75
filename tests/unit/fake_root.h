/* A folder that stands in for the machine's /proc and /sys, and is removed at exit. */
#ifndef CAIRN_TESTS_FAKE_ROOT_H
#define CAIRN_TESTS_FAKE_ROOT_H

#include "check.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static char fake_root[] = "/tmp/cairn-root-XXXXXX";

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

static void remove_fake_root(void) {
    nftw(fake_root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void put_bytes(const char *name, const void *bytes, size_t size) {
    static int is_made;
    if (!is_made) {
        is_made = 1;
        CHECK(mkdtemp(fake_root) && atexit(remove_fake_root) == 0);
    }
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", fake_root, name);
    for (char *slash = path + sizeof fake_root; (slash = strchr(slash, '/')); slash++) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "we");
    CHECK(file);
    CHECK(fwrite(bytes, 1, size, file) == size);
    CHECK(fclose(file) == 0);
}

static void put(const char *name, const char *text) {
    put_bytes(name, text, strlen(text));
}

#endif
