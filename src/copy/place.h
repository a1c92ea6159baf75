/* What kind of memory a range of addresses is, cairn's or not. */
#ifndef CAIRN_COPY_PLACE_H
#define CAIRN_COPY_PLACE_H

#include "driver/pointer.h"

typedef struct place {
    memory_kind kind; /* pageable, too, if it is only partly pinned, or pinned in pieces */
    int device;
    uintptr_t end;    /* of the block, or the driver's range, in which it starts; 0 if none */
    bool is_doubtful; /* device memory that runs past that end, which only the driver can judge */
} place;

/* Refuses a range that leaves one of cairn's blocks, or the device's memory, or that begins or ends
 * where the host cannot read. `name` is the argument's. */
cairn_status place_find(const char *function, const char *name, const void *ptr, size_t size,
                        place *out);

/* The same without asking the driver: all that is not cairn's counts as pageable. */
cairn_status place_find_ours(const char *function, const char *name, const void *ptr, size_t size,
                             place *out);

static inline bool place_is_host(place p) {
    return p.kind == MEMORY_PAGEABLE || p.kind == MEMORY_PINNED;
}

/* The same for each of `count` rows of `size` bytes, none of which may be NULL. */
cairn_status place_check_rows(const char *function, const char *name, char *const *rows,
                              size_t count, size_t size, bool *are_all_host);

#endif
