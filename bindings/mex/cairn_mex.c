/* The MEX gateway behind the classes and functions of +cairn.
 *
 *   h = cairn_mex('zeros', where, dims, like)   `where` is 'device' or 'pinned'
 *   h = cairn_mex('from', where, array)
 *   cairn_mex('write', h, array)                array = cairn_mex('read', h)
 *   cairn_mex('copy', h, source_handle)         address = cairn_mex('address', h)
 *   cairn_mex('free', h)                        live = cairn_mex('live', h)
 *   cairn_mex('trim')
 *
 * An error leaves by a jump, and so can any call that makes an array. So a command makes its
 * result first, and holds nothing of its own when it raises an error. */
#include "buffers.h"

#include <stdlib.h>
#include <string.h>

#if !MX_HAS_INTERLEAVED_COMPLEX
#error "Complex arrays must be interleaved: build with -R2018a"
#endif

#define RAISE(id, ...) (mexErrMsgIdAndTxt("cairn:" id, __VA_ARGS__), __builtin_unreachable())

static void check(cairn_status status) {
    switch (status) {
    case CAIRN_OK:
        return;
    case CAIRN_OUT_OF_MEMORY:
    case CAIRN_OUT_OF_HOST_MEMORY:
        RAISE("outOfMemory", "%s", cairn_last_error());
    case CAIRN_BAD_ARGUMENT:
        RAISE("badArgument", "%s", cairn_last_error());
    case CAIRN_NO_DRIVER:
    case CAIRN_NO_DEVICE:
        RAISE("noDevice", "%s", cairn_last_error());
    default:
        RAISE("failed", "%s", cairn_last_error());
    }
}

/* ---- Arguments and results ---- */

static bool is_word(const mxArray *argument, const char *word) {
    char text[16];
    return mxIsChar(argument) && mxGetString(argument, text, sizeof text) == 0 &&
           strcmp(text, word) == 0;
}

static bool means_pinned(const mxArray *where) {
    if (!is_word(where, "pinned") && !is_word(where, "device")) {
        RAISE("badArgument", "the location must be 'device' or 'pinned'");
    }
    return is_word(where, "pinned");
}

static void check_is_dense(const mxArray *array) {
    if ((!mxIsNumeric(array) && !mxIsLogical(array)) || mxIsSparse(array)) {
        RAISE("badArgument", "expected a full numeric or logical array, not a %s%s one",
              mxIsSparse(array) ? "sparse " : "", mxGetClassName(array));
    }
}

static bool is_real_of(const mxArray *array, mxClassID class_id) {
    return mxGetClassID(array) == class_id && !mxIsComplex(array) && !mxIsSparse(array);
}

static mxComplexity complexity_of(const mxArray *array) {
    return mxIsComplex(array) ? mxCOMPLEX : mxREAL;
}

/* Not mxGetElementSize, of which MATLAB and Octave differ on complex arrays. */
static size_t element_bytes(const mxArray *array) {
    const size_t parts = mxIsComplex(array) ? 2 : 1;
    switch (mxGetClassID(array)) {
    case mxDOUBLE_CLASS:
    case mxINT64_CLASS:
    case mxUINT64_CLASS:
        return parts * 8;
    case mxSINGLE_CLASS:
    case mxINT32_CLASS:
    case mxUINT32_CLASS:
        return parts * 4;
    case mxINT16_CLASS:
    case mxUINT16_CLASS:
        return parts * 2;
    default:
        return parts;
    }
}

static buffer *find_buffer(const mxArray *handle) {
    const bool is_handle = is_real_of(handle, mxUINT64_CLASS) && mxGetNumberOfElements(handle) == 1;
    return is_handle ? buffers_find(*(const uint64_t *)mxGetData(handle)) : NULL;
}

static buffer *buffer_of(const mxArray *handle) {
    buffer *found = find_buffer(handle);
    if (!found) {
        RAISE("staleHandle", "this is not the handle of a live buffer. Was it deleted, or saved?");
    }
    return found;
}

static mxArray *new_number(uint64_t value) {
    mxArray *number = mxCreateNumericMatrix(1, 1, mxUINT64_CLASS, mxREAL);
    *(uint64_t *)mxGetData(number) = value;
    return number;
}

static void check_fits(const buffer *target, mxClassID class_id, mxComplexity complexity,
                       size_t rank, const mwSize *dims) {
    if (class_id != target->class_id || complexity != target->complexity) {
        RAISE("mismatch", "the source differs from the buffer in its class, or in being complex");
    }
    if (rank != target->rank || memcmp(dims, target->dims, rank * sizeof *dims) != 0) {
        RAISE("mismatch", "the source differs from the buffer in its size");
    }
}

/* ---- Making and freeing ---- */

static size_t bytes_of(const mxArray *like, size_t rank, const mwSize *dims) {
    size_t bytes = element_bytes(like);
    bool is_empty = false;
    for (size_t i = 0; i < rank; i++) {
        is_empty |= dims[i] == 0;
        if (dims[i] != 0 && __builtin_mul_overflow(bytes, dims[i], &bytes)) {
            RAISE("badArgument", "the size of the array in bytes overflows 64 bits");
        }
    }
    return is_empty ? 0 : bytes;
}

/* Runs when the MEX file is unloaded, which it can be despite its lock: at exit, or after munlock.
 * The device, its flags and the current context are the host's, and stay as they are. */
static void unload(void) {
    for (buffer *left = buffers_any(); left; left = buffers_any()) {
        cairn_free(left->data, CAIRN_ANY_STREAM);
        buffers_remove(left);
    }
    cairn_trim();
}

/* Holds a copy of `contents`, or without them zeros. */
static mxArray *new_buffer(bool is_pinned, const mxArray *like, size_t rank, const mwSize *dims,
                           const void *contents) {
    const size_t bytes = bytes_of(like, rank, dims);
    mxArray *handle = new_number(0);
    mexAtExit(unload);

    void *data = NULL;
    check(is_pinned ? cairn_alloc_pinned(&data, bytes)
                    : cairn_alloc(&data, bytes, CAIRN_ANY_STREAM));
    const cairn_status status = contents ? cairn_copy(data, contents, bytes, CAIRN_ANY_STREAM)
                                         : cairn_fill(data, 0, bytes, CAIRN_ANY_STREAM);
    buffer *made = status == CAIRN_OK ? malloc(sizeof *made + rank * sizeof *dims) : NULL;
    if (!made || !buffers_add(made)) {
        free(made);
        cairn_free(data, CAIRN_ANY_STREAM);
        check(status);
        RAISE("outOfMemory", "the system has no memory, or no random number, for a new handle");
    }
    made->data = data;
    made->bytes = bytes;
    made->class_id = mxGetClassID(like);
    made->complexity = complexity_of(like);
    made->rank = rank;
    memcpy(made->dims, dims, rank * sizeof *dims);
    *(uint64_t *)mxGetData(handle) = made->handle;
    return handle;
}

/* ---- Commands ---- */

static mxArray *run_zeros(const mxArray **in) {
    const bool is_pinned = means_pinned(in[0]);
    check_is_dense(in[2]);
    size_t rank = mxGetNumberOfElements(in[1]);
    if (!is_real_of(in[1], mxDOUBLE_CLASS) || rank < 2) {
        RAISE("badArgument", "the size must be a vector of two or more numbers");
    }
    const double *extents = mxGetData(in[1]);
    mwSize *dims = mxMalloc(rank * sizeof *dims); /* the host frees it after an error */
    for (size_t i = 0; i < rank; i++) {
        if (!(extents[i] >= 0 && extents[i] <= 0x1p53) ||
            (double)(mwSize)extents[i] != extents[i]) {
            RAISE("badArgument", "a size must be a whole number from 0 to 2^53, not %g",
                  extents[i]);
        }
        dims[i] = (mwSize)extents[i];
    }
    while (rank > 2 && dims[rank - 1] == 1) { /* as no array ends in such dimensions */
        rank--;
    }
    mxArray *handle = new_buffer(is_pinned, in[2], rank, dims, NULL);
    mxFree(dims);
    return handle;
}

static mxArray *run_from(const mxArray **in) {
    const bool is_pinned = means_pinned(in[0]);
    check_is_dense(in[1]);
    const void *contents = mxGetData(in[1]);
    return new_buffer(is_pinned, in[1], (size_t)mxGetNumberOfDimensions(in[1]),
                      mxGetDimensions(in[1]), contents);
}

static mxArray *run_write(const mxArray **in) {
    const buffer *target = buffer_of(in[0]);
    check_is_dense(in[1]);
    check_fits(target, mxGetClassID(in[1]), complexity_of(in[1]),
               (size_t)mxGetNumberOfDimensions(in[1]), mxGetDimensions(in[1]));
    check(cairn_copy(target->data, mxGetData(in[1]), target->bytes, CAIRN_ANY_STREAM));
    return NULL;
}

static mxArray *run_copy(const mxArray **in) {
    const buffer *target = buffer_of(in[0]);
    const buffer *source = buffer_of(in[1]);
    check_fits(target, source->class_id, source->complexity, source->rank, source->dims);
    check(cairn_copy(target->data, source->data, target->bytes, CAIRN_ANY_STREAM));
    return NULL;
}

static mxArray *new_array_like(buffer *source) {
    const mwSize rank = (mwSize)source->rank;
    if (source->class_id == mxLOGICAL_CLASS) {
        return mxCreateLogicalArray(rank, source->dims);
    }
#ifdef HAVE_OCTAVE
    /* Octave 7 gives an interleaved complex array only half of its bytes. */
    if (source->complexity == mxCOMPLEX && source->bytes > 0) {
        mxArray *array = mxCreateNumericMatrix(0, 0, source->class_id, mxCOMPLEX);
        mxSetData(array, mxMalloc(source->bytes));
        mxSetDimensions(array, source->dims, rank);
        return array;
    }
#endif
    return mxCreateUninitNumericArray(rank, source->dims, source->class_id, source->complexity);
}

static mxArray *run_read(const mxArray **in) {
    buffer *source = buffer_of(in[0]);
    mxArray *array = new_array_like(source);
    void *data = mxGetData(array);
    if (!data && source->bytes > 0) { /* Octave reports no failure of its own */
        RAISE("outOfMemory", "the host has no memory for an array of %zu bytes", source->bytes);
    }
    check(cairn_copy(data, source->data, source->bytes, CAIRN_ANY_STREAM));
    return array;
}

static mxArray *run_address(const mxArray **in) {
    return new_number((uintptr_t)buffer_of(in[0])->data);
}

static mxArray *run_live(const mxArray **in) {
    return mxCreateLogicalScalar(find_buffer(in[0]) != NULL);
}

/* The handle ends even if the block cannot be freed, as when a device reset took it. */
static mxArray *run_free(const mxArray **in) {
    buffer *freed = buffer_of(in[0]);
    const cairn_status status = cairn_free(freed->data, CAIRN_ANY_STREAM);
    buffers_remove(freed);
    check(status);
    return NULL;
}

static mxArray *run_trim(const mxArray **in) {
    (void)in;
    check(cairn_trim());
    return NULL;
}

static const struct command {
    const char *name;
    mxArray *(*run)(const mxArray **in);
    int inputs;
    int outputs;
} commands[] = {
    {"zeros", run_zeros, 3, 1}, {"from", run_from, 2, 1}, {"write", run_write, 2, 0},
    {"copy", run_copy, 2, 0},   {"read", run_read, 1, 1}, {"address", run_address, 1, 1},
    {"live", run_live, 1, 1},   {"free", run_free, 1, 0}, {"trim", run_trim, 0, 0},
};

void mexFunction(int nlhs, mxArray *plhs[], int nrhs, const mxArray *prhs[]) {
    for (size_t i = 0; nrhs > 0 && i < sizeof commands / sizeof *commands; i++) {
        const struct command *command = &commands[i];
        if (!is_word(prhs[0], command->name)) {
            continue;
        }
        if (nrhs - 1 != command->inputs || nlhs > command->outputs) {
            RAISE("badArgument", "'%s' takes %d arguments and gives %d results", command->name,
                  command->inputs, command->outputs);
        }
        mxArray *result = command->run(prhs + 1);
        if (result) {
            plhs[0] = result;
        }
        return;
    }
    RAISE("badArgument", "the first argument must name a command. Use cairn.Buffer");
}
