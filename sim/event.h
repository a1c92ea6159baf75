/* Events. All of it needs the lock. */
#ifndef CAIRN_SIM_EVENT_H
#define CAIRN_SIM_EVENT_H

#include "context.h"

/* What the event last recorded outside of a capture; NULL for none, or for a dead event. */
sim_work *event_work(drv_event event);

void events_drop_context(const sim_context *context);

#endif
