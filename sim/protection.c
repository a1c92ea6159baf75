#include "protection.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

/* The kernel's struct procmap_query, which headers older than Linux 6.11 lack. */
typedef struct area_query {
    uint64_t size;
    uint64_t options;
    uint64_t address;
    uint64_t start;
    uint64_t end;
    uint64_t rights;
    uint64_t unused[7];
} area_query;

#define QUERY_AREA _IOWR('f', 17, area_query)

enum { MAY_READ = 1, MAY_WRITE = 2 };

typedef struct area {
    uintptr_t end;
    uint64_t rights; /* 0 where nothing is mapped */
} area;

/* Reads on through the lines, which rise by address and start "1000-2000 rw". */
static area scan_for(FILE *maps, uintptr_t address) {
    area found = {0};
    char *line = NULL;
    size_t capacity = 0;
    while (found.end <= address && getline(&line, &capacity, maps) > 0) {
        char *rest = NULL;
        const uintptr_t start = strtoull(line, &rest, 16);
        found.end = strtoull(rest + 1, &rest, 16);
        if (start <= address && address < found.end) {
            found.rights = (rest[1] == 'r' ? MAY_READ : 0) | (rest[2] == 'w' ? MAY_WRITE : 0);
        }
    }
    free(line);
    return found;
}

static area area_at(FILE *maps, uintptr_t address) {
    area_query query = {.size = sizeof query, .address = address};
    if (ioctl(fileno(maps), QUERY_AREA, &query) == 0) {
        return (area){query.end, query.rights};
    }
    return errno == ENOENT ? (area){0} : scan_for(maps, address);
}

bool protection_allows(uintptr_t base, size_t size, bool write) {
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps) {
        return false;
    }
    const uint64_t needed = write ? MAY_READ | MAY_WRITE : MAY_READ;
    bool allowed = true;
    for (uintptr_t next = base; allowed && next - base < size;) {
        const area found = area_at(maps, next);
        allowed = (found.rights & needed) == needed;
        next = found.end;
    }
    fclose(maps);
    return allowed;
}
