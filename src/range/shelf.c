#include "range/shelf.h"

static size_t size_of_stack(unsigned stack) {
    return (size_t)(stack + 1) * BLOCK_UNIT;
}

static void clear_stack(shelf *sh, unsigned stack, range_index *zones, spares *s) {
    for (block *b = sh->stacks[stack]; b; b = sh->stacks[stack]) {
        index_put(&zones[b->zone], shelf_take(sh, size_of_stack(stack)), s);
    }
}

void shelf_clear(shelf *sh, range_index *zones, spares *s) {
    for (unsigned stack = 0; sh->bytes > 0; stack++) {
        clear_stack(sh, stack, zones, s);
    }
}

void shelf_air(shelf *sh, range_index *zones, spares *s) {
    if (sh->bytes + SHELF_LARGEST > sh->capacity) {
        clear_stack(sh, sh->next_to_air++ % SHELF_SIZES, zones, s);
    }
}

const char *shelf_check(const shelf *sh) {
    size_t bytes = 0;
    for (unsigned stack = 0; stack < SHELF_SIZES; stack++) {
        for (const block *b = sh->stacks[stack]; b; b = b->link) {
            if (!block_held_by(b, sh) || b->size != size_of_stack(stack)) {
                return "a shelved block is in the wrong place";
            }
            bytes += b->size;
        }
    }
    return bytes == sh->bytes ? NULL : "a shelf's byte count is wrong";
}
