#include "table.h"

#include "list.h"

#include <string.h>

/* From its lowest bits up, a handle holds four zeros, the kind, the index and a generation. */
enum { KIND_SHIFT = 4, INDEX_SHIFT = 8, PAGE_SLOTS = 256, TABLE_SLOTS = TABLE_PAGES * PAGE_SLOTS };
#define GENERATION_STEP ((uintptr_t)TABLE_SLOTS << INDEX_SHIFT)

static slot *slot_at(table *objects, size_t index) {
    char *page = atomic_load_explicit(&objects->pages[index / PAGE_SLOTS], memory_order_acquire);
    return page ? (slot *)(page + (index % PAGE_SLOTS * objects->object_size)) : NULL;
}

static slot *fresh_slot(table *objects) {
    if (objects->used == TABLE_SLOTS) {
        return NULL;
    }
    const size_t index = objects->used++;
    if (index % PAGE_SLOTS == 0) {
        objects->pages[index / PAGE_SLOTS] = record_alloc(PAGE_SLOTS * objects->object_size);
    }
    slot *fresh = slot_at(objects, index);
    fresh->next_handle = index << INDEX_SHIFT | (uintptr_t)objects->kind << KIND_SHIFT;
    return fresh;
}

void *table_add(table *objects) {
    slot *taken = objects->free ? objects->free : fresh_slot(objects);
    if (!taken) {
        return NULL;
    }
    objects->free = taken->next_free;
    memset(taken + 1, 0, objects->object_size - sizeof *taken);
    RELAXED_STORE(taken->handle, taken->next_handle);
    if (objects->kind != TABLE_STREAM) {
        taken->next_handle += GENERATION_STEP;
    }
    return taken;
}

void table_remove(table *objects, void *object) {
    slot *freed = object;
    RELAXED_STORE(freed->handle, 0);
    freed->next_free = objects->free;
    objects->free = freed;
}

void *table_find(table *objects, uintptr_t handle) {
    slot *found = slot_at(objects, (handle >> INDEX_SHIFT) % TABLE_SLOTS);
    return found && handle != 0 && RELAXED_LOAD(found->handle) == handle ? found : NULL;
}

void *table_at(table *objects, size_t index) {
    slot *found = slot_at(objects, index);
    return handle_of(found) ? found : NULL;
}
