/* The driver functions that the drop-in stands in for. A test compares them with the real header.
 */
#ifndef CAIRN_PRELOAD_API_H
#define CAIRN_PRELOAD_API_H

#include "driver/api.h"

typedef struct drv_ipc_handle {
    unsigned char bytes[64];
} drv_ipc_handle;

/* X(exported name, a driver version at which the resolver gives this form, parameters)
 * Y(the same, and the suffix of the form for which stream 0 is the per-thread stream) */
// clang-format off
#define HOOKS(X, Y) \
    X(cuGetProcAddress, 11030, \
      (const char *name, void **function, int version, unsigned long flags)) \
    X(cuGetProcAddress_v2, 12000, \
      (const char *name, void **function, int version, unsigned long flags, int *outcome)) \
    X(cuMemAlloc_v2, 12000, (drv_address *address, size_t size)) \
    X(cuMemAllocPitch_v2, 12000, \
      (drv_address *address, size_t *pitch, size_t row_bytes, size_t rows, \
       unsigned element_size)) \
    X(cuMemFree_v2, 12000, (drv_address address)) \
    X(cuMemHostAlloc, 12000, (void **ptr, size_t size, unsigned flags)) \
    X(cuMemAllocHost_v2, 12000, (void **ptr, size_t size)) \
    X(cuMemFreeHost, 12000, (void *ptr)) \
    Y(cuMemAllocAsync, 12000, (drv_address *address, size_t size, drv_stream stream), _ptsz) \
    Y(cuMemAllocFromPoolAsync, 12000, \
      (drv_address *address, size_t size, void *pool, drv_stream stream), _ptsz) \
    Y(cuMemFreeAsync, 12000, (drv_address address, drv_stream stream), _ptsz) \
    X(cuMemCreate, 12000, \
      (drv_memory *memory, size_t size, const drv_memory_properties *properties, \
       unsigned long long flags)) \
    X(cuMemRelease, 12000, (drv_memory memory)) \
    X(cuMemAllocManaged, 12000, (drv_address *address, size_t size, unsigned flags)) \
    X(cuMemHostRegister_v2, 12000, (void *ptr, size_t size, unsigned flags)) \
    X(cuArrayCreate_v2, 12000, (void **array, const void *description)) \
    X(cuArray3DCreate_v2, 12000, (void **array, const void *description)) \
    X(cuMipmappedArrayCreate, 12000, (void **array, const void *description, unsigned levels)) \
    X(cuMemGetInfo_v2, 12000, (size_t *free_bytes, size_t *total_bytes)) \
    X(cuPointerGetAttribute, 12000, (void *value, int attribute, drv_address address)) \
    X(cuPointerGetAttributes, 12000, \
      (unsigned count, int *attributes, void **values, drv_address address)) \
    X(cuMemGetAddressRange_v2, 12000, (drv_address *base, size_t *size, drv_address address)) \
    X(cuPointerSetAttribute, 12000, (const void *value, int attribute, drv_address address)) \
    X(cuIpcGetMemHandle, 12000, (void *handle, drv_address address)) \
    X(cuIpcOpenMemHandle_v2, 12000, \
      (drv_address *address, drv_ipc_handle handle, unsigned flags)) \
    X(cuIpcCloseMemHandle, 12000, (drv_address address)) \
    X(cuMemGetHandleForAddressRange, 12000, \
      (void *handle, drv_address address, size_t size, int type, unsigned long long flags)) \
    X(cuCtxEnablePeerAccess, 12000, (drv_context peer, unsigned flags)) \
    X(cuCtxDestroy_v2, 12000, (drv_context handle)) \
    X(cuDevicePrimaryCtxRetain, 12000, (drv_context *context, int device)) \
    X(cuDevicePrimaryCtxRelease, 7000, (int device)) \
    X(cuDevicePrimaryCtxRelease_v2, 12000, (int device)) \
    X(cuDevicePrimaryCtxReset, 7000, (int device)) \
    X(cuDevicePrimaryCtxReset_v2, 12000, (int device)) \
    Y(cuStreamBeginCapture, 10000, (drv_stream stream), _ptsz) \
    Y(cuStreamBeginCapture_v2, 12000, (drv_stream stream, int mode), _ptsz) \
    Y(cuStreamBeginCaptureToGraph, 12030, \
      (drv_stream stream, drv_graph graph, const drv_graph_node *dependencies, \
       const void *edges, size_t count, int mode), _ptsz) \
    Y(cuStreamEndCapture, 12000, (drv_stream stream, drv_graph *graph), _ptsz) \
    X(cuStreamDestroy_v2, 12000, (drv_stream stream)) \
    Y(cuMemcpy, 12000, (drv_address dst, drv_address src, size_t size), _ptds) \
    Y(cuMemcpyHtoD_v2, 12000, (drv_address dst, const void *src, size_t size), _ptds) \
    Y(cuMemcpyDtoH_v2, 12000, (void *dst, drv_address src, size_t size), _ptds) \
    Y(cuMemcpyDtoD_v2, 12000, (drv_address dst, drv_address src, size_t size), _ptds) \
    Y(cuMemcpy2D_v2, 12000, (const drv_copy_2d *copy), _ptds) \
    Y(cuMemcpy2DUnaligned_v2, 12000, (const drv_copy_2d *copy), _ptds) \
    Y(cuMemcpy3D_v2, 12000, (const drv_copy_3d *copy), _ptds) \
    Y(cuMemcpyAsync, 12000, \
      (drv_address dst, drv_address src, size_t size, drv_stream stream), _ptsz) \
    Y(cuMemcpyHtoDAsync_v2, 12000, \
      (drv_address dst, const void *src, size_t size, drv_stream stream), _ptsz) \
    Y(cuMemcpyDtoHAsync_v2, 12000, \
      (void *dst, drv_address src, size_t size, drv_stream stream), _ptsz) \
    Y(cuMemcpyDtoDAsync_v2, 12000, \
      (drv_address dst, drv_address src, size_t size, drv_stream stream), _ptsz) \
    Y(cuMemcpy2DAsync_v2, 12000, (const drv_copy_2d *copy, drv_stream stream), _ptsz) \
    Y(cuMemcpy3DAsync_v2, 12000, (const drv_copy_3d *copy, drv_stream stream), _ptsz)
// clang-format on

#endif
