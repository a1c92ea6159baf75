#include "deep/frontier.h"

#include "base/patience.h"

void pile_put(pile *p, bundle *b) {
    spin_lock(&p->lock);
    b->next = LOAD_RELAXED(p->top);
    STORE_RELAXED(p->top, b);
    spin_unlock(&p->lock);
}

bundle *pile_take(pile *p) {
    if (!LOAD_RELAXED(p->top)) {
        return NULL;
    }
    spin_lock(&p->lock);
    bundle *b = LOAD_RELAXED(p->top);
    if (b) {
        STORE_RELAXED(p->top, b->next);
    }
    spin_unlock(&p->lock);
    return b;
}

bundle *frontier_new_bundle(frontier *f) {
    bundle *b = pile_take(&f->spare);
    b = b ? b : scratch_take(f->memory, sizeof *b);
    if (b) {
        b->count = 0;
    }
    return b;
}

void frontier_offer(frontier *f, bundle *b) {
    f->unfinished++;
    pile_put(&f->ready, b);
}

bundle *frontier_await(frontier *f, uint64_t microseconds) {
    for (patience wait = {0}; f->unfinished > 0;) {
        bundle *b = pile_take(&f->ready);
        if (b || patience_wait(&wait) > microseconds) {
            return b;
        }
    }
    return NULL;
}

void frontier_finish(frontier *f) {
    f->unfinished--;
}

bool frontier_set_aside(frontier *f, pile *p, bundle **filling, task t) {
    bundle *b = *filling ? *filling : frontier_new_bundle(f);
    if (!b) {
        return false;
    }
    b->tasks[b->count++] = t;
    *filling = b->count < BUNDLE_TASKS ? b : NULL;
    if (!*filling) {
        pile_put(p, b);
    }
    return true;
}
