#include "event.h"

#include "capture.h"

/* The last record is either `work` or, in a capture, `captured` with `capture_id`. */
typedef struct sim_event {
    slot slot;
    sim_context *context;
    bool timed;
    sim_work *work;
    drv_id capture_id;
    list captured;
} sim_event;

static table events = {.kind = TABLE_EVENT, .object_size = sizeof(sim_event)};

static drv_result find(drv_event handle, sim_event **found) {
    *found = table_find(&events, (uintptr_t)handle);
    return *found ? DRV_SUCCESS : violation(DRV_INVALID_HANDLE);
}

static void set_record(sim_event *event, sim_work *work) {
    work_assign(&event->work, work);
    event->capture_id = 0;
    list_clear(&event->captured);
}

static void destroy(sim_event *event) {
    set_record(event, NULL);
    table_remove(&events, event);
    RELAXED_SUB(live.events, 1);
}

sim_work *event_work(drv_event event) {
    sim_event *found = NULL;
    return find(event, &found) == DRV_SUCCESS ? found->work : NULL;
}

void events_drop_context(const sim_context *context) {
    for (size_t i = 0; i < events.used; i++) {
        sim_event *event = table_at(&events, i);
        if (event && event->context == context) {
            destroy(event);
        }
    }
}

drv_result cuEventCreate(drv_event *event, unsigned flags) {
    ENTER(cuEventCreate);
    REQUIRE(event && flags <= (DRV_EVENT_BLOCKING_SYNC | DRV_EVENT_DISABLE_TIMING));
    sim_context *current = NULL;
    TRY(context_find_healthy(NULL, &current));
    sim_event *created = table_add(&events);
    if (!created) {
        return DRV_OUT_OF_MEMORY;
    }
    created->context = current;
    created->timed = (flags & DRV_EVENT_DISABLE_TIMING) == 0;
    RELAXED_ADD(live.events, 1);
    *event = handle_of(created);
    return DRV_SUCCESS;
}

drv_result cuEventDestroy_v2(drv_event event) {
    ENTER(cuEventDestroy_v2);
    sim_event *found = NULL;
    TRY(find(event, &found));
    destroy(found);
    return DRV_SUCCESS;
}

/* ---- Recording ---- */

static drv_result find_in_context(drv_event handle, const sim_context *context, sim_event **found) {
    TRY(find(handle, found));
    return (*found)->context == context ? DRV_SUCCESS : DRV_INVALID_HANDLE;
}

drv_result cuEventRecord(drv_event event, drv_stream stream) {
    ENTER(cuEventRecord);
    sim_stream *target = NULL;
    sim_event *found = NULL;
    TRY(stream_find_usable(stream, &target));
    TRY(find_in_context(event, target->context, &found));
    if (target->capture) {
        set_record(found, NULL);
        found->capture_id = target->capture->id;
        list_merge(&found->captured, &target->captured_last);
    } else {
        stream_submit(target, NULL);
        set_record(found, target->last);
    }
    return DRV_SUCCESS;
}

drv_result cuCtxRecordEvent(drv_context context, drv_event event) {
    ENTER(cuCtxRecordEvent);
    sim_context *target = NULL;
    sim_event *found = NULL;
    TRY(context_find_healthy(context, &target));
    TRY(find_in_context(event, target, &found));
    TRY(capture_forbid_in_context(target));
    sim_work *fence = context_fence(target, false);
    set_record(found, fence);
    work_release(fence);
    return DRV_SUCCESS;
}

/* ---- Waiting ---- */

drv_result cuStreamWaitEvent(drv_stream stream, drv_event event, unsigned flags) {
    ENTER(cuStreamWaitEvent);
    sim_stream *waiter = NULL;
    sim_event *found = NULL;
    TRY(stream_find_usable(stream, &waiter));
    TRY(find(event, &found));
    if (flags != 0) {
        REQUIRE(flags == DRV_EVENT_WAIT_EXTERNAL && waiter->capture);
        capture_add(waiter, &(sim_action){.kind = ACTION_NONE}, event);
        return DRV_SUCCESS;
    }
    if (found->capture_id != 0) {
        sim_capture *capture = capture_find(found->capture_id);
        REQUIRE(capture);
        return capture_join(capture, waiter, &found->captured);
    }
    if (waiter->capture) {
        return found->work ? capture_ruin(waiter->capture, DRV_CAPTURE_ISOLATION) : DRV_SUCCESS;
    }
    sim_work *marker = work_create(waiter->context, NULL);
    work_order_after(marker, found->work);
    stream_append(waiter, marker);
    return DRV_SUCCESS;
}

static drv_result find_for_host(drv_event handle, sim_event **found) {
    TRY(find(handle, found));
    if ((*found)->capture_id != 0) {
        sim_capture *capture = capture_find((*found)->capture_id);
        return capture ? capture_ruin(capture, DRV_CAPTURED_EVENT) : DRV_INVALID_VALUE;
    }
    TRY(capture_forbid_unsafe_call());
    return (*found)->context->error;
}

drv_result cuEventQuery(drv_event event) {
    ENTER(cuEventQuery);
    sim_event *found = NULL;
    TRY(find_for_host(event, &found));
    return work_is_done(found->work) ? DRV_SUCCESS : DRV_NOT_READY;
}

drv_result cuEventSynchronize(drv_event event) {
    ENTER(cuEventSynchronize);
    sim_event *found = NULL;
    TRY(find_for_host(event, &found));
    const sim_context *context = found->context;
    work_wait(found->work);
    return context->error;
}

/* ---- Timing ---- */

static drv_result get_time(drv_event handle, double *milliseconds) {
    sim_event *found = NULL;
    TRY(find_for_host(handle, &found));
    if (!found->timed || !found->work) {
        return DRV_INVALID_HANDLE;
    }
    *milliseconds = found->work->done_at;
    return found->work->done ? DRV_SUCCESS : DRV_NOT_READY;
}

static drv_result get_elapsed(float *milliseconds, drv_event start, drv_event end) {
    REQUIRE(milliseconds);
    double from = 0;
    double to = 0;
    TRY(get_time(start, &from));
    TRY(get_time(end, &to));
    *milliseconds = (float)(to - from);
    return DRV_SUCCESS;
}

drv_result cuEventElapsedTime(float *milliseconds, drv_event start, drv_event end) {
    ENTER(cuEventElapsedTime);
    return get_elapsed(milliseconds, start, end);
}

drv_result cuEventElapsedTime_v2(float *milliseconds, drv_event start, drv_event end) {
    ENTER(cuEventElapsedTime_v2);
    return get_elapsed(milliseconds, start, end);
}
