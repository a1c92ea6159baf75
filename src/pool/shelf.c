#include "pool/shelf.h"

#include "range/table.h"

#include <stdlib.h>

enum { FEWEST_SLOTS = 1024, MOST_KNOWN = 1 << 30 };

_Static_assert(TABLE_ADDRESS_BITS + SLOT_ADDRESS_SHIFT <= 64 &&
                   SLOT_FREED < (shelf_slot)BLOCK_UNIT << SLOT_ADDRESS_SHIFT,
               "a slot's fields do not overlap");

/* Leaves the table half full, and rid of forgotten slots. */
static bool rebuild(shelf *sh) {
    const uint32_t count = (uint32_t)size_max((size_t)2 * sh->known, FEWEST_SLOTS);
    shelf_slot *slots = sh->known < MOST_KNOWN ? calloc(count, sizeof *slots) : NULL;
    if (!slots) {
        return false;
    }
    shelf_slot *old = sh->slots;
    const uint32_t old_count = sh->slot_count;
    sh->slots = slots;
    sh->slot_count = count;
    sh->used = sh->known;
    for (unsigned size = 0; size < SHELF_SIZES; size++) {
        sh->stacks[size].count = 0;
    }
    for (uint32_t i = 0; i < old_count; i++) {
        if (old[i] <= SLOT_FORGOTTEN) {
            continue;
        }
        shelf_slot *slot = shelf_probe(sh, slot_address(old[i]));
        *slot = old[i];
        if (old[i] & SLOT_FREED) {
            shelf_stack *stack = shelf_stack_for(sh, slot_asked(old[i]));
            stack->slots[stack->count++] = (uint32_t)(slot - slots);
        }
    }
    free(old);
    return true;
}

shelf *shelf_create(void) {
    shelf *sh = calloc(1, sizeof *sh);
    if (sh && !rebuild(sh)) {
        free(sh);
        return NULL;
    }
    return sh;
}

static void update_record(block *b, shelf_slot value) {
    b->count = (uint32_t)(value & SLOT_FREED ? b->size : b->size - slot_asked(value));
}

void shelf_destroy(shelf *sh) {
    for (uint32_t i = 0; i < sh->slot_count; i++) {
        if (sh->slots[i] > SLOT_FORGOTTEN) {
            update_record(table_find(slot_address(sh->slots[i])), sh->slots[i]);
        }
    }
    free(sh->slots);
    free(sh);
}

void shelf_learn(shelf *sh, uintptr_t address, size_t asked) {
    if (sh->used >= sh->slot_count / 4 * 3 && !rebuild(sh)) {
        return;
    }
    const shelf_slot value = slot_make(address, asked);
    /* Forgotten slots are reused, or an address that comes and goes would lengthen its own search.
     */
    size_t i = shelf_home(sh, address);
    while (sh->slots[i] > SLOT_FORGOTTEN) {
        i = (i + 1) % sh->slot_count;
    }
    sh->used += sh->slots[i] == SLOT_EMPTY;
    sh->slots[i] = value;
    sh->known++;
    sh->known_bytes += slot_size(value);
}

static void forget_slot(shelf *sh, shelf_slot *slot) {
    sh->known--;
    sh->known_bytes -= slot_size(*slot);
    *slot = SLOT_FORGOTTEN;
}

bool shelf_forget(shelf *sh, block *b) {
    if (b->size > SHELF_LARGEST) {
        return true;
    }
    shelf_slot *slot = shelf_probe(sh, block_start(b));
    if (*slot & SLOT_FREED) {
        return false;
    }
    if (*slot != SLOT_EMPTY) {
        update_record(b, *slot);
        forget_slot(sh, slot);
    }
    return true;
}

void shelf_clear(shelf *sh, range_index *zones, spares *s) {
    for (shelf_stack *stack = sh->stacks; sh->bytes > 0; stack++) {
        while (stack->count > 0) {
            shelf_slot *slot = &sh->slots[stack->slots[--stack->count]];
            block *b = table_find(slot_address(*slot));
            sh->bytes -= b->size;
            forget_slot(sh, slot);
            index_put(&zones[b->zone], b, s);
        }
    }
}

static const char *check_stacks(const shelf *sh, size_t freed_blocks) {
    size_t bytes = 0;
    for (unsigned size = 0; size < SHELF_SIZES; size++) {
        for (uint32_t i = 0; i < sh->stacks[size].count; i++) {
            const shelf_slot value = sh->slots[sh->stacks[size].slots[i]];
            if (!(value & SLOT_FREED) || slot_size(value) != (size_t)(size + 1) * BLOCK_UNIT) {
                return "a shelved block is in the wrong stack";
            }
            bytes += slot_size(value);
            freed_blocks--;
        }
    }
    return freed_blocks == 0 && bytes == sh->bytes ? NULL : "a shelf's stacks are miscounted";
}

const char *shelf_check(const shelf *sh, uintptr_t holder, size_t *freed_blocks) {
    uint32_t used = 0;
    uint32_t known = 0;
    size_t known_bytes = 0;
    *freed_blocks = 0;
    for (const shelf_slot *slot = sh->slots; slot < sh->slots + sh->slot_count; slot++) {
        used += *slot != SLOT_EMPTY;
        if (*slot <= SLOT_FORGOTTEN) {
            continue;
        }
        block *b = table_find(slot_address(*slot));
        if (!b || LOAD_RELAXED(b->holder) != holder || b->size != slot_size(*slot) ||
            b->attachment || shelf_probe(sh, block_start(b)) != slot) {
            return "a shelf disagrees with a block's record";
        }
        update_record(b, *slot);
        known++;
        known_bytes += b->size;
        *freed_blocks += (*slot & SLOT_FREED) != 0;
    }
    if (used != sh->used || known != sh->known || known_bytes != sh->known_bytes) {
        return "a shelf's slots are miscounted";
    }
    return check_stacks(sh, *freed_blocks);
}
