#include "containers/upkeep.h"

#include "base/error.h"
#include "base/invariant.h"
#include "containers/life.h"
#include "containers/room.h"
#include "containers/size.h"

#include <stdlib.h>

cairn_status container_get_stats(const visit *v, cairn_container_stats *stats) {
    if (!stats) {
        return FAIL(CAIRN_BAD_ARGUMENT, "%s: `stats` is NULL", v->function);
    }
    container *c = v->container;
    cairn_range image;
    TRY(size_inspect_all(v, &image));
    const size_t unit = c->shape.unit;
    const size_t small_bytes = c->small ? c->small_size : 0;
    const size_t capacity = c->small_size > 0 ? small_bytes / unit : room_offered(c).units;
    pthread_mutex_lock(&c->mapping);
    *stats = (cairn_container_stats){.used_bytes = c->size.units * unit,
                                     .capacity_bytes = capacity * unit,
                                     .most_bytes = container_most(c).units * unit,
                                     .held_bytes = c->store.held + small_bytes,
                                     .most_rows = container_most(c).rows,
                                     .growths = c->growths,
                                     .failures = image.failures,
                                     .failed_bytes = image.failed_units * unit,
                                     .stalls = image.stalls,
                                     .bad_requests = image.bad_requests};
    pthread_mutex_unlock(&c->mapping);
    return CAIRN_OK;
}

static const char *check_parts(const container *c) {
    size_t mapped = 0;
    for (int i = 0; i < PARTS; i++) {
        const part *p = &c->parts[i];
        REQUIRE(p->offered <= p->memory.mapped, "memory is on offer that is not mapped");
        REQUIRE(p->memory.mapped <= p->memory.segment.size, "it is mapped past its addresses");
        REQUIRE(part_bytes_for(c, i, c->size) <= (c->small_size > 0 ? c->small_size : p->offered),
                "its size is more than its memory holds");
        mapped += p->memory.mapped;
    }
    const bool has_debris =
        c->parts[VALUES].memory.has_debris || c->parts[OFFSETS].memory.has_debris;
    REQUIRE(mapped == c->store.held || has_debris, "it holds other memory than is mapped");
    REQUIRE(tally_is_within(c->size, container_most(c)), "its size is above its limit");
    return NULL;
}

static const char *check_range(const container *c, const cairn_range *image) {
    const tally offered = tally_within(c, c->parts[VALUES].offered, c->parts[OFFSETS].offered);
    REQUIRE(cairn_load64(&c->box.host->end) == tally_pack(c, offered),
            "its mailbox does not say what is on offer");
    REQUIRE(image->most == tally_pack(c, container_most(c)) && image->mailbox == c->box.mailbox &&
                image->bell == c->box.bell,
            "its records on the device were overwritten");
    REQUIRE(image->long_units == 0, "a claim was never finished");
    REQUIRE(image->failures >= c->reported_failures, "refusals were lost");
    return NULL;
}

static const char *check_offsets(const container *c, const size_t *offsets) {
    const tally size = c->size;
    REQUIRE(offsets[0] == 0, "the first row does not start at 0");
    for (size_t row = 0; row < size.rows; row++) {
        REQUIRE(offsets[row] <= offsets[row + 1], "a row ends before it starts");
        REQUIRE(!recent_has(&c->recent, row) || recent_start_of(&c->recent, row) == offsets[row],
                "a row does not start where the host put it");
    }
    REQUIRE(offsets[size.rows] == size.units, "the last row does not end where the elements do");
    return NULL;
}

static cairn_status read_and_check_offsets(const visit *v, const char **broken) {
    const container *c = v->container;
    const size_t bytes = (c->size.rows + 1) * sizeof(size_t);
    size_t *offsets = malloc(bytes);
    if (!offsets) {
        return FAIL_HOST_MEMORY();
    }
    const cairn_status status = cairn_copy(offsets, container_offsets(c), bytes, v->stream);
    *broken = status == CAIRN_OK ? check_offsets(c, offsets) : NULL;
    free(offsets);
    return status;
}

cairn_status container_check(const visit *v) {
    container *c = v->container;
    TRY(visit_forbid_capture(v));
    cairn_range image;
    TRY(size_inspect_all(v, &image));
    pthread_mutex_lock(&c->mapping);
    const char *broken = check_parts(c);
    if (!broken && c->is_shared) {
        broken = check_range(c, &image);
    }
    pthread_mutex_unlock(&c->mapping);
    if (!broken && c->shape.is_jagged) {
        TRY(read_and_check_offsets(v, &broken));
    }
    return broken ? FAIL(CAIRN_BAD_ARGUMENT, "the %s is damaged: %s", container_noun(c->shape.kind),
                         broken)
                  : CAIRN_OK;
}

cairn_status container_check_range(const visit *v, size_t first, size_t count, size_t size) {
    if (first <= size && count <= size - first) {
        return CAIRN_OK;
    }
    return FAIL(CAIRN_BAD_ARGUMENT, "%s: %zu from index %zu on are out of range: the %s has %zu",
                v->function, count, first, container_noun(v->container->shape.kind), size);
}
