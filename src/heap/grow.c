#include "heap/grow.h"

#include "base/clock.h"
#include "base/error.h"

/* A step adds a quarter, or doubles a small heap that has used up the last one quickly. In groups.
 */
enum { SMALLEST_STEP = 8, DOUBLING_UP_TO = 64 };
enum { QUICK_MICROSECONDS = 1000 };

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

/* How many groups it could have with `more` bytes. */
static cairn_u32 groups_in_reach(const heap *h, size_t more) {
    return heap_groups_within(h->store.granule, h->most_groups, h->store.held + more);
}

static size_t bytes_missing(const heap *h, cairn_u32 groups) {
    return size_excess(heap_size(h->store.granule, h->most_groups, groups), h->store.held);
}

typedef struct extension {
    heap *heap;
    cairn_u32 groups;
} extension;

static cairn_status extend_within(const supply *found, void *user) {
    const extension *e = user;
    return found->utmost < bytes_missing(e->heap, e->groups) ? CAIRN_OUT_OF_MEMORY
                                                             : extend(e->heap, e->groups);
}

cairn_status heap_map(heap *h, cairn_u32 groups) {
    if (groups <= heap_groups(h)) {
        return CAIRN_OK;
    }
    const size_t missing = bytes_missing(h, groups);
    supply found;
    const cairn_status status = supply_for_host(h->context, &h->store, missing, extend_within,
                                                &(extension){h, groups}, &found);
    if (status == CAIRN_OUT_OF_MEMORY) {
        error_set("out of memory on device %d: a heap asked for %s, and holds %s; cairn holds %s "
                  "on the device, which has %s free. Free some, or raise CAIRN_LIMIT if it is set",
                  h->store.device, SIZE_TEXT(heap_size(h->store.granule, h->most_groups, groups)),
                  SIZE_TEXT(h->store.held), SIZE_TEXT(store_device_held(h->store.device)),
                  SIZE_TEXT(found.free_bytes));
        store_note_failure(&h->store, missing, CAIRN_ANY_STREAM);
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
    const bool is_hurried = clock_microseconds() - h->grown_at < QUICK_MICROSECONDS;
    const cairn_u32 step = cairn_most(cairn_most(SMALLEST_STEP, groups / 4),
                                      is_hurried ? cairn_least(groups, DOUBLING_UP_TO) : 0);
    const cairn_u32 wanted = cairn_least(cairn_most(groups + step, needed), h->most_groups);
    const supply found =
        supply_for_kernel(h->context, &h->store, needed > groups ? bytes_missing(h, wanted) : 0);
    const cairn_u32 ahead = cairn_least(wanted, groups_in_reach(h, found.ahead));
    const bool is_in_reach = needed <= groups_in_reach(h, found.utmost);
    if (ahead > needed && ahead > groups) {
        extend(h, ahead);
    }
    if (needed > heap_groups(h) && is_in_reach) {
        extend(h, needed);
    }
    h->growths += heap_groups(h) > groups;
    h->grown_at = clock_microseconds();
    return heap_groups(h) >= needed || !found.may_rise;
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
    if (supply_is_answer_due(&h->wait, is_settled)) {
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
