/* Work on one stream that touches what lies past a container's size: a fill ahead of it, or the
 * uses of what was cut off. Other streams do not know of it, and must follow it before they add
 * there. */
#ifndef CAIRN_CONTAINERS_LEAD_H
#define CAIRN_CONTAINERS_LEAD_H

#include "containers/container.h"

/* Makes the work now queued on the call's stream part of it. Not in a capture. */
cairn_status lead_take(const visit *v);

cairn_status lead_follow(const visit *v);

#endif
