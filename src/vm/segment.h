/* A range of addresses. A virtual segment is a reservation, into which chunks of physical
 * memory are mapped; a plain one is a single allocation of its store's kind. The owner's lock
 * guards both. */
#ifndef CAIRN_VM_SEGMENT_H
#define CAIRN_VM_SEGMENT_H

#include "range/map.h"
#include "vm/store.h"

/* Each flag is cleared only once the driver has let go, so a failed drop can be taken up again. */
typedef struct chunk {
    drv_memory memory;
    uint32_t granules; /* 0 where no chunk starts */
    bool mapped;
    bool has_handle;
    bool charged; /* false for a second mapping of memory that another chunk owns */
} chunk;

typedef struct segment {
    span span; /* first, so that a span is its segment; the owner's own */
    uintptr_t base;
    size_t size;
    chunk *chunks;    /* one for each granule; NULL if plain */
    context *context; /* that plain memory was allocated, or last pinned, in */

    /* The owner's own. */
    struct segment *next;
    struct segment **back; /* the pointer that leads here */
    void *owner;
    void *contents;
    uint64_t secret[2];
    void *annotation; /* see annotation.h */
} segment;

/* A chunk, by its place. */
typedef struct chunk_ref {
    segment *segment;
    uintptr_t address;
    size_t size;
} chunk_ref;

/* Reserves `wanted` bytes of addresses or, if the driver refuses, fewer but at least `least`. */
cairn_status segment_reserve(store *s, size_t least, size_t wanted, segment **out);

/* Reserving and its end, for an owner that keeps the record and its table of chunks. */
cairn_status segment_take_addresses(const store *s, segment *seg, size_t least, size_t wanted,
                                    uintptr_t hint);
cairn_status segment_give_addresses(const segment *seg);

/* Makes a plain segment in `ctx`. */
cairn_status segment_allocate(store *s, context *ctx, size_t size, segment **out);

/* Ends an empty reservation or frees a plain segment; the latter waits for the GPU. */
cairn_status segment_destroy(store *s, segment *seg);

/* Backs `size` bytes at `address`: first with the donors' memory, then with new chunks of at most
 * `chunk_size`. The donors stay mapped where they were, until dropped there. After a failure the
 * donors are as before, and the range must be dropped. */
cairn_status segment_fill(store *s, segment *seg, uintptr_t address, size_t size, size_t chunk_size,
                          const chunk_ref *donors, size_t donor_count);

/* Backs all of an empty reservation with the memory that another process exported as `descriptor`.
 * After a failure the range must be dropped. */
cairn_status segment_import(store *s, segment *seg, int descriptor);

/* Unmaps the chunks of a range, which no work may be using, and releases their memory. */
drv_result segment_drop(store *s, segment *seg, uintptr_t address, size_t size);

/* The first whole chunk between `from` and `to`; size 0 if there is none. */
chunk_ref segment_next_chunk(const store *s, segment *seg, uintptr_t from, uintptr_t to);

/* Lets `device` reach the chunks that are mapped now. */
drv_result segment_allow(const store *s, segment *seg, int device);

#endif
