/* What the process may do with its own memory, learnt without touching a page. */
#ifndef CAIRN_SIM_PROTECTION_H
#define CAIRN_SIM_PROTECTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether all of the range is mapped and readable, and with `write` also writable. */
bool protection_allows(uintptr_t base, size_t size, bool write);

#endif
