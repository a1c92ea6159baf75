/* The driver under test, real or simulated, reached as a program without CUDA's headers would. */
#ifndef CAIRN_TESTS_GPU_H
#define CAIRN_TESTS_GPU_H

#include "cairn.h"
#include "check.h"
#include "sim/api.h"
#include "sim/control.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#define CHECK_GPU(call) CHECK_EQ(call, DRV_SUCCESS)

// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments form a declarator
#define GPU_DECLARE_CALL(name, exported, version, parameters) drv_result(*name) parameters;

typedef struct gpu_calls {
    DRV_FUNCTIONS(GPU_DECLARE_CALL)
    DRV_MORE_FUNCTIONS(GPU_DECLARE_CALL)
} gpu_calls;

/* All NULL on a real driver. */
typedef struct sim_controls {
    void (*limit_reservations)(size_t bytes);
    void (*shut_down)(void);
    void (*get_counts)(cairn_sim_counts *counts);
} sim_controls;

extern gpu_calls gpu;
extern sim_controls sim;

/* Known without starting the driver. */
bool driver_is_simulated(void);

/* Fills both tables, and starts no context. A simulated device is small unless the test chose. */
void load_gpu(void);

/* Makes the device's primary context current on this thread. */
drv_context use_device(int device);

drv_context current_context(void);
size_t device_free_bytes(void);
cairn_device_info device_info(int device);

/* A non-blocking stream of the current context. */
cairn_stream new_stream(void);

/* One that is ordered with the legacy stream. */
cairn_stream new_blocking_stream(void);

void finish(cairn_stream stream);
void end_stream(cairn_stream stream);

/* Work queued on `later` from now on runs after the work queued so far on `earlier`. */
void order_after(cairn_stream later, cairn_stream earlier);

/* All zeros on a real driver. */
cairn_sim_counts sim_counts(void);

/* The simulator has no memory or address range handed out. */
void check_sim_is_empty(void);

#endif
