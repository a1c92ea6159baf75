#include "driver/library.h"

#include "base/error.h"
#include "base/module.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DRIVER_FILE "libcuda.so.1"

bool library_is_simulated(void *library) {
    return dlsym(library, "cairn_sim_get_counts") != NULL;
}

void *library_find(void *library, const char *name) {
    void *(*find_unhooked)(void *library, const char *name) = dlsym(RTLD_DEFAULT, "cairn_run_find");
    return find_unhooked ? find_unhooked(library, name) : dlsym(library, name);
}

static void tell_drop_in(const char *name, int device) {
    void (*function)(int device) = dlsym(RTLD_DEFAULT, name);
    if (function) {
        function(device);
    }
}

void library_claim_room(int device) {
    tell_drop_in("cairn_run_claim_room", device);
}

void library_end_claim(int device) {
    tell_drop_in("cairn_run_end_claim", device);
}

static void *open_in(const char *folder, const char *below) {
    char path[PATH_MAX];
    const int length = snprintf(path, sizeof path, "%s%s/" DRIVER_FILE, folder, below);
    return length < (int)sizeof path ? dlopen(path, RTLD_NOW) : NULL;
}

/* The shared library or program that holds this code. */
static const struct link_map *own_module(void) {
    static const char anchor = 0;
    return module_at(&anchor);
}

void library_keep_own_loaded(void) {
    const struct link_map *own = own_module();
    if (own && *own->l_name) {
        dlopen(own->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    }
}

static bool find_own_folder(char *folder) {
    const struct link_map *own = own_module();
    if (!own || !realpath(*own->l_name ? own->l_name : "/proc/self/exe", folder)) {
        return false;
    }
    *strrchr(folder, '/') = '\0';
    return true;
}

static void *open_simulator(void) {
    /* A program linked against the simulator must share that copy with us. */
    void *library = dlopen(DRIVER_FILE, RTLD_NOW | RTLD_NOLOAD);
    if (library && library_is_simulated(library)) {
        return library;
    }
    char own[PATH_MAX];
    if (find_own_folder(own)) {
        static const char *const nearby[] = {"/sim", "/cairn/sim", SIM_FROM_BIN};
        for (size_t i = 0; i < sizeof nearby / sizeof *nearby; i++) {
            library = open_in(own, nearby[i]);
            if (library) {
                return library;
            }
        }
    }
    /* A program that links cairn statically can be anywhere. */
    library = open_in(SIM_INSTALLED, "");
    return library ? library : open_in(SIM_BUILT, "");
}

cairn_status library_open(bool simulated, void **library) {
    /* There dlopen succeeds, but brings a second C library, whose threads crash. */
    if (!own_module()) {
        return FAIL(CAIRN_NO_DRIVER, "a program that is linked with -static cannot load the CUDA "
                                     "driver. Link libcairn.a by name, and the C library as usual");
    }
    *library = simulated ? open_simulator() : dlopen(DRIVER_FILE, RTLD_NOW);
    if (*library) {
        return CAIRN_OK;
    }
    if (simulated) {
        return FAIL(CAIRN_NO_DRIVER,
                    "CAIRN_DRIVER is sim, but the simulated driver is neither beside cairn nor in "
                    "%s. Install it, or unset CAIRN_DRIVER and put its folder on LD_LIBRARY_PATH",
                    SIM_INSTALLED);
    }
    return FAIL(CAIRN_NO_DRIVER,
                "no CUDA driver (%s). Install an NVIDIA driver for CUDA 12 or later, or set "
                "CAIRN_DRIVER=sim to run on the simulated driver",
                dlerror()); // NOLINT(concurrency-mt-unsafe): glibc keeps it for each thread
}
