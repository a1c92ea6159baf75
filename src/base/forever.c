#include "base/forever.h"

#include "base/size.h"
#include "base/spinlock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define REGION (2 * MIB)

/* The first line of each region points to the one before, which tells leak checkers of them. */
static spinlock lock;
static char *region;
static size_t used = REGION;

static bool add_region(void) {
    char *added = aligned_alloc(REGION, REGION);
    if (!added) {
        return false;
    }
    /* With many blocks, a free spends most of its time on TLB misses. Few programs get here. */
    if (region) {
        madvise(added, REGION, MADV_HUGEPAGE);
    }
    memcpy(added, (const void *)&region, sizeof region);
    region = added;
    used = CACHE_LINE;
    return true;
}

void *forever_alloc(size_t size) {
    size = round_up(size, CACHE_LINE);
    char *memory = NULL;
    spin_lock(&lock);
    if (used + size <= REGION || add_region()) {
        memory = region + used;
        used += size;
    }
    spin_unlock(&lock);
    return memory ? memset(memory, 0, size) : NULL;
}
