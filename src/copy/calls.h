/* cairn_copy and cairn_copy_async on behalf of another public call, which errors then name. */
#ifndef CAIRN_COPY_CALLS_H
#define CAIRN_COPY_CALLS_H

#include "cairn.h"

cairn_status copy_for(const char *function, void *dst, const void *src, size_t size,
                      cairn_stream stream);
cairn_status copy_async_for(const char *function, void *dst, const void *src, size_t size,
                            cairn_stream stream);

#endif
