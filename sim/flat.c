/* The calls that copy and fill one stretch of bytes. */
#include "copy.h"

#include <string.h>

static drv_result copy(drv_address dst, side to, drv_address src, side from, size_t size,
                       drv_stream stream, call_form form) {
    const sim_transfer transfer = {
        .dst.address = dst, .src.address = src, .row_bytes = size, .rows = 1, .slices = 1};
    return copy_submit(transfer, to, from, stream, form);
}

static drv_result fill(drv_address dst, const void *value, size_t value_size, size_t count,
                       drv_stream stream, call_form form) {
    REQUIRE(dst % value_size == 0 && count <= SIZE_MAX / value_size);
    sim_transfer transfer = {.dst.address = dst,
                             .row_bytes = count * value_size,
                             .rows = 1,
                             .slices = 1,
                             .pattern_size = value_size};
    memcpy(transfer.pattern, value, value_size);
    return fill_submit(transfer, stream, form);
}

drv_result cuMemcpy(drv_address dst, drv_address src, size_t size) {
    ENTER(cuMemcpy);
    return copy(dst, SIDE_ANY, src, SIDE_ANY, size, NULL, BLOCKING);
}

drv_result cuMemcpyHtoD_v2(drv_address dst, const void *src, size_t size) {
    ENTER(cuMemcpyHtoD_v2);
    return copy(dst, SIDE_DEVICE, (uintptr_t)src, SIDE_HOST, size, NULL, BLOCKING);
}

drv_result cuMemcpyDtoH_v2(void *dst, drv_address src, size_t size) {
    ENTER(cuMemcpyDtoH_v2);
    return copy((uintptr_t)dst, SIDE_HOST, src, SIDE_DEVICE, size, NULL, BLOCKING);
}

drv_result cuMemcpyDtoD_v2(drv_address dst, drv_address src, size_t size) {
    ENTER(cuMemcpyDtoD_v2);
    return copy(dst, SIDE_DEVICE, src, SIDE_DEVICE, size, NULL, BLOCKING);
}

drv_result cuMemcpyAsync(drv_address dst, drv_address src, size_t size, drv_stream stream) {
    ENTER(cuMemcpyAsync);
    return copy(dst, SIDE_ANY, src, SIDE_ANY, size, stream, ASYNC);
}

drv_result cuMemcpyHtoDAsync_v2(drv_address dst, const void *src, size_t size, drv_stream stream) {
    ENTER(cuMemcpyHtoDAsync_v2);
    return copy(dst, SIDE_DEVICE, (uintptr_t)src, SIDE_HOST, size, stream, ASYNC);
}

drv_result cuMemcpyDtoHAsync_v2(void *dst, drv_address src, size_t size, drv_stream stream) {
    ENTER(cuMemcpyDtoHAsync_v2);
    return copy((uintptr_t)dst, SIDE_HOST, src, SIDE_DEVICE, size, stream, ASYNC);
}

drv_result cuMemcpyDtoDAsync_v2(drv_address dst, drv_address src, size_t size, drv_stream stream) {
    ENTER(cuMemcpyDtoDAsync_v2);
    return copy(dst, SIDE_DEVICE, src, SIDE_DEVICE, size, stream, ASYNC);
}

drv_result cuMemsetD8_v2(drv_address dst, unsigned char value, size_t count) {
    ENTER(cuMemsetD8_v2);
    return fill(dst, &value, sizeof value, count, NULL, BLOCKING);
}

drv_result cuMemsetD16_v2(drv_address dst, unsigned short value, size_t count) {
    ENTER(cuMemsetD16_v2);
    return fill(dst, &value, sizeof value, count, NULL, BLOCKING);
}

drv_result cuMemsetD32_v2(drv_address dst, unsigned value, size_t count) {
    ENTER(cuMemsetD32_v2);
    return fill(dst, &value, sizeof value, count, NULL, BLOCKING);
}

drv_result cuMemsetD8Async(drv_address dst, unsigned char value, size_t count, drv_stream stream) {
    ENTER(cuMemsetD8Async);
    return fill(dst, &value, sizeof value, count, stream, ASYNC);
}

drv_result cuMemsetD16Async(drv_address dst, unsigned short value, size_t count,
                            drv_stream stream) {
    ENTER(cuMemsetD16Async);
    return fill(dst, &value, sizeof value, count, stream, ASYNC);
}

drv_result cuMemsetD32Async(drv_address dst, unsigned value, size_t count, drv_stream stream) {
    ENTER(cuMemsetD32Async);
    return fill(dst, &value, sizeof value, count, stream, ASYNC);
}
