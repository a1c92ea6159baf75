/* The CAIRN_ environment variables. */
#ifndef CAIRN_BASE_SETTINGS_H
#define CAIRN_BASE_SETTINGS_H

#include "cairn.h"

typedef struct settings {
    bool simulated;
    cairn_backing backing;
    size_t limit; /* SIZE_MAX when there is none */
} settings;

cairn_status settings_read(settings *out);

#endif
