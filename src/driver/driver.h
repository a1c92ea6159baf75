/* The CUDA driver, loaded on first use, and the devices that it reports. */
#ifndef CAIRN_DRIVER_DRIVER_H
#define CAIRN_DRIVER_DRIVER_H

#include "base/compiler.h"
#include "base/settings.h"
#include "driver/api.h"

enum { MAX_DEVICES = 64 };

/* As a set of devices, in which bit n is device n. */
#define ALL_DEVICES UINT64_MAX

typedef struct device_facts {
    size_t total_bytes;
    size_t granule; /* the unit of physical memory; a power of two */
    size_t max_pitch;
    size_t texture_alignment; /* of a texture's start, and of its pitch; a power of two */
    int numa_node;            /* the host's nearest; -1 if unknown */
    bool virtual_memory;
    bool managed_memory;
    bool concurrent_managed;
    bool same_registered_address;
} device_facts;

/* Constant once `ready`. A function newer than the driver is NULL. */
typedef struct driver_table {
    atomic_bool ready; /* false again in a forked child */
// NOLINTNEXTLINE(bugprone-macro-parentheses): these are declarators
#define DRV_DECLARE_FIELD(name, symbol, since, parameters) drv_result(*name) parameters;
    DRV_FUNCTIONS(DRV_DECLARE_FIELD)
    settings settings;
    void *library;
    bool is_simulated; /* whether the settings or the loader chose it */
    int version;
    int devices;
    device_facts facts[MAX_DEVICES];
} driver_table;

extern __attribute__((visibility("hidden"))) driver_table driver;

/* Reads the settings and loads the driver, unless that has been done. A failure is not kept. */
cairn_status driver_load(void);

/* Whether this process is a child of one that had started the driver. Every lock may be taken. */
bool driver_is_forked(void);

/* Turns a result into a status and, if it is a failure, a message. `doing` reads after "while". */
cairn_status driver_status(drv_result result, const char *doing);

static inline drv_memory_properties device_memory_properties(int device) {
    return (drv_memory_properties){.type = DRV_ALLOCATION_PINNED,
                                   .location = {DRV_LOCATION_DEVICE, device}};
}

/* The driver refuses some harmless calls while any thread captures in global mode. Calls between
 * these two are exempt; the second is due only if the first succeeds. */
#define RELAXING "relaxing the capture mode"
static inline drv_result driver_relax_capture(int *mode) {
    *mode = DRV_CAPTURE_MODE_RELAXED;
    return driver.exchange_capture_mode(mode);
}

static inline void driver_restore_capture(int mode) {
    driver.exchange_capture_mode(&mode);
}

#endif
