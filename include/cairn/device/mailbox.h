/* How a kernel asks the host's growth service for memory, and how long it waits. */
#ifndef CAIRN_DEVICE_MAILBOX_H
#define CAIRN_DEVICE_MAILBOX_H

#include "port.h"

/* How long the host has to answer; and how long it is then not waited for again. */
#ifndef CAIRN_STALL_MICROSECONDS
#define CAIRN_STALL_MICROSECONDS 5000000U
#endif

/* In host memory. */
typedef struct cairn_mailbox {
    cairn_u64 request; /* from a kernel: a serial number above how much it cannot do without */
    cairn_u64 nearing; /* from a kernel: how much it had when it came near the end */
    cairn_u64 padding[6];
    cairn_u64 answer; /* from the host: the last request dealt with, above how much is mapped */
} cairn_mailbox;

/* Waits until the host has dealt with the request, or has mapped more than `known`, and gives how
 * much it has. `bell`, if there is one, tells the host to look. `stalled_since` is left as 0, or as
 * when the host failed to answer. One thread at a time may use a mailbox. */
CAIRN_INLINE cairn_u32 cairn_ask_host(cairn_mailbox *mailbox, cairn_u64 *bell,
                                      cairn_u32 *stalled_since, cairn_u32 serial, cairn_u32 known,
                                      cairn_u32 needed) {
    cairn_u64 answer = cairn_load_from_host(&mailbox->answer);
    if ((cairn_u32)answer > known) {
        cairn_store(stalled_since, 0);
        return (cairn_u32)answer;
    }
    const cairn_u32 start = cairn_microseconds();
    const cairn_u32 stalled_at = cairn_load(stalled_since);
    if (stalled_at && start + 1 - stalled_at < CAIRN_STALL_MICROSECONDS &&
        answer >> 32 != cairn_load_from_host(&mailbox->request) >> 32) {
        return known;
    }
    cairn_store_to_host(&mailbox->request, (cairn_u64)serial << 32 | needed);
    if (bell) {
        cairn_fence_for_host();
        cairn_store_to_host(bell, 1);
    }
    CAIRN_LOOP while (answer >> 32 != serial && (cairn_u32)answer <= known) {
        if (cairn_microseconds() - start > CAIRN_STALL_MICROSECONDS) {
            cairn_store(stalled_since, cairn_microseconds() | 1);
            return known;
        }
        cairn_pause(1000);
        answer = cairn_load_from_host(&mailbox->answer);
    }
    cairn_store(stalled_since, 0);
    return (cairn_u32)answer;
}

#endif
