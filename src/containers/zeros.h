/* Clearing the elements that a resize adds. Queueing a fill costs more than filling megabytes, so
 * a run of resizes clears ahead, by at most as much as the run has added. */
#ifndef CAIRN_CONTAINERS_ZEROS_H
#define CAIRN_CONTAINERS_ZEROS_H

#include "containers/container.h"

/* Clears from the size up to `size`, for which there is room. */
cairn_status zeros_extend(const visit *v, size_t size);

/* Before anything else is put past the size, or the memory there goes back. */
cairn_status zeros_forget(const visit *v);

#endif
