#include "containers/recent.h"

#include "base/size.h"

#include <stdlib.h>
#include <string.h>

/* The latest half of the most is always kept. */
enum { LEAST_ROOM = 64, MOST_ROOM = 1 << 17 };

static void make_room(recent_offsets *r) {
    const size_t room = size_max(2 * r->room, LEAST_ROOM);
    size_t *larger = room <= MOST_ROOM ? realloc(r->offsets, room * sizeof *larger) : NULL;
    if (larger) {
        r->offsets = larger;
        r->room = room;
    } else if (r->room > 0) {
        r->count /= 2;
        r->first_row += r->count;
        memcpy(r->offsets, r->offsets + r->count, r->count * sizeof *r->offsets);
    }
}

void recent_note(recent_offsets *r, size_t row, size_t start, const size_t *lengths, size_t count) {
    size_t i = 0;
    while (count - i > MOST_ROOM / 2) {
        start += lengths[i++];
    }
    if (i > 0 || row - r->first_row > r->count) {
        r->first_row = row + i;
    }
    for (r->count = row + i - r->first_row; i < count; start += lengths[i++]) {
        if (r->count == r->room) {
            make_room(r);
        }
        if (r->count == r->room) {
            return;
        }
        r->offsets[r->count++] = start;
    }
}

void recent_forget(recent_offsets *r) {
    free(r->offsets);
    *r = (recent_offsets){0};
}
