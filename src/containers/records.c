#include "containers/records.h"

#include "base/error.h"
#include "base/forever.h"
#include "containers/addresses.h"
#include "containers/leftovers.h"
#include "pool/registry.h"
#include "pool/yield.h"

#include <string.h>

typedef struct queue {
    container *first;
    container *last;
    size_t length;
} queue;

/* `lock` guards the queues. `releasing` is held by whoever takes from `closing`, also while it
 * waits for the GPU; so those who may not wait only try it. Who must see them all holds it alone.
 */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t releasing = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static queue closing;
static queue vacant; /* the oldest is reused first, so that stale handles stay stale for long */

enum { LEAST_VACANT = 64 };

static void put(queue *q, container *c) {
    pthread_mutex_lock(&lock);
    c->next = NULL;
    *(q->first ? &q->last->next : &q->first) = c;
    q->last = c;
    q->length++;
    pthread_mutex_unlock(&lock);
}

static container *take(queue *q, size_t least_left) {
    pthread_mutex_lock(&lock);
    container *c = q->length > least_left ? q->first : NULL;
    if (c) {
        q->first = c->next;
        q->length--;
    }
    pthread_mutex_unlock(&lock);
    return c;
}

static size_t closing_count(void) {
    pthread_mutex_lock(&lock);
    const size_t count = closing.length;
    pthread_mutex_unlock(&lock);
    return count;
}

/* Gives CAIRN_BUSY, with no message, if it is still in use. Needs the capture mode relaxed. */
static cairn_status release(container *c, bool may_wait) {
    drv_result result = marker_query(&c->last_use);
    if (result == DRV_NOT_READY && may_wait) {
        result = driver.event_synchronize(c->last_use.event);
    }
    if (result != DRV_SUCCESS) {
        return result == DRV_NOT_READY
                   ? CAIRN_BUSY
                   : driver_status(result, "waiting for a destroyed container's work");
    }
    if ((may_wait ? pthread_mutex_lock : pthread_mutex_trylock)(&c->mapping) != 0) {
        return CAIRN_BUSY;
    }
    const cairn_status status = addresses_release(c);
    if (status == CAIRN_OK) {
        marker_clear(&c->last_use);
        marker_clear(&c->lead.end);
        recent_forget(&c->recent);
        memset(&c->shape, 0, sizeof *c - offsetof(container, shape));
    }
    pthread_mutex_unlock(&c->mapping);
    return status;
}

/* Tries the `most` oldest. Gives the first failure, or CAIRN_BUSY if any is still in use. */
static cairn_status release_oldest(int device, size_t most, bool may_wait) {
    cairn_status outcome = CAIRN_OK;
    for (size_t left = size_min(most, closing_count()); left > 0; left--) {
        container *c = take(&closing, 0);
        if (!c) {
            break;
        }
        const bool is_meant = device == EVERY_DEVICE || device == c->store.device;
        const cairn_status status = is_meant ? release(c, may_wait) : CAIRN_OK;
        put(is_meant && status == CAIRN_OK ? &vacant : &closing, c);
        outcome = outcome == CAIRN_OK ? status : outcome;
    }
    return outcome;
}

static cairn_status release_closing(int device, bool may_wait) {
    if ((may_wait ? pthread_rwlock_wrlock : pthread_rwlock_trywrlock)(&releasing) != 0) {
        return CAIRN_BUSY;
    }
    const cairn_status outcome = release_oldest(device, SIZE_MAX, may_wait);
    pthread_rwlock_unlock(&releasing);
    return outcome;
}

static bool yield(int device, bool may_wait) {
    const bool is_pending = release_closing(device, may_wait) == CAIRN_BUSY;
    leftovers_release(device);
    return is_pending;
}

static cairn_status trim(void) {
    const cairn_status status = release_closing(EVERY_DEVICE, true);
    const cairn_status of_leftovers = leftovers_release(EVERY_DEVICE);
    const cairn_status of_sheets = post_trim();
    TRY(status);
    return of_leftovers == CAIRN_OK ? of_sheets : of_leftovers;
}

/* Two for each that comes, so that the queue drains at a constant cost for a call. */
static void release_a_few(container *newest) {
    int mode = 0;
    const bool is_relaxed = driver_relax_capture(&mode) == DRV_SUCCESS;
    if (newest) {
        put(is_relaxed && release(newest, false) == CAIRN_OK ? &vacant : &closing, newest);
    }
    if (is_relaxed && pthread_rwlock_tryrdlock(&releasing) == 0) {
        release_oldest(EVERY_DEVICE, 2, false);
        pthread_rwlock_unlock(&releasing);
    }
    if (is_relaxed) {
        driver_restore_capture(mode);
    }
}

container *records_take(void) {
    static trim_hook hook = {.trim = trim};
    registry_add_trim_hook(&hook);
    pools_yield_hook = yield;
    if (closing_count() > 0) {
        release_a_few(NULL);
    }
    container *c = take(&vacant, LEAST_VACANT);
    if (!c) {
        c = forever_alloc(sizeof *c);
        if (c) {
            c->self = c;
            pthread_mutex_init(&c->calls, NULL);
            pthread_mutex_init(&c->mapping, NULL);
        }
    }
    return c;
}

bool records_have(const container *c) {
    return c->self == c;
}

void records_close(container *c) {
    release_a_few(c);
}
