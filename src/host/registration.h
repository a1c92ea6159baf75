/* Counted registration of the program's own memory. The calls are in <cairn/host.h>. */
#ifndef CAIRN_HOST_REGISTRATION_H
#define CAIRN_HOST_REGISTRATION_H

#include "driver/context.h"

/* cairn_register, for a size above zero, once pools have had their say. */
cairn_status registration_add(context *ctx, void *ptr, size_t size);

/* NULL, or the invariant that is broken. */
const char *registrations_check(void);

#endif
