/* Copies into a container that do not make the host wait for the stream. */
#ifndef CAIRN_CONTAINERS_SEND_H
#define CAIRN_CONTAINERS_SEND_H

#include "containers/container.h"

/* As cairn_copy_async, but a little pageable memory is read at once. */
cairn_status send_bytes(const visit *v, void *dst, const void *src, size_t size);

/* For our own bytes, which are done with on return. */
cairn_status send_own(const visit *v, void *dst, const void *src, size_t size);

/* As cairn_fill_async. */
cairn_status send_zeros(const visit *v, void *dst, size_t size);

/* The offsets at which `count` rows end, the first of which starts at `start`. */
cairn_status send_offsets(const visit *v, size_t *dst, size_t start, const size_t *lengths,
                          size_t count);

#endif
