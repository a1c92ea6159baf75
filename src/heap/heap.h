/* The host's record of a heap. Its memory is two growable ranges: records, and pages. */
#ifndef CAIRN_SRC_HEAP_H
#define CAIRN_SRC_HEAP_H

#include "base/size.h"
#include "cairn/device.h"
#include "growth/supply.h"
#include "vm/growable.h"
#include "vm/service.h"

#include <pthread.h>

#define GROUP_BYTES ((size_t)CAIRN_GROUP_PAGES * CAIRN_PAGE)

typedef struct heap {
    service_client client; /* first, so that a client is its heap */
    struct heap *next;
    cairn_heap handle;
    context *context;
    drv_stream stream; /* for our own copies, which then wait for nothing else */
    mailbox mailbox;
    bool is_served;
    bool is_closing; /* destroyed, but the driver failed to take something back */
    cairn_u32 first_groups;
    cairn_u32 most_groups;

    pthread_mutex_t lock; /* guards the rest, and the host's word in the mailbox */
    store store;
    growable records;
    growable pages;
    uint64_t growths;
    uint64_t grown_at;
    cairn_u32 answered;
    cairn_u32 neared;
    supply_wait wait;
} heap;

static inline cairn_u32 heap_groups(const heap *h) {
    return (cairn_u32)(h->pages.mapped / GROUP_BYTES);
}

/* The bytes before the control. */
static inline size_t heap_line_bytes(cairn_u32 most_groups) {
    return (size_t)cairn_line_rows(most_groups) * CAIRN_CLASS_ROOM * sizeof(cairn_u64);
}

static inline size_t heap_record_bytes(cairn_u32 most_groups, cairn_u32 groups) {
    return heap_line_bytes(most_groups) + sizeof(cairn_heap_control) +
           (groups * sizeof(cairn_group_record));
}

#endif
