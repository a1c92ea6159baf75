/* The driver calls that the simulator offers, and tests make, beyond those of the library. The
 * lists have the form of those in driver/api.h, and are compared with the real header too. */
#ifndef CAIRN_SIM_API_H
#define CAIRN_SIM_API_H

#include "driver/api.h"

typedef struct CUgraphExec_st *drv_graph_exec;

#define DRV_MORE_CONSTANTS(X)                                                                      \
    X(DRV_NOT_INITIALIZED, CUDA_ERROR_NOT_INITIALIZED, 3)                                          \
    X(DRV_INVALID_DEVICE, CUDA_ERROR_INVALID_DEVICE, 101)                                          \
    X(DRV_INVALID_HANDLE, CUDA_ERROR_INVALID_HANDLE, 400)                                          \
    X(DRV_ILLEGAL_ADDRESS, CUDA_ERROR_ILLEGAL_ADDRESS, 700)                                        \
    X(DRV_CAPTURE_INVALIDATED, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, 901)                         \
    X(DRV_UNKNOWN, CUDA_ERROR_UNKNOWN, 999)                                                        \
    X(DRV_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_GLOBAL, 0)

enum { DRV_MORE_CONSTANTS(DRV_DECLARE_CONSTANT) };

// clang-format off
#define DRV_MORE_FUNCTIONS(X) \
    X(context_create, cuCtxCreate_v2, 12000, (drv_context *context, unsigned flags, int device)) \
    X(context_destroy, cuCtxDestroy_v2, 12000, (drv_context context)) \
    X(context_set, cuCtxSetCurrent, 12000, (drv_context context)) \
    X(primary_reset, cuDevicePrimaryCtxReset_v2, 12000, (int device)) \
    X(stream_query, cuStreamQuery, 12000, (drv_stream stream)) \
    X(stream_synchronize, cuStreamSynchronize, 12000, (drv_stream stream)) \
    X(launch_host, cuLaunchHostFunc, 12000, \
      (drv_stream stream, drv_host_function function, void *user)) \
    X(begin_capture, cuStreamBeginCapture_v2, 12000, (drv_stream stream, int mode)) \
    X(end_capture, cuStreamEndCapture, 12000, (drv_stream stream, drv_graph *graph)) \
    X(graph_instantiate, cuGraphInstantiateWithFlags, 12000, \
      (drv_graph_exec *exec, drv_graph graph, unsigned long long flags)) \
    X(graph_launch, cuGraphLaunch, 12000, (drv_graph_exec exec, drv_stream stream)) \
    X(graph_destroy, cuGraphDestroy, 12000, (drv_graph graph)) \
    X(graph_exec_destroy, cuGraphExecDestroy, 12000, (drv_graph_exec exec)) \
    X(copy, cuMemcpy, 12000, (drv_address dst, drv_address src, size_t size)) \
    X(copy_async, cuMemcpyAsync, 12000, \
      (drv_address dst, drv_address src, size_t size, drv_stream stream)) \
    X(fill32_async, cuMemsetD32Async, 12000, \
      (drv_address dst, unsigned value, size_t count, drv_stream stream))
// clang-format on

#endif
