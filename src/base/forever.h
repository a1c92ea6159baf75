/* Host memory for records that are read without a lock, and so are never freed. */
#ifndef CAIRN_BASE_FOREVER_H
#define CAIRN_BASE_FOREVER_H

#include <stddef.h>

enum { FOREVER_LARGEST = 256 * 1024 };

/* Zeroed and aligned to a cache line; NULL if the host has no memory. */
void *forever_alloc(size_t size);

#endif
