#include "rules.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* ---- Order ---- */

/* Whether work on `later` waits for work that was queued before it on `earlier`. */
static void expect_order(const char *name, drv_stream earlier, drv_stream later, bool ordered) {
    set_case(name);
    const drv_address word = create_buffer(sizeof(unsigned));
    gate *held = close_gate(earlier);
    MUST(cu.fill32_async(word, 1, 1, later));
    drv_event filled = record_on(later);
    EXPECT_THAT(ordered ? stays_pending(filled) : completes(filled));
    open_gate(held);
    EXPECT_THAT(completes(filled));
    set_case(NULL);
}

static void default_streams_order_implicitly(void) {
    drv_stream blocking = create_stream(0);
    drv_stream apart = create_stream(DRV_STREAM_NON_BLOCKING);
    expect_order("one stream", apart, apart, true);
    expect_order("legacy, then blocking", DRV_LEGACY_STREAM, blocking, true);
    expect_order("blocking, then legacy", blocking, NULL, true);
    expect_order("per-thread, then legacy", DRV_PER_THREAD_STREAM, DRV_LEGACY_STREAM, true);
    expect_order("legacy, then per-thread", NULL, DRV_PER_THREAD_STREAM, true);
    expect_order("per-thread, then blocking", DRV_PER_THREAD_STREAM, blocking, false);
    expect_order("legacy, then non-blocking", NULL, apart, false);
    expect_order("non-blocking, then legacy", apart, NULL, false);
}

static void the_legacy_stream_covers_blocking_streams(void) {
    drv_stream streams[] = {create_stream(0), DRV_PER_THREAD_STREAM};
    for (size_t i = 0; i < sizeof streams / sizeof(drv_stream); i++) {
        gate *held = close_gate(streams[i]);
        EXPECT(cu.stream_query(DRV_LEGACY_STREAM), DRV_NOT_READY);
        drv_event event = record_on(DRV_LEGACY_STREAM);
        EXPECT_THAT(stays_pending(event));
        open_gate(held);
        EXPECT_THAT(completes(event));
    }
}

static void an_event_on_a_blocking_stream_covers_the_legacy_one(void) {
    drv_stream streams[] = {create_stream(0), DRV_PER_THREAD_STREAM};
    for (size_t i = 0; i < sizeof streams / sizeof(drv_stream); i++) {
        gate *held = close_gate(DRV_LEGACY_STREAM);
        EXPECT_THAT(stays_pending(record_on(streams[i])));
        open_gate(held);
    }
}

static void write_late(void *byte) {
    settle();
    *(char *)byte = 1;
}

static void blocking_calls_wait_for_blocking_streams(void) {
    drv_stream writer = create_stream(0);
    char *source = create_pages(1);
    MUST(cu.launch_host(writer, write_late, source));
    EXPECT_OK(cu.stream_synchronize(DRV_LEGACY_STREAM));
    EXPECT(*source, 1);

    char *sources[] = {source, create_pinned(4)};
    const drv_address targets[] = {(uintptr_t)create_pages(4), (uintptr_t)create_pinned(4),
                                   create_buffer(4)};
    for (size_t i = 0; i < 2 * sizeof targets / sizeof *targets; i++) {
        char arrived = 0;
        *sources[i % 2] = 0;
        MUST(cu.launch_host(writer, write_late, sources[i % 2]));
        EXPECT_OK(cu.copy(targets[i / 2], (uintptr_t)sources[i % 2], 4));
        EXPECT_OK(cu.copy((uintptr_t)&arrived, targets[i / 2], 1));
        EXPECT(arrived, 1);
    }
}

/* Without the event, a real driver reads the source at the call. */
static void a_small_upload_follows_legacy_order_that_is_spelt_out(void) {
    drv_stream streams[] = {create_stream(0), DRV_LEGACY_STREAM};
    char *source = create_pinned(4);
    const drv_address target = create_buffer(4);
    for (size_t later = 0; later < 2; later++) {
        memset(source, 0, 4);
        MUST(cu.launch_host(streams[1 - later], write_late, source));
        MUST(cu.stream_wait(streams[later], record_on(streams[later]), 0));
        EXPECT_OK(cu.copy_async(target, (uintptr_t)source, 4, streams[later]));
        MUST(cu.context_synchronize());
        EXPECT(word_at(target), 1);
    }
}

static void events_order_explicitly(void) {
    drv_stream first = create_stream(DRV_STREAM_NON_BLOCKING);
    drv_stream second = create_stream(DRV_STREAM_NON_BLOCKING);
    drv_stream idle = create_stream(DRV_STREAM_NON_BLOCKING);
    drv_event event = create_event();
    EXPECT_OK(cu.event_query(event));
    EXPECT_OK(cu.stream_wait(second, event, 0));

    gate *held = close_gate(first);
    EXPECT_OK(cu.event_record(event, first));
    EXPECT_OK(cu.stream_wait(second, event, 0));
    drv_event after_wait = record_on(second);
    EXPECT(cu.event_query(event), DRV_NOT_READY);
    EXPECT(cu.stream_query(first), DRV_NOT_READY);

    /* A wait keeps the record that it saw, whatever becomes of the event. */
    EXPECT_OK(cu.event_record(event, idle));
    EXPECT_THAT(completes(event));
    EXPECT_OK(cu.event_destroy(event));
    EXPECT_THAT(stays_pending(after_wait));
    open_gate(held);
    EXPECT_OK(cu.event_synchronize(after_wait));
    EXPECT_OK(cu.stream_synchronize(first));
    EXPECT_OK(cu.stream_query(first));
}

static void destroyed_streams_go_on(drv_context context) {
    const drv_address word = create_buffer(sizeof(unsigned));
    drv_stream stream = create_stream(DRV_STREAM_NON_BLOCKING);
    gate *held = close_gate(stream);
    MUST(cu.fill32_async(word, 7, 1, stream));
    drv_event filled = record_on(stream);
    EXPECT_OK(cu.stream_destroy(stream));
    EXPECT_THAT(stays_pending(filled));

    drv_event fence = create_event();
    if (cu.context_record) {
        EXPECT_OK(cu.context_record(context, fence));
        EXPECT_THAT(stays_pending(fence));
    }
    open_gate(held);
    EXPECT_OK(cu.event_synchronize(cu.context_record ? fence : filled));
    EXPECT(word_at(word), 7);
}

void streams_order_work(void) {
    drv_context context = start_device(0);
    default_streams_order_implicitly();
    the_legacy_stream_covers_blocking_streams();
    an_event_on_a_blocking_stream_covers_the_legacy_one();
    blocking_calls_wait_for_blocking_streams();
    a_small_upload_follows_legacy_order_that_is_spelt_out();
    events_order_explicitly();
    destroyed_streams_go_on(context);
}

/* ---- Identity ---- */

typedef struct identities {
    drv_context context;
    drv_stream stream;
    long long stream_id;
    long long legacy_id;
    long long per_thread_id;
} identities;

static void handles_repeat_but_ids_do_not(void) {
    bool handle_repeated = false;
    drv_stream previous = NULL;
    long long previous_id = 0;
    for (int i = 0; i < 16; i++) {
        drv_stream stream = create_stream(DRV_STREAM_NON_BLOCKING);
        EXPECT_THAT(stream_id(stream) > 0 && stream_id(stream) != previous_id);
        handle_repeated |= stream == previous;
        previous = stream;
        previous_id = stream_id(stream);
        MUST(cu.stream_destroy(stream));
    }
    EXPECT_THAT(handle_repeated);
}

static void ask_from_another_thread(void *known) {
    const identities *ids = known;
    EXPECT(capture_status(NULL), -DRV_INVALID_CONTEXT);
    EXPECT(capture_status(DRV_LEGACY_STREAM), -DRV_INVALID_CONTEXT);
    EXPECT(capture_status(DRV_PER_THREAD_STREAM), -DRV_INVALID_CONTEXT);
    EXPECT(stream_id(NULL), -DRV_INVALID_CONTEXT);
    EXPECT(stream_id(DRV_LEGACY_STREAM), -DRV_INVALID_CONTEXT);
    EXPECT(stream_id(DRV_PER_THREAD_STREAM), -DRV_INVALID_CONTEXT);

    drv_context context = NULL;
    EXPECT(capture_status(ids->stream), DRV_CAPTURE_NONE);
    EXPECT(stream_id(ids->stream), ids->stream_id);
    EXPECT_OK(cu.stream_context(ids->stream, &context));
    EXPECT_THAT(context == ids->context);

    MUST(cu.context_set(ids->context));
    EXPECT(stream_id(NULL), ids->legacy_id);
    EXPECT_THAT(stream_id(DRV_PER_THREAD_STREAM) > 0);
    EXPECT_THAT(stream_id(DRV_PER_THREAD_STREAM) != ids->per_thread_id);
}

void streams_have_lasting_ids(void) {
    identities ids = {.context = start_device(0)};
    ids.stream = create_stream(DRV_STREAM_NON_BLOCKING);
    ids.stream_id = stream_id(ids.stream);
    ids.legacy_id = stream_id(DRV_LEGACY_STREAM);
    ids.per_thread_id = stream_id(DRV_PER_THREAD_STREAM);
    EXPECT_THAT(ids.stream_id > 0 && ids.legacy_id > 0 && ids.per_thread_id > 0);
    EXPECT_THAT(ids.legacy_id != ids.per_thread_id && ids.legacy_id != ids.stream_id);
    EXPECT(stream_id(NULL), ids.legacy_id);
    EXPECT(stream_id(DRV_PER_THREAD_STREAM), ids.per_thread_id);
    EXPECT(capture_status(NULL), DRV_CAPTURE_NONE);
    EXPECT(capture_status(DRV_LEGACY_STREAM), DRV_CAPTURE_NONE);
    EXPECT(capture_status(DRV_PER_THREAD_STREAM), DRV_CAPTURE_NONE);
    handles_repeat_but_ids_do_not();
    on_other_thread(ask_from_another_thread, &ids);

    drv_context second = NULL;
    MUST(cu.context_create(&second, 0, 0));
    EXPECT_THAT(stream_id(NULL) > 0 && stream_id(NULL) != ids.legacy_id);
    EXPECT_THAT(stream_id(DRV_PER_THREAD_STREAM) > 0);
    EXPECT_THAT(stream_id(DRV_PER_THREAD_STREAM) != ids.per_thread_id);
    EXPECT(stream_id(ids.stream), ids.stream_id);
}

/* ---- Where the driver cannot be called ---- */

static void call_the_driver(void *buffer) {
    drv_address base = 0;
    size_t size = 0;
    EXPECT(cu.address_range(&base, &size, *(drv_address *)buffer), DRV_NOT_PERMITTED);
}

static int result_in_child(void) {
    const pid_t child = fork();
    if (child == 0) {
        drv_address buffer = 0;
        alarm(10);
        _exit(cu.memory_alloc(&buffer, 1));
    }
    int status = 0;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

void host_functions_and_children_cannot_call(void) {
    static atomic_bool ran;
    start_device(0);
    drv_address buffer = create_buffer(KIB);
    MUST(cu.launch_host(NULL, call_the_driver, &buffer));
    MUST(cu.launch_host(NULL, set_flag, &ran));
    EXPECT_OK(cu.context_synchronize());
    EXPECT_THAT(ran);

    EXPECT(result_in_child(), DRV_NOT_INITIALIZED);
    EXPECT(word_at(buffer), 0);
}
