/* What the driver knows of an address. */
#ifndef CAIRN_DRIVER_POINTER_H
#define CAIRN_DRIVER_POINTER_H

#include "driver/driver.h"

typedef enum memory_kind {
    MEMORY_PAGEABLE, /* or no memory at all: the driver does not know it */
    MEMORY_PINNED,
    MEMORY_MANAGED,
    MEMORY_DEVICE
} memory_kind;

typedef struct pointer_facts {
    memory_kind kind;
    int device;

    /* Of its allocation, registration or reservation; zeros if pageable. */
    uintptr_t start;
    uintptr_t end;
} pointer_facts;

cairn_status pointer_examine(uintptr_t address, pointer_facts *out);

#endif
