/* Counted registration of the program's own memory. The calls are in <cairn/host.h>. */
#ifndef CAIRN_HOST_REGISTRATION_H
#define CAIRN_HOST_REGISTRATION_H

/* NULL, or the invariant that is broken. */
const char *registrations_check(void);

#endif
