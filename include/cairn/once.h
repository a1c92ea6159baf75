/* A table that is uploaded once for each device. Part of <cairn.h>.
 *
 *     static cairn_once once;
 *     cairn_once_get(&once, &on_device, table, sizeof table, stream); */
#ifndef CAIRN_ONCE_H
#define CAIRN_ONCE_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* All zeros has uploaded nothing. Do not copy one that has. The fields are cairn's own. */
typedef struct cairn_once {
    void *opaque[4];
} cairn_once;

/* Gives the copy of `table` on the stream's device, which the first call there makes. On return it
 * is ready for every stream, and for a capture. The call waits for no stream, so the table must be
 * complete. Until the release, every call names the same table. Size 0 gives NULL. */
CAIRN_API cairn_status cairn_once_get(cairn_once *once, const void **device_table,
                                      const void *table, size_t size, cairn_stream stream);

/* After the table has changed: waits for the work of each device that has a copy, and uploads it
 * again to the same address. */
CAIRN_API cairn_status cairn_once_refresh(cairn_once *once);

/* Waits likewise, and frees the copies. The handle is then as new. */
CAIRN_API cairn_status cairn_once_release(cairn_once *once);

#ifdef __cplusplus
}
#endif

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define cairn_once_get(once, device_table, table, size, stream)                                    \
    cairn_once_get(once, device_table, table, size, cairn_unit_stream(stream))
#endif

#endif
