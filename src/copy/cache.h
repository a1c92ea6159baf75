/* Copying with an eye on the CPU's caches. Where the instructions are missing, these are memcpy and
 * nothing. */
#ifndef CAIRN_COPY_CACHE_H
#define CAIRN_COPY_CACHE_H

#include <stdbool.h>
#include <stddef.h>

/* Writes straight to memory, which spares reading the destination first. `size` is at least a
 * cache line. Other threads and devices see the bytes only after cache_finish_bypass. */
void cache_bypass(char *dst, const char *src, size_t size);
void cache_finish_bypass(void);

/* Moves lines from this core's cache to the shared one. A device reads and writes lines that a core
 * still holds at less than half the speed of the bus. */
void cache_hand_over(const char *start, size_t size);
bool cache_can_hand_over(void);

#endif
