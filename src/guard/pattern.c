#include "guard/pattern.h"

#include <stdlib.h>
#include <string.h>

#define LARGEST_READ MIB
#define POISONED_END (32 * MIB)

/* One piece of work on a block. After a failure, further steps do nothing. */
typedef struct job {
    const ward *ward;
    drv_stream stream; /* NULL where the host reaches the memory itself */
    drv_result result;
} job;

/* Virtual and pinned memory outlive the context that they were allocated in. */
static drv_result find_context(const ward *w, context **out) {
    *out = w->home ? w->home : w->context;
    const drv_result state = (*out)->device == w->device ? context_probe(*out) : DRV_INVALID_DEVICE;
    if (state == DRV_SUCCESS || w->home) {
        return state;
    }
    return context_on_device(w->device, NULL, out) == CAIRN_OK ? DRV_SUCCESS : DRV_INVALID_CONTEXT;
}

/* Managed memory goes through the driver too: some devices forbid the host it while kernels run. */
static job begin(const ward *w) {
    job j = {.ward = w};
    if (w->kind == CAIRN_KIND_PINNED) {
        return j;
    }
    context *ctx = NULL;
    j.result = find_context(w, &ctx);
    if (j.result == DRV_SUCCESS) {
        j.result = context_enter(ctx);
    }
    if (j.result == DRV_SUCCESS) {
        j.result = context_own_stream(ctx, &j.stream);
        if (j.result != DRV_SUCCESS) {
            j.stream = NULL;
            context_leave();
        }
    }
    return j;
}

static void wait_for(job *j) {
    if (j->result == DRV_SUCCESS && j->stream) {
        j->result = driver.stream_synchronize(j->stream);
    }
}

static drv_result end(const job *j) {
    if (j->stream) {
        context_leave();
    }
    return j->result;
}

/* ---- Writing ---- */

static void fill(job *j, uintptr_t start, size_t size, unsigned char byte) {
    if (j->result != DRV_SUCCESS || size == 0) {
        return;
    }
    if (j->stream) {
        j->result = driver.fill8_async(start, byte, size, j->stream);
    } else {
        memset((void *)start, byte, size);
    }
}

/* Managed and simulated memory take pages only as they are touched, and a block may be mostly
 * unused. */
static void poison_new(job *j) {
    const ward *w = j->ward;
    const bool is_sparse = w->kind == CAIRN_KIND_MANAGED || driver.is_simulated;
    if (is_sparse && ward_size(w) > 2 * POISONED_END) {
        fill(j, w->place.start, POISONED_END, BYTE_NEW);
        fill(j, w->place.end - POISONED_END, POISONED_END, BYTE_NEW);
    } else {
        fill(j, w->place.start, ward_size(w), BYTE_NEW);
    }
}

static void fill_guards(job *j) {
    const ward *w = j->ward;
    fill(j, w->place.start - w->front_size, w->front_size, BYTE_GUARD);
    fill(j, w->back_start, w->back_size, BYTE_GUARD);
}

static drv_result end_filling(job *j, ward *w) {
    wait_for(j);
    w->has_patterns = j->result == DRV_SUCCESS;
    w->may_be_filling = !w->has_patterns;
    return end(j);
}

drv_result pattern_lay_new(ward *w) {
    job j = begin(w);
    fill_guards(&j);
    poison_new(&j);
    return end_filling(&j, w);
}

drv_result pattern_lay_guards(ward *w) {
    job j = begin(w);
    fill_guards(&j);
    return end_filling(&j, w);
}

drv_result pattern_lay_freed(ward *w) {
    job j = begin(w);
    fill(&j, w->place.start, ward_size(w), BYTE_FREED);
    return end_filling(&j, w);
}

drv_result pattern_finish(ward *w) {
    if (!w->may_be_filling) {
        return DRV_SUCCESS;
    }
    job j = begin(w);
    wait_for(&j);
    w->may_be_filling = j.result != DRV_SUCCESS;
    return end(&j);
}

/* ---- Reading ---- */

static void compare(const unsigned char *bytes, size_t size, ptrdiff_t offset, damage_kind kind,
                    damage *found) {
    const unsigned char expected = kind == DAMAGE_ONCE_FREED ? BYTE_FREED : BYTE_GUARD;
    if (bytes[0] == expected && memcmp(bytes, bytes + 1, size - 1) == 0) {
        return;
    }
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] != expected) {
            found->kind = kind;
            found->last = offset + (ptrdiff_t)i;
            found->first = found->bytes++ == 0 ? found->last : found->first;
        }
    }
}

static void check(job *j, uintptr_t start, size_t size, damage_kind kind, damage *found) {
    unsigned char few[WIDEST_GUARD];
    unsigned char *many = j->stream && size > sizeof few ? malloc(LARGEST_READ) : NULL;
    unsigned char *copy = many ? many : few;
    const size_t step = many ? LARGEST_READ : sizeof few;
    for (uintptr_t at = start; at < start + size && j->result == DRV_SUCCESS; at += step) {
        const size_t part = size_min(step, start + size - at);
        if (j->stream) {
            j->result = driver.copy_async((uintptr_t)copy, at, part, j->stream);
            wait_for(j);
        }
        if (j->result == DRV_SUCCESS) {
            compare(j->stream ? copy : (const unsigned char *)at, part,
                    (ptrdiff_t)(at - j->ward->place.start), kind, found);
        }
    }
    free(many);
}

drv_result pattern_check_guards(const ward *w, damage *before, damage *after) {
    *before = (damage){0};
    *after = (damage){0};
    job j = begin(w);
    check(&j, w->place.start - w->front_size, w->front_size, DAMAGE_BEFORE, before);
    check(&j, w->back_start, w->back_size, DAMAGE_AFTER, after);
    return end(&j);
}

drv_result pattern_check_freed(const ward *w, damage *found) {
    *found = (damage){0};
    job j = begin(w);
    check(&j, w->place.start, ward_size(w), DAMAGE_ONCE_FREED, found);
    return end(&j);
}
