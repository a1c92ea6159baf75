#include "host/machine.h"

#include "base/size.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define UNKNOWN SIZE_MAX

/* Where one version of cgroups keeps its figures. */
typedef struct dialect {
    const char *limits[2]; /* for killing, and for throttling */
    const char *usage;
    const char *caches[2];
    const char *quota;
    const char *period;
    unsigned period_word;
} dialect;

static const dialect first_version = {.limits = {"memory.limit_in_bytes"},
                                      .usage = "memory.usage_in_bytes",
                                      .caches = {"total_inactive_file ", "total_active_file "},
                                      .quota = "cpu.cfs_quota_us",
                                      .period = "cpu.cfs_period_us"};

static const dialect second_version = {.limits = {"memory.max", "memory.high"},
                                       .usage = "memory.current",
                                       .caches = {"inactive_file ", "active_file "},
                                       .quota = "cpu.max",
                                       .period = "cpu.max",
                                       .period_word = 1};

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    const int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length < PATH_MAX ? fopen(path, "re") : NULL;
}

/* The number that stands `word` numbers after `key`, in the first line that starts with it. The
 * kernel writes "max" or -1 for none. */
static size_t read_number(const char *folder, const char *name, const char *key, unsigned word) {
    FILE *file = open_in(folder, name);
    if (!file) {
        return UNKNOWN;
    }
    char line[256];
    bool is_found = false;
    while (!is_found && fgets(line, sizeof line, file)) {
        is_found = strncmp(line, key, strlen(key)) == 0;
    }
    fclose(file);
    long long number = -1;
    char *rest = line + strlen(key);
    for (unsigned i = 0; is_found && i <= word; i++) {
        const char *start = rest;
        number = strtoll(start, &rest, 10);
        is_found = rest != start && number >= 0;
    }
    return is_found ? (size_t)number : UNKNOWN;
}

static size_t read_memory_size(const char *root, const char *key) {
    const size_t kibibytes = read_number(root, "proc/meminfo", key, 0);
    return kibibytes > UNKNOWN / KIB ? UNKNOWN : kibibytes * KIB;
}

static size_t or_zero(size_t number) {
    return number == UNKNOWN ? 0 : number;
}

static void apply_group(machine *m, const char *folder, const dialect *d) {
    const size_t limit =
        size_min(read_number(folder, d->limits[0], "", 0),
                 d->limits[1] ? read_number(folder, d->limits[1], "", 0) : UNKNOWN);
    if (limit != UNKNOWN) {
        size_t used = or_zero(read_number(folder, d->usage, "", 0));
        for (size_t i = 0; i < sizeof d->caches / sizeof *d->caches; i++) {
            used = size_excess(used, or_zero(read_number(folder, "memory.stat", d->caches[i], 0)));
        }
        m->total_bytes = size_min(m->total_bytes, limit);
        m->available_bytes = size_min(m->available_bytes, size_excess(limit, used));
    }
    const size_t quota = read_number(folder, d->quota, "", 0);
    const size_t period =
        quota == UNKNOWN ? 0 : or_zero(read_number(folder, d->period, "", d->period_word));
    if (period > 0) {
        m->cpus = size_min(m->cpus, size_max((quota + period - 1) / period, 1));
    }
}

/* Every ancestor's limits hold too. In a container only the upper folders may be there. */
static void apply_groups(machine *m, const char *root, const char *controllers, char *path) {
    for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
        *end = '\0';
        char folder[PATH_MAX];
        if (snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, controllers, path) <
            PATH_MAX) {
            apply_group(m, folder, *controllers ? &first_version : &second_version);
        }
    }
}

machine machine_read(const char *root) {
    machine m = {.total_bytes = read_memory_size(root, "MemTotal:"),
                 .available_bytes = read_memory_size(root, "MemAvailable:"),
                 .cpus = UNKNOWN};
    FILE *groups = open_in(root, "proc/self/cgroup");
    if (!groups) {
        return m;
    }
    char line[PATH_MAX];
    while (fgets(line, sizeof line, groups)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        char *path = strsep(&rest, "\n");
        if (path &&
            (!*controllers || strstr(controllers, "memory") || strstr(controllers, "cpu"))) {
            apply_groups(&m, root, controllers, path);
        }
    }
    fclose(groups);
    return m;
}
