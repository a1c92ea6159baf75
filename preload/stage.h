/* Takes over the program's copies that the library's pipeline makes quicker. */
#ifndef CAIRN_PRELOAD_STAGE_H
#define CAIRN_PRELOAD_STAGE_H

#include "driver/api.h"

#include <stdbool.h>

/* True if the copy is complete. Otherwise the driver is to make it, or to say what is wrong with
 * it. `stream` is never 0 for the per-thread stream. */
bool stage_copy(const drv_copy_3d *copy, drv_stream stream, bool is_async);

#endif
