/* The driver, loaded without the library, and checks that report a broken rule and carry on. */
#ifndef CAIRN_TESTS_DRIVER_HARNESS_H
#define CAIRN_TESTS_DRIVER_HARNESS_H

#include "base/size.h"
#include "check.h"
#include "sim/api.h"

#include <stdatomic.h>
#include <stdbool.h>

#define GRANULE (2 * MIB)

// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments form a declarator
#define DECLARE_POINTER(name, exported, version, parameters) drv_result(*name) parameters;

/* A function that is newer than the driver is NULL. */
typedef struct driver_calls {
    DRV_ALL_FUNCTIONS(DECLARE_POINTER)
} driver_calls;

extern driver_calls cu;

/* Loads the simulator if CAIRN_DRIVER is "sim", and otherwise the real driver, or fails. */
void load_driver(void);

/* Loads and initialises the driver, and makes the device's primary context current. */
drv_context start_device(int device);

/* ---- Checks ---- */

/* For set-up, without which the test cannot go on. */
#define MUST(call) CHECK_EQ(call, DRV_SUCCESS)

/* A mismatch prints both values, and fails the test when it ends. */
#define EXPECT(actual, expected)                                                                   \
    expect_equal(__FILE__, __LINE__, #actual, (long long)(actual), #expected, (long long)(expected))
#define EXPECT_OK(call) expect_equal(__FILE__, __LINE__, #call, call, "DRV_SUCCESS", DRV_SUCCESS)
#define EXPECT_THAT(condition)                                                                     \
    expect_equal(__FILE__, __LINE__, #condition, (condition) != 0, "true", 1)

void expect_equal(const char *file, int line, const char *actual_text, long long actual,
                  const char *expected_text, long long expected);

/* Names the case in the reports that follow, for checks that several cases share. */
void set_case(const char *name);

/* ---- Holding work back ---- */

/* A host function that stalls its stream until opened. It gives up after some seconds, which
 * fails the test. A real driver may run no other host function meanwhile. */
typedef struct gate {
    atomic_bool open;
    atomic_bool passed;
} gate;

/* The gate is never freed: it may be reached after the test has failed. */
gate *close_gate(drv_stream stream);

/* Lets the work through, and waits until the gate's function has run. */
void open_gate(gate *closed);

/* Whether the flag is set within some seconds. */
bool await_flag(atomic_bool *flag);

/* A host function for an atomic_bool. */
void set_flag(void *flag);

/* Gives work that should not run yet the chance to. */
void settle(void);

/* ---- Short forms ---- */

drv_stream create_stream(unsigned flags);
drv_event create_event(void);
drv_address create_block(size_t size);  /* as the driver gives it */
drv_address create_buffer(size_t size); /* filled with zeros */
void *create_pinned(size_t size);
void *create_managed(size_t size);

/* Fresh pageable memory, at the start of a page and untouched. */
char *create_pages(size_t size);
size_t page_size(void);

/* Registers as the library does: portable and mapped. */
drv_result register_range(void *ptr, size_t size);

/* A new event, recorded on the stream. */
drv_event record_on(drv_stream stream);

/* Whether the event completes within some seconds, and whether it is pending after settling. */
bool completes(drv_event event);
bool stays_pending(drv_event event);

/* Each of these gives the negated result if its call fails. */
long long stream_id(drv_stream stream);
long long capture_status(drv_stream stream);
long long word_at(drv_address address);
long long memory_type(drv_address address);
long long device_attribute(int attribute);

/* One number about managed memory, or DRV_UNKNOWN if the call fails. */
int range_attribute(int attribute, const void *ptr, size_t size);

/* A copy between packed volumes, whose kinds the driver works out. */
drv_copy_3d packed_box(drv_address dst, drv_address src, size_t row_bytes, size_t rows,
                       size_t slices);

/* The same copy in the 2D form, which has the first slice only. */
drv_copy_2d first_slice(const drv_copy_3d *box);

/* Runs the function on a new thread, which has no current context, and waits for it. */
void on_other_thread(void (*function)(void *), void *argument);

size_t free_bytes(void);
drv_memory_properties memory_on(int device);
drv_memory create_memory(size_t size);
drv_address reserve(size_t size);
drv_result allow(drv_address address, size_t size, int device);

/* New memory on device 0, accessible from it. Only the mapping keeps it. */
void map_new(drv_address address, size_t size);

#endif
