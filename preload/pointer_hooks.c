/* The hooks that ask about a block, or leave a mark on it that its next owner must not find. */
#include "preload/budget.h"
#include "preload/lookup.h"
#include "preload/session.h"

drv_result cuPointerGetAttribute(void *value, int attribute, drv_address address) {
    budget_complete_free(address);
    return FORWARD(cuPointerGetAttribute, value, attribute, address);
}

drv_result cuPointerGetAttributes(unsigned count, int *attributes, void **values,
                                  drv_address address) {
    budget_complete_free(address);
    return FORWARD(cuPointerGetAttributes, count, attributes, values, address);
}

drv_result cuMemGetAddressRange_v2(drv_address *base, size_t *size, drv_address address) {
    budget_complete_free(address);
    return FORWARD(cuMemGetAddressRange_v2, base, size, address);
}

static void spoil(drv_address address, size_t size) {
    budget_complete_free(address);
    if (session_is_on()) {
        stock_spoil(address, size);
    }
}

drv_result cuPointerSetAttribute(const void *value, int attribute, drv_address address) {
    spoil(address, 1);
    return FORWARD(cuPointerSetAttribute, value, attribute, address);
}

drv_result cuIpcGetMemHandle(void *handle, drv_address address) {
    spoil(address, 1);
    return FORWARD(cuIpcGetMemHandle, handle, address);
}

drv_result cuMemGetHandleForAddressRange(void *handle, drv_address address, size_t size, int type,
                                         unsigned long long flags) {
    spoil(address, size);
    return FORWARD(cuMemGetHandleForAddressRange, handle, address, size, type, flags);
}
