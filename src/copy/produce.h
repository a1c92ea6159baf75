/* Copies for the layers above, whose bytes are made or used in staging and never lie whole in host
 * memory. They order, fail and check the device's side as cairn_copy does. */
#ifndef CAIRN_COPY_PRODUCE_H
#define CAIRN_COPY_PRODUCE_H

#include "cairn.h"

enum { STAGED_ALIGNMENT = 4096 };

/* Writes, or reads, all of bytes [offset, offset + size) of the copy at `staged`. It is called once
 * for each piece, on several threads at once. `offset` and `staged` are multiples of
 * STAGED_ALIGNMENT. It may not call the driver or cairn. */
typedef void (*staged_visit)(void *user, char *staged, size_t offset, size_t size);

cairn_status copy_produce(void *device_dst, size_t size, staged_visit write, void *user,
                          cairn_stream stream);

cairn_status copy_consume(const void *device_src, size_t size, staged_visit read, void *user,
                          cairn_stream stream);

#endif
