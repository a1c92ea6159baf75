#include "driver/pointer.h"

#include "base/error.h"

cairn_status pointer_examine(uintptr_t address, pointer_facts *out) {
    unsigned type = 0;
    unsigned is_managed = 0;
    int device = 0;
    drv_address start = 0;
    size_t size = 0;
    int attributes[] = {DRV_POINTER_MEMORY_TYPE, DRV_POINTER_IS_MANAGED, DRV_POINTER_DEVICE_ORDINAL,
                        DRV_POINTER_RANGE_START, DRV_POINTER_RANGE_SIZE};
    void *values[] = {&type, &is_managed, &device, &start, &size};
    TRY(driver_status(
        driver.pointer_attributes(sizeof values / sizeof *values, attributes, values, address),
        "examining a pointer"));
    *out = (pointer_facts){.kind = MEMORY_PAGEABLE};
    if (type != 0) {
        const memory_kind unmanaged = type == DRV_MEMORY_TYPE_HOST ? MEMORY_PINNED : MEMORY_DEVICE;
        *out = (pointer_facts){.kind = is_managed ? MEMORY_MANAGED : unmanaged,
                               .device = device,
                               .start = start,
                               .end = start + size};
    }
    return CAIRN_OK;
}
