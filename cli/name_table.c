#include "name_table.h"

#include <stdlib.h>
#include <string.h>

typedef struct name_slot {
    csv_cell name; /* no text: the slot is unused */
    uint32_t hash;
    uint32_t number;
} name_slot;

/* FNV-1a, then mixed: alone it leaves consecutive ids in clusters. */
static uint32_t hash_of(csv_cell name) {
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t i = 0; i < name.length; i++) {
        hash = (hash ^ (unsigned char)name.text[i]) * 0x100000001b3U;
    }
    return (uint32_t)(((hash ^ (hash >> 32)) * 0x9e3779b97f4a7c15U) >> 32);
}

/* The name's slot, or the unused one where it belongs. */
static name_slot *find_slot(const name_table *table, csv_cell name, uint32_t hash) {
    for (size_t i = hash;; i++) {
        name_slot *slot = &table->slots[i & (table->capacity - 1)];
        if (!slot->name.text || (slot->hash == hash && slot->name.length == name.length &&
                                 memcmp(slot->name.text, name.text, name.length) == 0)) {
            return slot;
        }
    }
}

static bool grow(name_table *table) {
    name_table larger = {.capacity = table->capacity ? 2 * table->capacity : 16,
                         .count = table->count};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots) {
        return false;
    }
    for (size_t i = 0; i < table->capacity; i++) {
        const name_slot *slot = &table->slots[i];
        if (slot->name.text) {
            *find_slot(&larger, slot->name, slot->hash) = *slot;
        }
    }
    free(table->slots);
    *table = larger;
    return true;
}

uint32_t *name_table_entry(name_table *table, csv_cell name) {
    if (table->count >= table->capacity / 4 * 3 && !grow(table)) {
        return NULL;
    }
    const uint32_t hash = hash_of(name);
    name_slot *slot = find_slot(table, name, hash);
    if (!slot->name.text) {
        *slot = (name_slot){name, hash, NAME_IS_NEW};
        table->count++;
    }
    return &slot->number;
}

void name_table_free(name_table *table) {
    free(table->slots);
    *table = (name_table){0};
}
