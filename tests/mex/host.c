#include "host.h"

#include "check.h"

#include <dlfcn.h>
#include <search.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

enum { MOST_HELD = 4096 };

static void *module;
static void (*at_exit)(void);
static int locks;
static jmp_buf on_error;
static reply current;
static long requests_before_fault = -1;
static void *held[MOST_HELD];
static size_t held_count;

/* ---- Faults ---- */

void fail_request(long skip) {
    requests_before_fault = skip;
}

bool stop_failing_requests(void) {
    const bool came = requests_before_fault < 0;
    requests_before_fault = -1;
    return came;
}

static bool must_fail(void) {
    if (requests_before_fault < 0) {
        return false;
    }
    return requests_before_fault-- == 0;
}

/* The linker sends the gateway's own calls here. */
// NOLINTBEGIN(misc-use-internal-linkage)
void *__wrap_malloc(size_t size) {
    return must_fail() ? NULL : malloc(size);
}

void *__wrap_tsearch(const void *key, void **root, int (*compare)(const void *, const void *)) {
    return must_fail() ? NULL : tsearch(key, root, compare);
}

int __wrap_getentropy(void *bytes, size_t size) {
    return must_fail() ? -1 : getentropy(bytes, size);
}
// NOLINTEND(misc-use-internal-linkage)

/* ---- Calls ---- */

reply call_gateway(int outputs, const mxArray **inputs) {
    if (!module) {
        module = dlopen(GATEWAY_PATH, RTLD_NOW);
        CHECK(module);
    }
    __typeof__(&mexFunction) gateway = NULL;
    *(void **)&gateway = dlsym(module, "mexFunction");
    current = (reply){0};
    if (setjmp(on_error) == 0) {
        int count = 0;
        while (inputs[count]) {
            count++;
        }
        gateway(outputs, &current.result, count, inputs);
    }
    return current;
}

bool clear_mex(void) {
    if (module && locks == 0) {
        if (at_exit) {
            at_exit();
        }
        at_exit = NULL;
        CHECK_EQ(dlclose(module), 0);
        module = dlopen(GATEWAY_PATH, RTLD_NOW | RTLD_NOLOAD);
    }
    return !module;
}

void mexErrMsgIdAndTxt(const char *id, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(current.message, sizeof current.message, format, arguments);
    va_end(arguments);
    snprintf(current.error_id, sizeof current.error_id, "%s", id);
    longjmp(on_error, 1);
}

int mexAtExit(void (*function)(void)) {
    at_exit = function;
    return 0;
}

void mexLock(void) {
    locks++;
}

void mexUnlock(void) {
    CHECK(locks-- > 0);
}

bool mexIsLocked(void) {
    return locks > 0;
}

/* ---- Memory and arrays ---- */

void *mxMalloc(size_t size) {
    if (must_fail()) {
        mexErrMsgIdAndTxt("MATLAB:nomem", "out of memory");
    }
    CHECK(held_count < MOST_HELD);
    void *memory = malloc(size);
    CHECK(memory);
    held[held_count++] = memory;
    return memory;
}

void mxFree(void *ptr) {
    for (size_t i = 0; i < held_count; i++) {
        if (held[i] == ptr) {
            held[i] = held[--held_count];
            free(ptr);
            return;
        }
    }
    CHECK(!ptr);
}

void clear_variables(void) {
    while (held_count > 0) {
        free(held[--held_count]);
    }
}

mxArray *mxCreateUninitNumericArray(mwSize rank, const mwSize *dims, mxClassID class_id,
                                    mxComplexity complexity) {
    static const size_t class_bytes[] = {8, 1, 1, 8, 4, 1, 1, 2, 2, 4, 4, 8, 8};
    CHECK(rank >= 2 && rank <= MOST_RANK);
    mxArray *array = mxMalloc(sizeof *array);
    *array = (mxArray){.class_id = class_id, .complexity = complexity, .rank = rank};
    memcpy(array->dims, dims, rank * sizeof *dims);
    array->bytes = mxGetNumberOfElements(array) * class_bytes[class_id] << complexity;
    array->data = array->bytes ? memset(mxMalloc(array->bytes), 0xa5, array->bytes) : NULL;
    return array;
}

mxArray *mxCreateNumericMatrix(mwSize m, mwSize n, mxClassID class_id, mxComplexity complexity) {
    mxArray *array = mxCreateUninitNumericArray(2, (mwSize[]){m, n}, class_id, complexity);
    if (array->data) {
        memset(array->data, 0, array->bytes);
    }
    return array;
}

mxArray *mxCreateLogicalArray(mwSize rank, const mwSize *dims) {
    return mxCreateUninitNumericArray(rank, dims, mxLOGICAL_CLASS, mxREAL);
}

mxArray *mxCreateLogicalScalar(bool value) {
    mxArray *array = mxCreateLogicalArray(2, (mwSize[]){1, 1});
    CHECK(array->data);
    *(bool *)array->data = value;
    return array;
}

mxArray *new_text(const char *text) {
    mxArray *array = mxCreateNumericMatrix(1, strlen(text) + 1, mxCHAR_CLASS, mxREAL);
    CHECK(array->data);
    memcpy(array->data, text, array->bytes);
    return array;
}

bool mxIsChar(const mxArray *array) {
    return array->class_id == mxCHAR_CLASS;
}

bool mxIsComplex(const mxArray *array) {
    return array->complexity == mxCOMPLEX;
}

bool mxIsLogical(const mxArray *array) {
    return array->class_id == mxLOGICAL_CLASS;
}

bool mxIsNumeric(const mxArray *array) {
    return array->class_id >= mxDOUBLE_CLASS;
}

bool mxIsSparse(const mxArray *array) {
    return array->is_sparse;
}

mxClassID mxGetClassID(const mxArray *array) {
    return array->class_id;
}

const char *mxGetClassName(const mxArray *array) {
    return array->class_id == mxCELL_CLASS ? "cell" : "other";
}

void *mxGetData(const mxArray *array) {
    return array->data;
}

const mwSize *mxGetDimensions(const mxArray *array) {
    return array->dims;
}

mwSize mxGetNumberOfDimensions(const mxArray *array) {
    return array->rank;
}

size_t mxGetNumberOfElements(const mxArray *array) {
    size_t count = 1;
    for (size_t i = 0; i < array->rank; i++) {
        count *= array->dims[i];
    }
    return count;
}

int mxGetString(const mxArray *array, char *text, mwSize size) {
    return (size_t)snprintf(text, size, "%s", (const char *)array->data) >= size;
}
