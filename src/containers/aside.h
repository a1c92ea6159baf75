/* Work of our own, beside the program's streams. */
#ifndef CAIRN_CONTAINERS_ASIDE_H
#define CAIRN_CONTAINERS_ASIDE_H

#include "driver/context.h"

/* The stream's context, for a call that queues nothing on the stream. */
cairn_status aside_find_context(cairn_stream stream, context **out);

/* A block of the context's pool that is ready for every stream, and is no graph's. */
cairn_status aside_alloc(const context *ctx, void **block, size_t size);

/* A copy that waits for no other work, joins no capture, and is complete on return. Needs the
 * capture mode relaxed. */
cairn_status aside_copy(const context *ctx, void *dst, const void *src, size_t size);

/* Whether the blocks that cairn_alloc gives in a context die with it. */
bool aside_blocks_die_with(const context *ctx);

/* Frees such a block unless it has died, and then forgets it. NULL is fine. */
cairn_status aside_free(void **block, context *ctx, cairn_stream stream);

#endif
