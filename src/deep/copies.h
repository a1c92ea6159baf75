/* The live copies that are one block. A root may lie anywhere in its block, so they are listed. */
#ifndef CAIRN_DEEP_COPIES_H
#define CAIRN_DEEP_COPIES_H

#include "cairn.h"
#include "range/map.h"

typedef struct deep_copy {
    span root; /* first, so that a span is its copy; one byte long */
    char *block;
    size_t size;
    void *allocation; /* what is freed: the block, or on the host perhaps memory around it */
    bool has_arrays;  /* that move directly */
    cairn_deep_way way;
    uintptr_t original;
    size_t count;
    uint64_t serial; /* larger in a newer copy; 0 until it is first listed */
    struct deep_copy *next_abandoned;
} deep_copy;

static inline bool way_is_to_host(cairn_deep_way way) {
    return way == CAIRN_DEVICE_TO_HOST || way == CAIRN_DEVICE_TO_MALLOC;
}

/* `c` is from malloc, and is the list's from now on. */
void copies_add(deep_copy *c);

/* The caller's again; NULL if there is none. */
deep_copy *copies_remove(const void *root);

bool copies_find(const void *root, deep_copy *out);

/* Whichever of the two was made from the other. */
bool copies_find_pair(const void *one, const void *other, deep_copy *out);

/* Frees an unlisted copy and its record; after a failure both are still there. */
cairn_status copies_destroy(deep_copy *c, cairn_stream stream);

/* The same for one that was never finished. If the driver fails, cairn_trim tries again. */
void copies_abandon(deep_copy *c, cairn_stream stream);

#endif
