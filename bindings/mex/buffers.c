#include "buffers.h"

#include <search.h>
#include <stdlib.h>
#include <sys/random.h>

/* A tree of records. Each is its own key, since it begins with its handle. */
static void *root;

static int compare_handles(const void *left, const void *right) {
    const uint64_t a = *(const uint64_t *)left;
    const uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static buffer *record_at(const void *node) {
    return node ? *(buffer *const *)node : NULL;
}

buffer *buffers_find(uint64_t handle) {
    return record_at(tfind(&handle, &root, compare_handles));
}

buffer *buffers_any(void) {
    return record_at(root);
}

bool buffers_add(buffer *record) {
    do {
        if (getentropy(&record->handle, sizeof record->handle) != 0) {
            return false;
        }
    } while (record->handle == 0 || buffers_find(record->handle));

    const bool is_first = !root;
    if (!tsearch(record, &root, compare_handles)) {
        return false;
    }
    /* The tree would go with the MEX file, so `clear` must leave that loaded. */
    if (is_first) {
        mexLock();
    }
    return true;
}

void buffers_remove(buffer *record) {
    tdelete(record, &root, compare_handles);
    free(record);
    if (!root && mexIsLocked()) {
        mexUnlock();
    }
}
