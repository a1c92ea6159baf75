#include "containers/addresses.h"

#include "base/error.h"
#include "containers/leftovers.h"

/* The n-th container that exists reserves about an n-th of this. So the first hundred can each
 * fill a device of 80 GiB, and 40,000 take under half of a process's addresses. */
#define ADDRESSES_TO_SHARE (8192 * GIB)

static atomic_size_t reservations;

/* Leaves the counter room for all claims that can be under way: see CAIRN_MOST_THREADS. */
static cairn_u32 row_bits_for(size_t most_units) {
    const size_t highest = (2 * most_units) + ((size_t)CAIRN_MOST_THREADS * CAIRN_SHORT_CLAIM);
    return (cairn_u32)__builtin_clzl(highest) - 1;
}

static cairn_status reserve_part(container *c, part *p, size_t least, size_t share) {
    const size_t wanted = size_max(least, size_min(p->most, share));
    TRY(leftovers_open(&c->store, &p->memory, least, wanted));
    p->offered = p->memory.mapped;
    p->most = size_min(p->most, p->memory.segment.size);
    return CAIRN_OK;
}

static cairn_status reserve_parts(container *c) {
    part *values = &c->parts[VALUES];
    const size_t share = ADDRESSES_TO_SHARE / (reservations + 1);
    const size_t least = c->has_limit ? values->most : size_max(c->shape.unit, c->small_size);
    TRY(reserve_part(c, values, least, share));
    reservations++;
    if (!c->shape.is_jagged) {
        return CAIRN_OK;
    }
    c->row_bits = row_bits_for(values->most / c->shape.unit);
    const size_t most_rows = ((size_t)1 << c->row_bits) - 1 - CAIRN_MOST_THREADS;
    c->parts[OFFSETS].most = size_min((most_rows + 1) * sizeof(size_t), store_capacity(&c->store));
    return reserve_part(c, &c->parts[OFFSETS], sizeof(size_t), share);
}

cairn_status addresses_reserve(const char *function, container *c) {
    if (c->parts[VALUES].memory.segment.size > 0) {
        return CAIRN_OK;
    }
    if (!driver.facts[c->store.device].virtual_memory) {
        return FAIL(CAIRN_UNSUPPORTED,
                    "%s: device %d lacks the virtual memory management that growing in place needs",
                    function, c->store.device);
    }
    pthread_mutex_lock(&c->mapping);
    const cairn_status status = reserve_parts(c);
    pthread_mutex_unlock(&c->mapping);
    if (status == CAIRN_OUT_OF_MEMORY) {
        return FAIL(status,
                    "%s: the driver has no addresses to grow into, with %zu containers in the "
                    "process. Give them lower limits",
                    function, (size_t)reservations);
    }
    return status;
}

cairn_status addresses_release(container *c) {
    post_close(&c->box);
    const bool has_addresses = c->parts[VALUES].memory.segment.size > 0;
    TRY(leftovers_close(&c->store, &c->parts[OFFSETS].memory));
    TRY(leftovers_close(&c->store, &c->parts[VALUES].memory));
    reservations -= has_addresses;
    return CAIRN_OK;
}
