#include "streams.h"

#include <stdlib.h>

enum { STREAM_NON_BLOCKING = 1, EVENT_DISABLE_TIMING = 2 };

typedef struct CUctx_st *cuda_context;

static struct {
    int (*error_name)(int result, const char **name);
    int (*retain_context)(cuda_context *context, int device);
    int (*set_context)(cuda_context context);
    int (*create_stream)(cairn_stream *stream, unsigned flags);
    int (*destroy_stream)(cairn_stream stream);
    int (*wait)(cairn_stream stream, struct CUevent_st *event, unsigned flags);
    int (*create_event)(struct CUevent_st **event, unsigned flags);
    int (*destroy_event)(struct CUevent_st *event);
    int (*record)(struct CUevent_st *event, cairn_stream stream);
} cuda;

static exit_status find_functions(void) {
    static const struct {
        void *function;
        const char *name;
    } wanted[] = {
        {&cuda.error_name, "cuGetErrorName"},
        {&cuda.retain_context, "cuDevicePrimaryCtxRetain"},
        {&cuda.set_context, "cuCtxSetCurrent"},
        {&cuda.create_stream, "cuStreamCreate"},
        {&cuda.destroy_stream, "cuStreamDestroy_v2"},
        {&cuda.wait, "cuStreamWaitEvent"},
        {&cuda.create_event, "cuEventCreate"},
        {&cuda.destroy_event, "cuEventDestroy_v2"},
        {&cuda.record, "cuEventRecord"},
    };
    for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++) {
        if (cairn_get_driver_function(wanted[i].function, wanted[i].name) != CAIRN_OK) {
            return complain(EXIT_TROUBLE, "%s", cairn_last_error());
        }
    }
    return EXIT_DONE;
}

static bool worked(int result, const char *purpose) {
    if (result != 0) {
        const char *name = NULL;
        cuda.error_name(result, &name);
        complain(EXIT_TROUBLE, "the driver could not %s: %s (%d)", purpose,
                 name ? name : "unknown error", result);
    }
    return result == 0;
}

exit_status streams_create(streams *set, int device, uint32_t count) {
    cuda_context context = NULL;
    if (find_functions() != EXIT_DONE ||
        !worked(cuda.retain_context(&context, device), "open the device") ||
        !worked(cuda.set_context(context), "select the device") ||
        !worked(cuda.create_event(&set->event, EVENT_DISABLE_TIMING), "create an event")) {
        return EXIT_TROUBLE;
    }
    set->handles = calloc(count, sizeof(cairn_stream));
    if (!set->handles) {
        return complain(EXIT_TROUBLE, "not enough host memory for the trace's streams");
    }
    for (; set->count < count; set->count++) {
        if (!worked(cuda.create_stream(&set->handles[set->count], STREAM_NON_BLOCKING),
                    "create a stream")) {
            return EXIT_TROUBLE;
        }
    }
    return EXIT_DONE;
}

/* One event serves: a wait takes the event as it is at the time of the call. */
exit_status streams_order(const streams *set, uint32_t earlier, uint32_t later) {
    const bool is_ordered =
        worked(cuda.record(set->event, set->handles[earlier]), "record an event") &&
        worked(cuda.wait(set->handles[later], set->event, 0), "wait for an event");
    return is_ordered ? EXIT_DONE : EXIT_TROUBLE;
}

void streams_destroy(streams *set) {
    for (uint32_t i = 0; i < set->count; i++) {
        cuda.destroy_stream(set->handles[i]);
    }
    if (set->event) {
        cuda.destroy_event(set->event);
    }
    free(set->handles);
    *set = (streams){0};
}
