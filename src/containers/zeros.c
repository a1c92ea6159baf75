#include "containers/zeros.h"

#include "base/error.h"
#include "containers/life.h"
#include "containers/room.h"
#include "containers/send.h"

#define ORDERING "ordering two streams"

/* A graph cannot wait for an event from outside, so there the host does. */
static cairn_status follow_fill(const visit *v) {
    zeros *z = &v->container->zeros;
    if (!z->filled.event || z->stream == v->call.id) {
        return CAIRN_OK;
    }
    if (v->call.order == CALL_ORDERED) {
        return driver_status(marker_hold_back(&z->filled, v->stream), ORDERING);
    }
    TRY(driver_status(driver.event_synchronize(z->filled.event), ORDERING));
    marker_clear(&z->filled);
    return CAIRN_OK;
}

cairn_status zeros_forget(const visit *v) {
    v->container->zeros.end = 0;
    return follow_fill(v);
}

static cairn_status fill(const visit *v, size_t from, size_t to) {
    const size_t unit = v->container->shape.unit;
    return send_zeros(v, container_data(v->container) + (from * unit), (to - from) * unit);
}

cairn_status zeros_extend(const visit *v, size_t size) {
    container *c = v->container;
    zeros *z = &c->zeros;
    TRY(follow_fill(v));
    if (z->end == 0 || z->size != c->size.units) {
        z->run_start = z->end = c->size.units;
    }
    z->size = c->size.units;
    if (size > z->end) {
        const bool may_clear_ahead =
            !c->is_shared && c->small_size == 0 && v->call.order == CALL_ORDERED;
        const size_t ahead = may_clear_ahead ? c->size.units - z->run_start : 0;
        const size_t end = ahead > 0 ? size_min(size + ahead, room_offered(c).units) : size;
        TRY(fill(v, z->end, end));
        if (end > size && marker_record(&z->filled, v->stream) != DRV_SUCCESS) {
            TRY(visit_wait(v));
        }
        z->stream = end > size ? v->call.id : z->stream;
        z->end = end;
    }
    z->size = size;
    return CAIRN_OK;
}
