/* A container's size: learning it from kernels, changing it, and sharing it with them. */
#ifndef CAIRN_CONTAINERS_SIZE_H
#define CAIRN_CONTAINERS_SIZE_H

#include "containers/container.h"

/* Brings `size` up to date, and fills in `image` as the device has it, or with zeros. */
cairn_status size_inspect_all(const visit *v, cairn_range *image);

/* The same, with only as much of the image as size_report needs. */
cairn_status size_inspect(const visit *v, cairn_range *image);

/* Fails, once, if the image shows that kernels have been refused. */
cairn_status size_report(const visit *v, const cairn_range *image);

/* Inspects and reports, for a call that goes on to queue work. */
cairn_status size_learn_to_change(const visit *v);

/* Makes `amount` fit. A small vector may move. */
cairn_status size_make_room(const visit *v, tally amount, bool is_exact);

/* `amount` fits. */
cairn_status size_set(const visit *v, tally amount);

/* The same for a size that is no larger. What is added next follows the stream's work so far. */
cairn_status size_cut(const visit *v, tally kept);

cairn_status size_clear(const visit *v);
cairn_status size_trim(const visit *v);

/* From now on kernels may change it. */
cairn_status size_share(const visit *v);

#endif
