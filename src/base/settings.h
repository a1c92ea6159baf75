/* The CAIRN_ environment variables. */
#ifndef CAIRN_BASE_SETTINGS_H
#define CAIRN_BASE_SETTINGS_H

#include "cairn.h"

enum { MOST_COPY_THREADS = 64 };

typedef struct settings {
    bool simulated;
    cairn_backing backing;
    size_t limit;          /* SIZE_MAX when there is none */
    size_t pinned_limit;   /* likewise */
    unsigned copy_threads; /* 0 when not chosen */
} settings;

cairn_status settings_read(settings *out);

#endif
