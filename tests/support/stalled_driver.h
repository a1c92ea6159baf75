/* A driver that maps no memory while `is_stalled`. For tests that link the library's objects. */
#ifndef CAIRN_TESTS_STALLED_DRIVER_H
#define CAIRN_TESTS_STALLED_DRIVER_H

#include "driver/driver.h"
#include "work.h"

static drv_result (*real_set_access)(drv_address, size_t, const drv_access *, size_t);
static atomic_bool is_stalled;

static drv_result set_access_late(drv_address address, size_t size, const drv_access *access,
                                  size_t count) {
    for (const uint64_t deadline = deadline_in(PATIENT_MS); is_stalled;) {
        CHECK(keep_waiting(deadline));
    }
    return real_set_access(address, size, access, count);
}

/* Once the driver is loaded. */
static void let_driver_stall(void) {
    real_set_access = driver.set_access;
    driver.set_access = set_access_late;
}

#endif
