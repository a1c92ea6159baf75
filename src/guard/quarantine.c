#include "guard/quarantine.h"

#include "base/error.h"
#include "base/invariant.h"
#include "base/patience.h"
#include "driver/capture.h"
#include "driver/marker.h"
#include "guard/exit.h"

#include <pthread.h>
#include <stdlib.h>

#define QUARANTINE_BYTES (256 * MIB)
enum { QUARANTINE_BLOCKS = 4096 };

/* A fenced block keeps only addresses once it is freed, and those are this much cheaper. */
enum { ADDRESSES_FOR_A_BYTE = 256 };

/* A free adds at most one block to those that wait, so looking past several keeps up. */
enum { MISSES_IN_A_CALL = 4 };

enum { MICROSECONDS_WHILE_OVERDUE = 1000 };

typedef struct queue {
    ward *first;
    ward *last;
    size_t count;
} queue;

/* Each device has its own, and so has pinned memory. Under `cairn run` a release waits for its
 * device's work, which a free on another device must not do. */
typedef struct cell {
    queue blocks;
    size_t weight;
} cell;

/* On the stack of a free. Any thread may be the one that checks the block. */
typedef struct verdict {
    bool is_in;
    finding finding;
} verdict;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static queue waiting;
static cell held[MAX_DEVICES + 1];
static queue buried;
static finding unconfessed;

/* A block whose free gave up on it. Until its work ends, other frees wait only briefly. */
static ward *overdue;

/* At exit the lock may be this very thread's, if that was called from a signal handler. */
static bool lock_unless_stuck(void) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 2;
    return pthread_mutex_timedlock(&lock, &deadline) == 0;
}

static void push(queue *q, ward *w) {
    w->next = NULL;
    *(q->first ? &q->last->next : &q->first) = w;
    q->last = w;
    q->count++;
}

static void push_front(queue *q, ward *w) {
    w->next = q->first;
    q->last = q->first ? q->last : w;
    q->first = w;
    q->count++;
}

static ward *pop(queue *q) {
    ward *w = q->first;
    q->first = w->next;
    q->count--;
    return w;
}

static cell *cell_of(const ward *w) {
    return &held[w->kind == CAIRN_KIND_PINNED ? MAX_DEVICES : w->device];
}

/* ---- Checking. What was reported once is not looked at again ---- */

static drv_result inspect_guards(ward *w) {
    if (!w->has_patterns || w->front_size + w->back_size == 0) {
        return DRV_SUCCESS;
    }
    damage before;
    damage after;
    const drv_result result = pattern_check_guards(w, &before, &after);
    if (result == DRV_SUCCESS) {
        finding *first = w->verdict ? &w->verdict->finding : &unconfessed;
        finding_report_damage(w, &after, first);
        finding_report_damage(w, &before, first);
        w->front_size = before.kind == DAMAGE_NONE ? w->front_size : 0;
        w->back_size = after.kind == DAMAGE_NONE ? w->back_size : 0;
    }
    return result;
}

static drv_result inspect_poison(ward *w) {
    if (!w->has_patterns) {
        return DRV_SUCCESS;
    }
    damage found;
    const drv_result result = pattern_check_freed(w, &found);
    if (result == DRV_SUCCESS) {
        finding_report_damage(w, &found, &unconfessed);
        w->has_patterns = found.kind == DAMAGE_NONE;
    }
    return result;
}

/* ---- From waiting to held to released ---- */

static void stop_waiting(ward *w) {
    if (w->verdict) {
        w->verdict->is_in = true;
        w->verdict = NULL;
    }
    overdue = overdue == w ? NULL : overdue;
}

static void release(ward *w) {
    stop_waiting(w);
    roll_remove(w);
    w->supplier->release(w);
    free(w);
}

static void hold(ward *w) {
    stop_waiting(w);
    if (w->is_fenced || !w->has_patterns) {
        w->has_patterns = false;
        w->supplier->close(w);
    } else {
        pattern_lay_freed(w);
    }
    cell_of(w)->weight += w->weight;
    push(&cell_of(w)->blocks, w);
}

/* For a ward in no queue. True if it has moved on. */
static bool settle(ward *w) {
    if (ward_is_lost(w)) {
        release(w);
        return true;
    }
    if (w->supplier->poll(w) != DRV_SUCCESS || pattern_finish(w) != DRV_SUCCESS ||
        inspect_guards(w) != DRV_SUCCESS) {
        return false;
    }
    w->weight /= w->is_fenced ? ADDRESSES_FOR_A_BYTE : 1;
    if (w->skips_quarantine || w->weight > QUARANTINE_BYTES) {
        release(w);
    } else {
        hold(w);
    }
    return true;
}

/* False if the driver fails, and the block then stays. */
static bool let_go(ward *w) {
    if (!ward_is_lost(w) &&
        (pattern_finish(w) != DRV_SUCCESS || inspect_poison(w) != DRV_SUCCESS)) {
        return false;
    }
    cell_of(w)->weight -= w->weight;
    release(w);
    return true;
}

/* Offers `take` the owner's wards, or with NULL all. It is true for one that has moved on. */
static void sift(queue *q, bool (*take)(ward *w), const void *owner) {
    for (size_t left = q->count; left > 0; left--) {
        ward *w = pop(q);
        if ((owner && w->owner != owner) || !take(w)) {
            push(q, w);
        }
    }
}

static void sift_held(bool (*take)(ward *w), const void *owner) {
    for (size_t i = 0; i <= MAX_DEVICES; i++) {
        sift(&held[i].blocks, take, owner);
    }
}

/* Each call does a little of what earlier ones had to leave. */
static void move_on(cell *c) {
    for (size_t misses = 0; misses < size_min(waiting.count, MISSES_IN_A_CALL);) {
        ward *w = pop(&waiting);
        if (!settle(w)) {
            push(&waiting, w);
            misses++;
        }
    }
    while (c->weight > QUARANTINE_BYTES || c->blocks.count > QUARANTINE_BLOCKS) {
        ward *w = pop(&c->blocks);
        if (!let_go(w)) {
            push(&c->blocks, w);
            break;
        }
    }
}

/* The ward is in the queue of those that wait, where another thread may settle it. */
static void await(ward *w, const verdict *v) {
    for (patience wait = {0}; !v->is_in;) {
        const drv_result state = w->supplier->poll(w);
        if (state == DRV_SUCCESS) {
            ward *taken = NULL;
            while ((taken = pop(&waiting)) != w) {
                push(&waiting, taken);
            }
            if (!settle(w)) {
                push(&waiting, w);
            }
        }
        if (state != DRV_NOT_READY) {
            return;
        }
        pthread_mutex_unlock(&lock);
        const uint64_t waited = patience_wait(&wait);
        pthread_mutex_lock(&lock);
        if (!v->is_in && waited > (overdue ? MICROSECONDS_WHILE_OVERDUE : MICROSECONDS_FOR_WORK)) {
            overdue = overdue ? overdue : w;
            return;
        }
    }
}

cairn_status quarantine_receive(ward *w, const call_site *site) {
    verdict v = {0};
    cell *c = cell_of(w);
    pthread_mutex_lock(&lock);
    roll_mark_freed(w, site);
    if (overdue && overdue->supplier->poll(overdue) != DRV_NOT_READY) {
        overdue = NULL;
    }
    w->verdict = &v;
    push_front(&waiting, w);
    await(w, &v);
    if (!v.is_in) {
        w->verdict = NULL; // NOLINT(clang-analyzer-unix.Malloc): a released ward's verdict is in
    }
    move_on(c);
    pthread_mutex_unlock(&lock);
    return finding_status(&v.finding);
}

/* ---- Live blocks ---- */

static bool let_go_if_lost(ward *w) {
    return ward_is_lost(w) && let_go(w);
}

static void bury(void) {
    for (ward *w = roll_after(NULL), *next = NULL; w; w = next) {
        next = roll_after(w);
        if (!ward_is_lost(w)) {
            continue;
        }
        roll_remove(w);
        if (roll_sight(w).state == WARD_LIVE) {
            w->supplier->release(w);
            push(&buried, w);
        }
    }
    sift_held(let_go_if_lost, NULL);
}

void quarantine_bury(void) {
    if (lock_unless_stuck()) {
        bury();
        pthread_mutex_unlock(&lock);
    }
}

cairn_status quarantine_admit(ward *w, bool wants_patterns) {
    if (wants_patterns) {
        exit_watch();
    }
    const drv_result result = wants_patterns ? pattern_lay_new(w) : DRV_SUCCESS;
    if (result != DRV_SUCCESS) {
        /* Nothing that an allocation asks of the driver here is short of room. */
        driver_status(result, "laying a block's guards");
        return result == DRV_DEINITIALIZED ? CAIRN_NO_DRIVER : CAIRN_DRIVER_ERROR;
    }
    w->label = label_current();
    if (roll_enter(w)) {
        return CAIRN_OK;
    }
    quarantine_bury();
    return roll_enter(w) ? CAIRN_OK
                         : FAIL(CAIRN_DRIVER_ERROR, "the driver gave addresses that are in use");
}

void quarantine_discard(ward *w) {
    pthread_mutex_lock(&lock);
    roll_mark_freed(w, NULL);
    w->has_patterns = false;
    w->skips_quarantine = true;
    push(&waiting, w);
    pthread_mutex_unlock(&lock);
}

static cairn_status shrink_locked(ward *w, size_t size, bool is_quiet, block_shrinker *shrink) {
    verdict v = {0};
    if (is_quiet) {
        w->verdict = &v;
        const drv_result result = inspect_guards(w);
        w->verdict = NULL;
        TRY(driver_status(result, "checking a block's guards"));
    }
    uintptr_t room_end = 0;
    TRY(shrink(w, size, is_quiet, &room_end));
    roll_resize(w, size);
    if (is_quiet) {
        const size_t weight = w->weight;
        ward_set_guards(w, w->place.start - w->front_size, room_end);
        w->weight = w->is_fenced ? weight : w->weight;
        if (w->has_patterns) {
            pattern_lay_guards(w);
        }
    }
    return finding_status(&v.finding);
}

cairn_status quarantine_shrink(ward *w, size_t size, bool is_quiet, block_shrinker *shrink) {
    pthread_mutex_lock(&lock);
    const cairn_status status = shrink_locked(w, size, is_quiet, shrink);
    pthread_mutex_unlock(&lock);
    return status;
}

void quarantine_exempt(ward *w) {
    pthread_mutex_lock(&lock);
    inspect_guards(w);
    w->has_patterns = false;
    w->skips_quarantine = true;
    pthread_mutex_unlock(&lock);
}

/* ---- All blocks ---- */

static bool settle_unchecked(ward *w) {
    if (w->may_be_filling || w->verdict || w->supplier->poll(w) != DRV_SUCCESS) {
        return false;
    }
    release(w);
    return true;
}

static bool let_go_unchecked(ward *w) {
    w->has_patterns = false;
    return !w->may_be_filling && let_go(w);
}

void quarantine_recall(const void *owner, bool may_wait) {
    if ((may_wait ? pthread_mutex_lock(&lock) : pthread_mutex_trylock(&lock)) == 0) {
        sift(&waiting, may_wait ? settle : settle_unchecked, owner);
        sift_held(may_wait ? let_go : let_go_unchecked, owner);
        pthread_mutex_unlock(&lock);
    }
}

cairn_status quarantine_confess(void) {
    pthread_mutex_lock(&lock);
    const cairn_status status = finding_status(&unconfessed);
    *unconfessed.text = '\0';
    pthread_mutex_unlock(&lock);
    return status;
}

/* Reading another would start a context. */
static bool is_in_reach(const ward *w) {
    return w->context->device == w->device && context_probe(w->context) == DRV_SUCCESS &&
           !ward_is_lost(w);
}

static void inspect_all(void) {
    for (ward *w = roll_after(NULL); w; w = roll_after(w)) {
        if (roll_sight(w).state != WARD_FREED && is_in_reach(w)) {
            inspect_guards(w);
        }
    }
    for (ward *w = waiting.first; w; w = w->next) {
        if (is_in_reach(w)) {
            inspect_guards(w);
        }
    }
    for (const cell *c = held; c <= &held[MAX_DEVICES]; c++) {
        for (ward *w = c->blocks.first; w; w = w->next) {
            if (is_in_reach(w)) {
                inspect_poison(w);
            }
        }
    }
}

/* A stray write may still be queued. */
static void let_work_finish(void) {
    for (context *ctx = context_first(); ctx && driver.context_record; ctx = ctx->next) {
        marker end = {.context = ctx};
        if (context_probe(ctx) == DRV_SUCCESS && !capture_forbids_fence(ctx) &&
            marker_record_context(&end) == DRV_SUCCESS) {
            marker_passes_within(&end, MICROSECONDS_FOR_WORK);
        }
        marker_clear(&end);
    }
}

void quarantine_inspect_all(bool may_fence) {
    int mode = 0;
    if (driver_relax_capture(&mode) != DRV_SUCCESS) {
        return;
    }
    if (lock_unless_stuck()) {
        if (may_fence) {
            let_work_finish();
        }
        inspect_all();
        pthread_mutex_unlock(&lock);
    }
    driver_restore_capture(mode);
}

static void visit_if_leaked(const ward *w, void (*visit)(const sighting *block, void *user),
                            void *user) {
    const sighting block = roll_sight(w);
    if (block.state == WARD_LIVE && !block.is_no_leak) {
        visit(&block, user);
    }
}

void quarantine_each_leak(void (*visit)(const sighting *block, void *user), void *user) {
    if (!lock_unless_stuck()) {
        return;
    }
    for (const ward *w = roll_after(NULL); w; w = roll_after(w)) {
        visit_if_leaked(w, visit, user);
    }
    for (const ward *w = buried.first; w; w = w->next) {
        visit_if_leaked(w, visit, user);
    }
    pthread_mutex_unlock(&lock);
}

static const char *check_queue(const queue *q, size_t *listed, size_t *weight) {
    size_t count = 0;
    for (const ward *w = q->first; w; w = w->next, count++) {
        REQUIRE(w->state == WARD_FREED && !w->verdict, "a ward in quarantine is still in use");
        REQUIRE(w->next || w == q->last, "a queue has lost its end");
        *listed += w->is_listed;
        *weight += w->weight;
    }
    REQUIRE(count == q->count, "a queue's count is wrong");
    return NULL;
}

const char *quarantine_check(void) {
    size_t freed = 0;
    size_t queued = 0;
    size_t weight = 0;
    PASS_ON(roll_check(&freed));
    PASS_ON(check_queue(&waiting, &queued, &weight));
    for (const cell *c = held; c <= &held[MAX_DEVICES]; c++) {
        weight = 0;
        PASS_ON(check_queue(&c->blocks, &queued, &weight));
        REQUIRE(weight == c->weight, "a quarantine's weight is wrong");
    }
    REQUIRE(queued == freed, "a freed ward is in no queue");
    return NULL;
}
