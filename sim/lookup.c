/* Functions by name, and the names of errors. None of it needs cuInit. */
#include "call.h"
#include "settings.h"

#include <string.h>

#define PLAIN_FORM(name, exported, version, parameters) (void *)(exported),
static void *const plain_forms[CALL_COUNT] = {DRV_ALL_FUNCTIONS(PLAIN_FORM)};

#define PER_THREAD_FORM(exported, suffix, ...) [CALL_##exported] = (void *)exported##suffix,
static void *const per_thread_forms[CALL_COUNT] = {DRV_PER_THREAD_FORMS(PER_THREAD_FORM)};

/* Programs ask for a name without its _v2, and choose among such forms by the version. */
static bool is_form_of(call which, const char *name) {
    const size_t length = strcspn(call_name(which), "_");
    return strlen(name) == length && strncmp(call_name(which), name, length) == 0;
}

static drv_result look_up(const char *name, void **function, int version, unsigned long flags,
                          int *outcome) {
    REQUIRE(name && function && flags <= DRV_LOOKUP_PER_THREAD && version <= settings_version());
    int newest = -1;
    *function = NULL;
    *outcome = DRV_LOOKUP_NO_SYMBOL;
    for (call which = 0; which < CALL_COUNT; which++) {
        const int first_version = call_first_version(which);
        if (!is_form_of(which, name)) {
            continue;
        }
        if (first_version <= version && first_version > newest) {
            const bool per_thread = flags == DRV_LOOKUP_PER_THREAD && per_thread_forms[which];
            *function = per_thread ? per_thread_forms[which] : plain_forms[which];
            newest = first_version;
        }
        *outcome = *function ? DRV_LOOKUP_FOUND : DRV_LOOKUP_TOO_NEW;
    }
    return DRV_SUCCESS;
}

drv_result cuGetProcAddress(const char *name, void **function, int version, unsigned long flags) {
    ENTER_UNLOCKED(cuGetProcAddress);
    int outcome = 0;
    TRY(look_up(name, function, version, flags, &outcome));
    return outcome == DRV_LOOKUP_FOUND ? DRV_SUCCESS : DRV_NOT_FOUND;
}

drv_result cuGetProcAddress_v2(const char *name, void **function, int version, unsigned long flags,
                               int *outcome) {
    ENTER_UNLOCKED(cuGetProcAddress_v2);
    int unwanted = 0;
    return look_up(name, function, version, flags, outcome ? outcome : &unwanted);
}

#define NAME_CONSTANT(name, theirs, value) {#theirs, value},

static drv_result name_error(drv_result result, const char **name) {
    static const struct {
        const char *name;
        int value;
    } constants[] = {DRV_ALL_CONSTANTS(NAME_CONSTANT)};
    static const char result_prefix[] = "CUDA_";
    REQUIRE(name);
    for (size_t i = 0; i < sizeof constants / sizeof *constants; i++) {
        *name = constants[i].name;
        if (constants[i].value == result &&
            strncmp(*name, result_prefix, sizeof result_prefix - 1) == 0) {
            return DRV_SUCCESS;
        }
    }
    *name = NULL;
    return DRV_INVALID_VALUE;
}

drv_result cuGetErrorName(drv_result result, const char **name) {
    ENTER_UNLOCKED(cuGetErrorName);
    return name_error(result, name);
}

/* The name serves as the description. */
drv_result cuGetErrorString(drv_result result, const char **text) {
    ENTER_UNLOCKED(cuGetErrorString);
    return name_error(result, text);
}
