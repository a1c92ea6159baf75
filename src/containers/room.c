#include "containers/room.h"

#include "base/error.h"
#include "containers/addresses.h"
#include "containers/mapping.h"

static cairn_status refuse_size(const char *function, const container *c, tally amount) {
    const tally most = container_most(c);
    const char *noun = container_noun(c->shape.kind);
    if (amount.rows > most.rows) {
        return FAIL(CAIRN_OUT_OF_MEMORY,
                    "%s: %zu rows are more than the %zu that this %s can count. A lower limit on "
                    "its elements allows more, up to 2^30",
                    function, amount.rows, most.rows, noun);
    }
    if (amount.units > PTRDIFF_MAX / c->shape.unit) {
        return FAIL(CAIRN_BAD_ARGUMENT, "%s: the new size of the %s has overflowed", function,
                    noun);
    }
    const char *reason =
        c->has_limit
            ? "its limit allows"
            : "it has addresses for. Give it a limit, which it then reserves; or raise `ulimit -v`";
    if (c->parts[VALUES].most == store_capacity(&c->store)) {
        reason = "the device and CAIRN_LIMIT allow";
    }
    return FAIL(CAIRN_OUT_OF_MEMORY, "%s: the %s would take %s, which is more than the %s that %s",
                function, noun, SIZE_TEXT(amount.units * c->shape.unit),
                SIZE_TEXT(c->parts[VALUES].most), reason);
}

/* Gives how many bytes would have to be mapped; with none, the amount is now on offer. */
static size_t offer_if_mapped(container *c, tally amount) {
    pthread_mutex_lock(&c->mapping);
    const size_t missing = plan_bytes_missing(c, plan_for(c, amount));
    if (missing == 0 && !tally_is_within(amount, mapping_offered(c))) {
        mapping_offer_all(c);
    }
    pthread_mutex_unlock(&c->mapping);
    return missing;
}

typedef struct wish {
    container *container;
    tally amount;
    bool is_exact;
} wish;

static cairn_status map_within(const supply *found, void *user) {
    const wish *w = user;
    container *c = w->container;
    pthread_mutex_lock(&c->mapping);
    const plan needed = plan_for(c, w->amount);
    plan wanted = needed;
    for (int i = 0; i < PARTS && !w->is_exact; i++) {
        const size_t mapped = c->parts[i].memory.mapped;
        wanted.bytes[i] = needed.bytes[i] > mapped ? mapping_step_past(c, &c->parts[i], mapped) : 0;
    }
    const cairn_status status = mapping_grow(c, needed, wanted, found, true);
    pthread_mutex_unlock(&c->mapping);
    return status;
}

cairn_status room_map(const char *function, container *c, tally amount, bool is_exact) {
    if (tally_is_within(amount, container_most(c))) {
        TRY(addresses_reserve(function, c));
    }
    if (!tally_is_within(amount, container_most(c))) {
        return refuse_size(function, c, amount);
    }
    const size_t missing = offer_if_mapped(c, amount);
    if (missing == 0) {
        return CAIRN_OK;
    }
    supply found;
    const cairn_status status = supply_for_host(c->context, &c->store, missing, map_within,
                                                &(wish){c, amount, is_exact}, &found);
    if (status == CAIRN_OUT_OF_MEMORY) {
        error_set(
            "%s: out of memory on device %d: the %s holds %s and needs %s more; cairn holds "
            "%s on the device, which has %s free. Free some, or raise CAIRN_LIMIT if it is set",
            function, c->store.device, container_noun(c->shape.kind), SIZE_TEXT(c->store.held),
            SIZE_TEXT(missing), SIZE_TEXT(store_device_held(c->store.device)),
            SIZE_TEXT(found.free_bytes));
        store_note_failure(&c->store, missing, CAIRN_ANY_STREAM);
    }
    return status;
}

tally room_offered(container *c) {
    pthread_mutex_lock(&c->mapping);
    const tally amount = mapping_offered(c);
    pthread_mutex_unlock(&c->mapping);
    return amount;
}

static size_t kept_size(container *c, int which, tally amount) {
    const size_t least = part_bytes_for(c, which, c->least_kept);
    return growable_shrunk_size(&c->store, &c->parts[which].memory,
                                size_max(part_bytes_for(c, which, amount), least));
}

bool room_plan_shrink(container *c, tally amount, tally *left) {
    pthread_mutex_lock(&c->mapping);
    mapping_drop_spares(c);
    const size_t values = kept_size(c, VALUES, amount);
    const size_t offsets = kept_size(c, OFFSETS, amount);
    *left = tally_within(c, values, offsets);
    const bool gives_back = values + offsets < c->store.held;
    pthread_mutex_unlock(&c->mapping);
    return gives_back;
}

cairn_status room_shrink(container *c, tally amount) {
    cairn_status status = CAIRN_OK;
    pthread_mutex_lock(&c->mapping);
    for (int i = 0; i < PARTS && status == CAIRN_OK; i++) {
        status = growable_shrink(&c->store, &c->parts[i].memory, kept_size(c, i, amount));
    }
    mapping_offer_all(c);
    pthread_mutex_unlock(&c->mapping);
    return status;
}

void room_drop_spares(container *c) {
    pthread_mutex_lock(&c->mapping);
    mapping_drop_spares(c);
    pthread_mutex_unlock(&c->mapping);
}
