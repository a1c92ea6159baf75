/* Memory of every kind that a program may have, and what the driver makes of it. */
#ifndef CAIRN_TESTS_BUFFERS_H
#define CAIRN_TESTS_BUFFERS_H

#include "pools.h"

typedef enum memory_kind {
    PAGEABLE,
    PARTLY_REGISTERED, /* its start, middle or end; at least a quarter is pageable */
    TWICE_REGISTERED,  /* two registrations that meet */
    REGISTERED,
    PINNED,
    MANAGED,
    DEVICE,
    DRIVER_REGISTERED, /* from here on, made without cairn */
    DRIVER_PINNED,
    DRIVER_MANAGED,
    DRIVER_DEVICE,
    MEMORY_KINDS
} memory_kind;

typedef struct span {
    size_t offset;
    size_t size;
} span;

typedef struct buffer {
    memory_kind kind;
    unsigned char *bytes;
    size_t size;
    drv_context context;
    span registered[2];
} buffer;

const char *kind_name(memory_kind kind);

static inline bool is_on_device(memory_kind kind) {
    return kind == DEVICE || kind == DRIVER_DEVICE;
}

/* In the current context, and ready for every stream. */
buffer new_buffer(memory_kind kind, size_t size);

/* No work may be pending on it. */
void end_buffer(const buffer *ended);

/* These move all of it at once, without cairn and after no stream but the default ones. */
void write_buffer(const buffer *to, const void *bytes);
void read_buffer(void *bytes, const buffer *from);

/* Queues a copy between two buffers of one size, without cairn and without waiting. If one is on
 * the device, the other is pinned. Both records must outlive the work. */
typedef struct transfer {
    const buffer *to;
    const buffer *from;
} transfer;

void queue_transfer(transfer *job, cairn_stream stream);

/* Noise that repeats only after a prime number of bytes. Every byte of one sort differs from every
 * byte of the other, so a single one that goes astray shows. */
typedef enum noise_sort { LOW_NOISE, HIGH_NOISE } noise_sort;
void scribble(void *bytes, size_t size, noise_sort sort, uint64_t seed);

bool holds_byte(const void *bytes, size_t size, int byte);

/* Whether the driver knows the byte as pinned host memory. */
bool is_pinned(const void *ptr);

/* The driver copies all of it at once to the device, as it does only within one registration or
 * none, and knows both ends as pinned. */
void check_pinned_whole(const void *ptr, size_t size);

/* Zeros, on pages of their own. */
unsigned char *map_pages(size_t size, int protection);

/* A file that holds `bytes`, mapped so that nothing can write it. */
unsigned char *map_read_only(const void *bytes, size_t size);
void unmap_pages(void *pages, size_t size);

#endif
