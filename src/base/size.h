/* Byte counts as people write and read them. */
#ifndef CAIRN_BASE_SIZE_H
#define CAIRN_BASE_SIZE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* Takes "4096", "8GiB", "1.5 GB" or "512m", in any letter case and locale. */
bool size_parse(const char *text, size_t *size);

typedef struct size_text {
    char text[32];
} size_text;

size_text size_format(size_t size);

#define SIZE_TEXT(size) (size_format(size).text)

static inline size_t size_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b) {
    return a > b ? a : b;
}

/* a - b, or 0 where that would be negative. */
static inline size_t size_excess(size_t a, size_t b) {
    return a > b ? a - b : 0;
}

/* In these two, `unit` is a power of two. */
static inline size_t round_down(size_t size, size_t unit) {
    return size & ~(unit - 1);
}

static inline size_t round_up(size_t size, size_t unit) {
    return round_down(size + unit - 1, unit);
}

#endif
