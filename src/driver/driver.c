#include "driver/driver.h"

#include "base/error.h"
#include "base/size.h"
#include "driver/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

enum { OLDEST_VERSION = 12000, FIRST_WITH_NUMA = 12020 };

/* What cuMemAlloc takes at a time, on devices that cannot be asked. */
#define PLAIN_GRANULE (2 * MIB)

driver_table driver;

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool started; /* a child forked now could not use CUDA */
static bool forked;

static void disable_child(void) {
    if (started) {
        forked = true;
        driver.ready = false;
    }
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, disable_child);
}

bool driver_is_forked(void) {
    return forked;
}

static const char *result_name(drv_result result) {
    const char *name = NULL;
    const bool known = driver.get_error_name && driver.get_error_name(result, &name) == DRV_SUCCESS;
    return known && name ? name : "error";
}

cairn_status driver_status(drv_result result, const char *doing) {
    if (result == DRV_SUCCESS) {
        return CAIRN_OK;
    }
    if (result == DRV_DEINITIALIZED) {
        return FAIL(CAIRN_NO_DRIVER, "the CUDA driver has shut down: the process is exiting");
    }
    return FAIL(result == DRV_OUT_OF_MEMORY ? CAIRN_OUT_OF_MEMORY : CAIRN_DRIVER_ERROR,
                "the CUDA driver gave %s (%d) while %s. An earlier kernel's fault, or a destroyed "
                "stream or context, can be the cause",
                result_name(result), result, doing);
}

/* Finds the functions that a driver of `version` has. */
static cairn_status find_functions(int version) {
#define DRV_DESCRIBE(name, symbol, since, parameters) {#symbol, (void *)&driver.name, since},
    static const struct {
        const char *symbol;
        void *field;
        int since;
    } functions[] = {DRV_FUNCTIONS(DRV_DESCRIBE)};

    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        const bool expected = functions[i].since <= version;
        void *address = expected ? library_find(driver.library, functions[i].symbol) : NULL;
        if (expected && !address) {
            return FAIL(CAIRN_NO_DRIVER,
                        "the CUDA driver lacks %s. Install an NVIDIA driver for CUDA 12 or later",
                        functions[i].symbol);
        }
        memcpy(functions[i].field, (const void *)&address, sizeof address);
    }
    return CAIRN_OK;
}

static cairn_status open_driver(void) {
    TRY(library_open(driver.settings.simulated, &driver.library));
    driver.is_simulated = library_is_simulated(driver.library);
    TRY(find_functions(0));
    const drv_result result = driver.get_version(&driver.version);
    if (result != DRV_SUCCESS) {
        return FAIL(CAIRN_NO_DRIVER,
                    "the CUDA driver cannot tell its version (error %d). If libcuda.so.1 is the "
                    "toolkit's stub, take its folder off LD_LIBRARY_PATH",
                    result);
    }
    if (driver.version < OLDEST_VERSION) {
        return FAIL(CAIRN_NO_DRIVER,
                    "the CUDA driver is too old: it is for CUDA %d.%d, and cairn needs 12.0 or "
                    "later. Update the NVIDIA driver to release 525 or later",
                    driver.version / 1000, driver.version % 1000 / 10);
    }
    return find_functions(driver.version);
}

/* Does nothing once *result is a failure. */
static int read_attribute(int device, int attribute, drv_result *result) {
    int value = 0;
    if (*result == DRV_SUCCESS) {
        *result = driver.device_attribute(&value, attribute, device);
    }
    return value;
}

static drv_result read_facts(int device, device_facts *facts) {
    drv_result result = driver.device_memory(&facts->total_bytes, device);
    facts->max_pitch = (size_t)read_attribute(device, DRV_ATTRIBUTE_MAX_PITCH, &result);
    facts->texture_alignment =
        size_max((size_t)read_attribute(device, DRV_ATTRIBUTE_TEXTURE_ALIGNMENT, &result),
                 (size_t)read_attribute(device, DRV_ATTRIBUTE_PITCH_ALIGNMENT, &result));
    facts->numa_node = driver.version >= FIRST_WITH_NUMA
                           ? read_attribute(device, DRV_ATTRIBUTE_NUMA_NODE, &result)
                           : -1;
    facts->virtual_memory = read_attribute(device, DRV_ATTRIBUTE_VIRTUAL_MEMORY, &result);
    facts->managed_memory = read_attribute(device, DRV_ATTRIBUTE_MANAGED, &result);
    facts->concurrent_managed = read_attribute(device, DRV_ATTRIBUTE_CONCURRENT_MANAGED, &result);
    facts->same_registered_address =
        read_attribute(device, DRV_ATTRIBUTE_SAME_REGISTERED_ADDRESS, &result);
    facts->granule = PLAIN_GRANULE;
    if (result == DRV_SUCCESS && facts->virtual_memory) {
        const drv_memory_properties properties = device_memory_properties(device);
        result = driver.granularity(&facts->granule, &properties, DRV_GRANULARITY_MINIMUM);
    }
    return result;
}

static cairn_status find_devices(void) {
    drv_result result = driver.init(0);
    if (result == DRV_SUCCESS) {
        result = driver.device_count(&driver.devices);
    }
    if (result == DRV_NO_DEVICE || (result == DRV_SUCCESS && driver.devices == 0)) {
        return FAIL(CAIRN_NO_DEVICE, "the CUDA driver finds no device. Check nvidia-smi and "
                                     "CUDA_VISIBLE_DEVICES, or set CAIRN_DRIVER=sim");
    }
    if (result != DRV_SUCCESS) {
        return FAIL(CAIRN_NO_DRIVER,
                    "the CUDA driver cannot start: %s (%d). Check that nvidia-smi works, and that "
                    "this process was not forked from one that uses CUDA",
                    result_name(result), result);
    }
    if (driver.devices > MAX_DEVICES) {
        return FAIL(CAIRN_UNSUPPORTED,
                    "%d devices are visible, and cairn serves %d. Set CUDA_VISIBLE_DEVICES",
                    driver.devices, MAX_DEVICES);
    }
    for (int device = 0; device < driver.devices; device++) {
        TRY(driver_status(read_facts(device, &driver.facts[device]), "examining a device"));
    }
    return CAIRN_OK;
}

static cairn_status start(void) {
    TRY(settings_read(&driver.settings));
    TRY(open_driver());
    return find_devices();
}

cairn_status driver_load(void) {
    if (LOAD_ACQUIRE(driver.ready)) {
        return CAIRN_OK;
    }
    if (forked) {
        return FAIL(CAIRN_UNSUPPORTED, "CUDA cannot be used in a process forked after it was "
                                       "started. Fork first, or start the child with exec");
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    library_keep_own_loaded();

    started = true;
    pthread_mutex_lock(&loading);
    const cairn_status status = driver.ready ? CAIRN_OK : start();
    started = status == CAIRN_OK;
    STORE_RELEASE(driver.ready, status == CAIRN_OK);
    pthread_mutex_unlock(&loading);
    return status;
}

cairn_status cairn_get_driver_info(cairn_driver_info *info) {
    if (!info) {
        return FAIL_NULL(info);
    }
    TRY(driver_load());
    *info = (cairn_driver_info){.version = driver.version,
                                .device_count = driver.devices,
                                .simulated = driver.is_simulated};
    return CAIRN_OK;
}

cairn_status cairn_get_driver_function(void *function, const char *name) {
    if (!function) {
        return FAIL_NULL(function);
    }
    if (!name) {
        return FAIL_NULL(name);
    }
    TRY(driver_load());
    void *address = dlsym(driver.library, name);
    if (!address) {
        return FAIL(CAIRN_UNSUPPORTED, "the CUDA driver has no function %.64s", name);
    }
    memcpy(function, (const void *)&address, sizeof address);
    return CAIRN_OK;
}
