#include "containers/size.h"

#include "base/error.h"
#include "containers/aside.h"
#include "containers/demand.h"
#include "containers/lead.h"
#include "containers/life.h"
#include "containers/room.h"
#include "containers/send.h"
#include "containers/zeros.h"
#include "vm/service.h"

static cairn_status inspect(const visit *v, cairn_range *image, size_t from, size_t to) {
    container *c = v->container;
    *image = (cairn_range){0};
    if (!c->is_shared) {
        return CAIRN_OK;
    }
    TRY(visit_forbid_capture(v));
    TRY(cairn_copy((char *)image + from, (char *)c->range + from, to - from, v->stream));
    if (!cairn_is_within(image->counter, image->end, c->row_bits) ||
        !tally_is_within(tally_unpack(c, image->end), room_offered(c))) {
        return FAIL(CAIRN_BUSY,
                    "%s: kernels are still growing the %s, or have overwritten its records. Order "
                    "the stream after them, or pass CAIRN_ANY_STREAM",
                    v->function, container_noun(c->shape.kind));
    }
    c->size = tally_unpack(c, image->counter);
    room_drop_spares(c);
    return CAIRN_OK;
}

cairn_status size_inspect_all(const visit *v, cairn_range *image) {
    return inspect(v, image, 0, sizeof *image);
}

/* The driver makes threads take turns at a download as long as the whole. */
cairn_status size_inspect(const visit *v, cairn_range *image) {
    TRY(inspect(v, image, offsetof(cairn_range, failures), offsetof(cairn_range, most)));
    return image->failures == v->container->reported_failures ? CAIRN_OK
                                                              : size_inspect_all(v, image);
}

static const char *advice(const container *c, const cairn_range *image) {
    if (c->shape.is_jagged && c->size.rows == container_most(c).rows) {
        return "But it has all the rows that it can count. A lower limit on its elements allows "
               "more, up to 2^30";
    }
    if (image->stalled_since || !image->bell) {
        return "Memory could not be mapped while they ran: reserve it before the launch";
    }
    if (!c->has_limit && c->parts[VALUES].most < store_capacity(&c->store)) {
        return "Free some memory; or if it needs more addresses, give it a limit, which it then "
               "reserves";
    }
    return "Free some memory, or raise its limit or CAIRN_LIMIT if one is set";
}

cairn_status size_report(const visit *v, const cairn_range *image) {
    container *c = v->container;
    const uint64_t refused = image->failures - c->reported_failures;
    const uint64_t units = image->failed_units - c->reported_failed_units;
    const uint64_t bad_requests = image->bad_requests - c->reported_bad_requests;
    const char *noun = container_noun(c->shape.kind);
    if (bad_requests > 0) {
        c->reported_bad_requests = image->bad_requests;
        return FAIL(CAIRN_BAD_ARGUMENT,
                    "%s: %llu calls by kernels added nothing, because their element size, row "
                    "length or alignment does not suit the %s",
                    v->function, (cairn_u64)bad_requests, noun);
    }
    if (refused == 0) {
        return CAIRN_OK;
    }
    c->reported_failures = image->failures;
    c->reported_failed_units = image->failed_units;
    return FAIL(CAIRN_OUT_OF_MEMORY,
                "%s: %llu calls by kernels, for %s in all, were refused for want of memory and "
                "added nothing. The %s has all the rest, %s, and may grow to %s. %s",
                v->function, (cairn_u64)refused, SIZE_TEXT(units * c->shape.unit), noun,
                SIZE_TEXT(c->size.units * c->shape.unit), SIZE_TEXT(c->parts[VALUES].most),
                advice(c, image));
}

cairn_status size_learn_to_change(const visit *v) {
    TRY(visit_forbid_capture(v));
    cairn_range image;
    TRY(size_inspect(v, &image));
    return size_report(v, &image);
}

/* The end of the visit frees the old block, or undoes this. */
static cairn_status leave_small_block(const visit *v, tally amount, bool is_exact) {
    container *c = v->container;
    if (c->small && v->call.order == CALL_CAPTURING) {
        return FAIL(CAIRN_UNSUPPORTED,
                    "%s would move a small vector, which cannot be part of a capture. Take its "
                    "first view before the capture",
                    v->function);
    }
    TRY(room_map(v->function, c, amount, is_exact));
    TRY(cairn_copy_async((void *)c->parts[VALUES].memory.segment.base, c->small,
                         c->size.units * c->shape.unit, v->stream));
    c->small_size = 0;
    return CAIRN_OK;
}

cairn_status size_make_room(const visit *v, tally amount, bool is_exact) {
    container *c = v->container;
    if (c->small_size == 0) {
        return room_map(v->function, c, amount, is_exact);
    }
    if (amount.units > c->small_size / c->shape.unit) {
        return leave_small_block(v, amount, is_exact);
    }
    if (c->small || amount.units == 0) {
        return CAIRN_OK;
    }
    /* A block that was taken in a capture would be the graph's. */
    const bool is_capturing = v->call.order == CALL_CAPTURING;
    return cairn_alloc(&c->small, c->small_size, is_capturing ? CAIRN_ANY_STREAM : v->stream);
}

static cairn_status tell_kernels(const visit *v, tally amount, tally end) {
    container *c = v->container;
    const cairn_u64 words[] = {tally_pack(c, amount), tally_pack(c, end)};
    return c->is_shared ? send_own(v, &c->range->counter, words, sizeof words) : CAIRN_OK;
}

cairn_status size_set(const visit *v, tally amount) {
    container *c = v->container;
    TRY(tell_kernels(v, amount, room_offered(c)));
    c->size = amount;
    /* Or a call on another stream could read the old size, and add over this one's elements. Only
     * this call's work is left to wait for. It cannot be taken back, so a failure is the next's. */
    if (c->is_shared && v->call.order == CALL_ORDERED) {
        marker_await_stream(c->context, v->stream);
    }
    return CAIRN_OK;
}

cairn_status size_cut(const visit *v, tally kept) {
    const container *c = v->container;
    /* Once it is shared, setting the size waits for the stream. */
    if (!c->is_shared && kept.units + kept.rows < c->size.units + c->size.rows) {
        TRY(lead_take(v));
    }
    return size_set(v, kept);
}

cairn_status size_clear(const visit *v) {
    container *c = v->container;
    if (v->call.order == CALL_CAPTURING) {
        TRY(size_share(v)); /* the graph will change the size, as a kernel would */
    }
    if (c->is_shared) {
        return send_zeros(v, &c->range->counter, sizeof c->range->counter);
    }
    c->size = (tally){0};
    return CAIRN_OK;
}

cairn_status size_trim(const visit *v) {
    container *c = v->container;
    TRY(size_learn_to_change(v));
    tally left;
    if (!room_plan_shrink(c, c->size, &left)) {
        return CAIRN_OK;
    }
    TRY(zeros_forget(v));
    TRY(tell_kernels(v, c->size, left));
    TRY(visit_wait(v));
    return room_shrink(c, c->size);
}

cairn_status size_share(const visit *v) {
    container *c = v->container;
    service_wake();
    TRY(zeros_forget(v));
    if (c->is_shared) {
        return CAIRN_OK;
    }
    if (c->small_size > 0) {
        TRY(leave_small_block(v, c->size, true));
    }
    TRY(demand_open_to_kernels(v->function, c));
    if (!c->range) {
        void *block = NULL;
        TRY(aside_alloc(c->context, &block, sizeof *c->range));
        c->range = block;
    }
    const cairn_range image = {.counter = tally_pack(c, c->size),
                               .end = tally_pack(c, room_offered(c)),
                               .most = tally_pack(c, container_most(c)),
                               .mailbox = c->box.mailbox,
                               .bell = c->box.bell};
    /* Not on the call's stream: a graph must not repeat it, nor another stream's view outrun it. */
    TRY(aside_copy(c->context, c->range, &image, sizeof image));
    c->is_shared = true;
    recent_forget(&c->recent);
    service_wake();
    return CAIRN_OK;
}
