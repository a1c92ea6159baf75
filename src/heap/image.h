/* The host's view of a heap's records: it copies them, runs the kernels' own code on the copy, and
 * copies them back. Needs the heap locked, its context current, and no kernel using it. */
#ifndef CAIRN_HEAP_IMAGE_H
#define CAIRN_HEAP_IMAGE_H

#include "heap/heap.h"

typedef struct image {
    char *bytes;
    cairn_heap_control *control;
    cairn_u32 groups;
} image;

/* Sets the counts of failures and mistakes, and no other field. */
cairn_status control_read_counts(const heap *h, cairn_heap_control *control);

/* Makes the heap empty, with all that is mapped in use. */
cairn_status records_clear(heap *h);

/* Puts groups that are mapped, but that kernels have not taken up, in use. */
cairn_status records_catch_up(heap *h);

/* All the records, once caught up. Free `bytes` afterwards, whatever the status. */
cairn_status image_read(const heap *h, image *out);

/* Gives back the slots that wait in lines, so that pages with no live block become free. */
void image_close_lines(const image *im);

/* Writes it back, cut to `groups` that may be fewer; those left out must be free. */
cairn_status image_write(heap *h, const image *im, cairn_u32 groups);

#endif
