/* Statistics and the checker, for every kind of container. */
#ifndef CAIRN_CONTAINERS_UPKEEP_H
#define CAIRN_CONTAINERS_UPKEEP_H

#include "containers/container.h"

cairn_status container_get_stats(const visit *v, cairn_container_stats *stats);
cairn_status container_check(const visit *v);

/* Refuses `count` things from `first` on, unless they lie among the `size` that there are. */
cairn_status container_check_range(const visit *v, size_t first, size_t count, size_t size);

#endif
