#include "heap/grow.h"

#include "base/clock.h"
#include "base/error.h"
#include "pool/yield.h"

/* A step doubles a small heap, and adds a quarter to a large one. In groups. */
enum { SMALLEST_STEP = 8, DOUBLING_UP_TO = 64 };

enum { MICROSECONDS_FOR_POOLS = 1000000 };

/* Memory taken ahead of need leaves this much to others, such as a kernel being loaded. */
#define LEFT_TO_OTHERS (512 * MIB)

size_t heap_size(size_t granule, cairn_u32 most_groups, cairn_u32 groups) {
    return round_up(heap_record_bytes(most_groups, groups), granule) + (groups * GROUP_BYTES);
}

cairn_u32 heap_groups_within(size_t granule, cairn_u32 most_groups, size_t size) {
    cairn_u32 groups = (cairn_u32)size_min(size / (GROUP_BYTES + sizeof(cairn_group_record)),
                                           most_groups ? most_groups : CAIRN_MOST_GROUPS);
    while (groups > 0 && heap_size(granule, most_groups ? most_groups : groups, groups) > size) {
        groups--;
    }
    return groups;
}

static cairn_status extend(heap *h, cairn_u32 groups) {
    TRY(growable_extend(&h->store, &h->records, heap_record_bytes(h->most_groups, groups)));
    return growable_extend(&h->store, &h->pages, groups * GROUP_BYTES);
}

/* How many groups it could have now, if it left `spare` bytes of the device free. */
static cairn_u32 groups_in_reach(const heap *h, size_t free_bytes, size_t spare) {
    const size_t room = size_min(size_excess(free_bytes, spare), store_room(&h->store));
    return heap_groups_within(h->store.granule, h->most_groups, h->store.held + room);
}

cairn_status heap_map(heap *h, cairn_u32 groups) {
    size_t free_bytes = 0;
    TRY(context_free_memory(h->context, &free_bytes));
    if (groups_in_reach(h, free_bytes, 0) < groups) {
        pools_yield_all(h->store.device);
        TRY(context_free_memory(h->context, &free_bytes));
    }
    const cairn_status status =
        groups_in_reach(h, free_bytes, 0) < groups ? CAIRN_OUT_OF_MEMORY : extend(h, groups);
    if (status == CAIRN_OUT_OF_MEMORY) {
        error_set("out of memory on device %d: a heap asked for %s, and holds %s; cairn holds %s "
                  "on the device, which has %s free. Free some, or raise CAIRN_LIMIT if it is set",
                  h->store.device, SIZE_TEXT(heap_size(h->store.granule, h->most_groups, groups)),
                  SIZE_TEXT(h->store.held), SIZE_TEXT(store_device_held(h->store.device)),
                  SIZE_TEXT(free_bytes));
    }
    return status;
}

void heap_answer(heap *h) {
    cairn_mailbox *box = h->mailbox.host;
    if (box) {
        cairn_store64(&box->answer, (cairn_u64)h->answered << 32 | heap_groups(h));
    }
}

/* Maps a step ahead, and at least up to `needed`. False if pools may soon have room for that. */
static bool grow_for_kernels(heap *h, cairn_u32 needed) {
    const cairn_u32 groups = heap_groups(h);
    const cairn_u32 step =
        cairn_most(cairn_most(SMALLEST_STEP, cairn_least(groups, DOUBLING_UP_TO)), groups / 4);
    const cairn_u32 wanted = cairn_least(cairn_most(groups + step, needed), h->most_groups);
    size_t free_bytes = 0;
    bool may_come = false;
    int mode = 0; /* never restored: the thread is ours */
    if (driver_relax_capture(&mode) != DRV_SUCCESS || context_probe(h->context) != DRV_SUCCESS ||
        context_free_memory(h->context, &free_bytes) != CAIRN_OK) {
        return true;
    }
    if (needed > groups && groups_in_reach(h, free_bytes, LEFT_TO_OTHERS) < wanted) {
        may_come = pools_yield(h->store.device);
        context_free_memory(h->context, &free_bytes);
    }
    const cairn_u32 ahead = cairn_least(wanted, groups_in_reach(h, free_bytes, LEFT_TO_OTHERS));
    if (ahead > needed && ahead > groups) {
        extend(h, ahead);
    }
    if (needed > heap_groups(h) && needed <= groups_in_reach(h, free_bytes, 0)) {
        extend(h, needed);
    }
    h->growths += heap_groups(h) > groups;
    return heap_groups(h) >= needed || !may_come;
}

/* The work that pools wait for may be queued behind the kernel that asks, so a run of requests
 * waits for it once.
 */
static bool is_out_of_patience(heap *h) {
    const uint64_t now = clock_microseconds();
    if (h->waiting_since == 0 || now - h->last_wait > MICROSECONDS_FOR_POOLS) {
        h->waiting_since = now;
    }
    h->last_wait = now;
    return now - h->waiting_since > MICROSECONDS_FOR_POOLS;
}

static void serve(heap *h, cairn_u64 request, cairn_u32 nearing) {
    const cairn_u32 groups = heap_groups(h);
    const cairn_u32 serial = (cairn_u32)(request >> 32);
    const cairn_u32 needed = serial != h->answered ? (cairn_u32)request : 0;
    bool is_settled = true;
    if (needed > groups || (nearing != h->neared && nearing == groups)) {
        is_settled = grow_for_kernels(h, needed);
    }
    h->neared = nearing;
    if (is_settled) {
        h->waiting_since = 0;
    }
    if (is_settled || is_out_of_patience(h)) {
        h->answered = serial;
    }
    heap_answer(h);
}

bool heap_poll(service_client *client) {
    heap *h = (heap *)client;
    if (pthread_mutex_trylock(&h->lock) != 0) {
        return false;
    }
    const cairn_mailbox *box = h->mailbox.host;
    const cairn_u64 request = cairn_load64(&box->request);
    const cairn_u32 nearing = (cairn_u32)cairn_load64(&box->nearing);
    const bool has_news = request >> 32 != h->answered || nearing != h->neared;
    if (has_news) {
        serve(h, request, nearing);
    }
    pthread_mutex_unlock(&h->lock);
    return has_news;
}
