/* Ordinary host memory, given its pages by many threads where one would take them fault by fault.
 */
#ifndef CAIRN_HOST_PAGES_H
#define CAIRN_HOST_PAGES_H

#include "base/size.h"

#define HUGE_PAGE (2 * MIB)

/* Untouched memory that prefers huge pages on `node`; NULL if there are no addresses. `size` is a
 * multiple of the page size. Free it with munmap. */
void *pages_map(size_t size, int node);

/* Gives such memory its pages, from a multiple of HUGE_PAGE on. Where the kernel cannot, they come
 * when they are first used. */
void pages_populate(void *start, size_t size, int node);

#endif
