#include "containers/post.h"

#include "base/error.h"
#include "driver/capture.h"
#include "pool/yield.h"
#include "vm/service.h"

#include <pthread.h>
#include <stdlib.h>

enum { BOXES = 255 };

typedef struct pinned_sheet {
    cairn_u64 bell;
    struct {
        _Alignas(128) cairn_range_mailbox mailbox;
    } boxes[BOXES];
} pinned_sheet;

typedef struct sheet {
    service_client client; /* first, so that a client is its sheet */
    context *context;
    mailbox memory;
    post_reader read;
    bool is_served;
    _Atomic(void *) owners[BOXES];
    atomic_uint reach; /* no box from here on has been opened */

    /* Under the lock. */
    struct sheet *next;
    unsigned open_count;

    /* The service's own. */
    bool is_unfinished[BOXES];
    bool has_unfinished;
} sheet;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sheet *sheets;

static bool has_request(const cairn_mailbox *box) {
    return cairn_load64(&box->request) >> 32 != cairn_load64(&box->answer) >> 32;
}

static bool poll_sheet(service_client *client) {
    sheet *s = (sheet *)client;
    pinned_sheet *pinned = s->memory.host;
    const bool has_rung = cairn_load64(&pinned->bell) && cairn_swap64(&pinned->bell, 0);
    if (!has_rung && !s->has_unfinished) {
        return false;
    }
    s->has_unfinished = false;
    for (unsigned i = 0; i < s->reach; i++) {
        void *owner = s->owners[i];
        const bool is_due = s->is_unfinished[i] || has_request(&pinned->boxes[i].mailbox.common);
        s->is_unfinished[i] = owner && is_due && s->read(owner);
        s->has_unfinished |= s->is_unfinished[i];
    }
    return true;
}

static void list_sheet(sheet *s) {
    pthread_mutex_lock(&lock);
    s->next = sheets;
    sheets = s;
    pthread_mutex_unlock(&lock);
}

/* The service may close a box, so its lock is never taken under ours. */
static cairn_status add_sheet(context *ctx, post_reader read) {
    sheet *s = calloc(1, sizeof *s);
    if (!s) {
        return FAIL_HOST_MEMORY();
    }
    s->client.poll = poll_sheet;
    s->context = ctx;
    s->read = read;
    cairn_status status = mailbox_open(&s->memory, sizeof(pinned_sheet));
    if (status == CAIRN_OK) {
        status = service_add(&s->client);
    }
    s->is_served = status == CAIRN_OK;
    if (s->is_served) {
        pools_begin_yielding(ctx->device);
    }
    list_sheet(s);
    return status;
}

static void open_in(sheet *s, post_box *box, void *owner) {
    unsigned i = 0;
    while (s->owners[i]) {
        i++;
    }
    pinned_sheet *for_kernels = (pinned_sheet *)s->memory.device;
    *box = (post_box){.sheet = s,
                      .host = &((pinned_sheet *)s->memory.host)->boxes[i].mailbox,
                      .mailbox = &for_kernels->boxes[i].mailbox,
                      .bell = &for_kernels->bell};
    cairn_store64(&box->host->common.request, 0);
    cairn_store64(&box->host->common.answer, 0);
    cairn_store64(&box->host->end, 0);
    s->owners[i] = owner;
    s->reach = cairn_most(s->reach, i + 1);
    s->open_count++;
}

cairn_status post_open(post_box *box, context *ctx, post_reader read, void *owner) {
    for (;;) {
        pthread_mutex_lock(&lock);
        sheet *s = sheets;
        while (s &&
               (s->context != ctx || s->read != read || !s->is_served || s->open_count == BOXES)) {
            s = s->next;
        }
        if (s) {
            open_in(s, box, owner);
        }
        pthread_mutex_unlock(&lock);
        if (s) {
            return CAIRN_OK;
        }
        TRY(add_sheet(ctx, read));
    }
}

void post_close(post_box *box) {
    sheet *s = box->sheet;
    if (s) {
        const pinned_sheet *pinned = s->memory.host;
        const size_t offset = (uintptr_t)box->host - (uintptr_t)pinned->boxes;
        pthread_mutex_lock(&lock);
        s->owners[offset / sizeof *pinned->boxes] = NULL;
        s->open_count--;
        pthread_mutex_unlock(&lock);
    }
    *box = (post_box){0};
}

static cairn_status release_sheet(sheet *s) {
    if (s->is_served) {
        service_remove(&s->client);
        pools_end_yielding();
        s->is_served = false;
    }
    const drv_result state = context_enter_if_alive(s->context);
    TRY(driver_status(state == DRV_CONTEXT_DESTROYED ? DRV_SUCCESS : state, "entering a context"));
    const cairn_status status = mailbox_close(&s->memory, s->context);
    if (state == DRV_SUCCESS) {
        context_leave();
    }
    return status;
}

static sheet *take_empty_sheets(void) {
    sheet *taken = NULL;
    pthread_mutex_lock(&lock);
    for (sheet **link = &sheets; *link;) {
        sheet *s = *link;
        if (s->open_count == 0) {
            *link = s->next;
            s->next = taken;
            taken = s;
        } else {
            link = &s->next;
        }
    }
    pthread_mutex_unlock(&lock);
    return taken;
}

cairn_status post_trim(void) {
    cairn_status first_failure = CAIRN_OK;
    for (sheet *s = take_empty_sheets(), *next = NULL; s; s = next) {
        next = s->next;
        /* Unpinning may wait for the device. */
        const bool must_stay = capture_forbids_fence(s->context);
        const cairn_status status = must_stay ? CAIRN_OK : release_sheet(s);
        if (must_stay || status != CAIRN_OK) {
            list_sheet(s);
        } else {
            free(s);
        }
        first_failure = first_failure == CAIRN_OK ? status : first_failure;
    }
    return first_failure;
}
