/* Mailboxes for containers. Hundreds share one sheet of pinned memory, which has a bell, so the
 * service reads one word a sheet while nothing is asked. Sheets stay until they are trimmed. */
#ifndef CAIRN_CONTAINERS_POST_H
#define CAIRN_CONTAINERS_POST_H

#include "cairn/device.h"
#include "driver/context.h"

/* All zeros is closed. */
typedef struct post_box {
    struct sheet *sheet;
    cairn_range_mailbox *host;

    /* As kernels reach them. */
    cairn_range_mailbox *mailbox;
    cairn_u64 *bell;
} post_box;

/* Called on the service's thread when the box has a request that is not answered, and then again
 * for as long as it returns true. It may come late, after the box has been closed. */
typedef bool (*post_reader)(void *owner);

/* Needs `ctx` current. The box is all zeros. */
cairn_status post_open(post_box *box, context *ctx, post_reader read, void *owner);

void post_close(post_box *box);

/* Gives back the sheets that have no open box. */
cairn_status post_trim(void);

#endif
