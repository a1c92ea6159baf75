/* Arrays that grow by doubling. */
#ifndef CAIRN_CLI_ARRAY_H
#define CAIRN_CLI_ARRAY_H

#include <stdlib.h>

/* Returns the array, moved if need be, with room for one more item; NULL leaves it as it was.
 * The capacity is not stored: an array is full when its count is 0 or a power of two. */
static inline void *array_make_room(void *items, size_t count, size_t item_size) {
    if ((count & (count - 1)) != 0) {
        return items;
    }
    return realloc(items, (count ? 2 * count : 1) * item_size);
}

#endif
