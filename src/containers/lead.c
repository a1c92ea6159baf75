#include "containers/lead.h"

#include "base/error.h"
#include "containers/life.h"

#define ORDERING "ordering two streams"

cairn_status lead_take(const visit *v) {
    lead *l = &v->container->lead;
    TRY(lead_follow(v));
    if (v->call.order != CALL_ORDERED || marker_record(&l->end, v->stream) != DRV_SUCCESS) {
        return visit_wait(v);
    }
    l->stream = v->call.id;
    return CAIRN_OK;
}

/* A graph cannot wait for an event from outside, so there the host does. */
cairn_status lead_follow(const visit *v) {
    lead *l = &v->container->lead;
    if (!l->end.event || l->stream == v->call.id) {
        return CAIRN_OK;
    }
    if (v->call.order == CALL_ORDERED) {
        return driver_status(marker_hold_back(&l->end, v->stream), ORDERING);
    }
    TRY(driver_status(driver.event_synchronize(l->end.event), ORDERING));
    marker_clear(&l->end);
    return CAIRN_OK;
}
