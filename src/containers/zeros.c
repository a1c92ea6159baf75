#include "containers/zeros.h"

#include "base/error.h"
#include "containers/lead.h"
#include "containers/room.h"
#include "containers/send.h"

cairn_status zeros_forget(const visit *v) {
    v->container->zeros.end = 0;
    return lead_follow(v);
}

static cairn_status fill(const visit *v, size_t from, size_t to) {
    const size_t unit = v->container->shape.unit;
    return send_zeros(v, container_data(v->container) + (from * unit), (to - from) * unit);
}

cairn_status zeros_extend(const visit *v, size_t size) {
    container *c = v->container;
    zeros *z = &c->zeros;
    TRY(lead_follow(v));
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
        TRY(end > size ? lead_take(v) : CAIRN_OK);
        z->end = end;
    }
    z->size = size;
    return CAIRN_OK;
}
