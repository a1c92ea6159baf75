#include "containers/leftovers.h"

#include "base/error.h"
#include "base/size.h"

#include <pthread.h>

enum { MOST_LEFTOVERS = 16 };

/* Vacant while its range is closed. One that the driver failed to take back has nothing mapped. */
typedef struct leftover {
    store store;
    growable range;
} leftover;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static leftover leftovers[MOST_LEFTOVERS];
static unsigned evictions;

/* The device's budget stays charged. */
static void hand_over(store *to, growable *heir, store *from, growable *range) {
    to->held += range->mapped;
    from->held -= range->mapped;
    *heir = *range;
    *range = (growable){0};
}

/* Among many containers, each wants a slightly different share of the addresses. */
static bool suits(const leftover *l, int device, size_t size) {
    const size_t reserved = l->range.segment.size;
    return l->range.mapped > 0 && l->store.device == device && size <= reserved &&
           reserved <= size + (size / 4);
}

static bool inherit(store *s, growable *g, size_t size) {
    pthread_mutex_lock(&lock);
    for (leftover *l = leftovers; l < leftovers + MOST_LEFTOVERS && g->mapped == 0; l++) {
        if (suits(l, s->device, size)) {
            hand_over(s, g, &l->store, &l->range);
        }
    }
    pthread_mutex_unlock(&lock);
    return g->mapped > 0;
}

cairn_status leftovers_open(store *s, growable *g, size_t least, size_t wanted) {
    if (inherit(s, g, round_up(wanted, s->granule))) {
        growable_note_opened(s, g);
        return CAIRN_OK;
    }
    const cairn_status status = growable_open(s, g, wanted, wanted);
    if (status != CAIRN_OUT_OF_MEMORY) {
        return status;
    }
    TRY(leftovers_release(EVERY_DEVICE));
    return growable_open(s, g, least, wanted);
}

/* With none vacant they give way in turn, so that sizes which are no longer asked for do not stay.
 */
static leftover *choose_place(void) {
    for (leftover *l = leftovers; l < leftovers + MOST_LEFTOVERS; l++) {
        if (l->range.segment.size == 0) {
            return l;
        }
    }
    return &leftovers[evictions++ % MOST_LEFTOVERS];
}

cairn_status leftovers_close(store *s, growable *g) {
    if (g->mapped != s->granule || g->has_debris) {
        return growable_close(s, g);
    }
    growable_note_freed(g, CAIRN_ANY_STREAM);
    pthread_mutex_lock(&lock);
    leftover *l = choose_place();
    const cairn_status status = growable_close(&l->store, &l->range);
    if (status == CAIRN_OK) {
        l->store.device = s->device;
        l->store.granule = s->granule;
        hand_over(&l->store, &l->range, s, g);
    }
    pthread_mutex_unlock(&lock);
    return status;
}

cairn_status leftovers_release(int device) {
    cairn_status status = CAIRN_OK;
    pthread_mutex_lock(&lock);
    for (leftover *l = leftovers; l < leftovers + MOST_LEFTOVERS && status == CAIRN_OK; l++) {
        if (device == EVERY_DEVICE || device == l->store.device) {
            status = growable_close(&l->store, &l->range);
        }
    }
    pthread_mutex_unlock(&lock);
    return status;
}
