#include "rules.h"

static drv_context context;
static drv_address words;

static void start(void) {
    context = start_device(0);
    words = create_buffer(KIB);
}

static drv_address word(size_t index) {
    return words + (index * sizeof(unsigned));
}

static void begin_on(drv_stream stream) {
    MUST(cu.begin_capture(stream, DRV_CAPTURE_MODE_GLOBAL));
    MUST(cu.fill32_async(word(0), 1, 1, stream));
}

/* A new stream in a global-mode capture that has one node. */
static drv_stream begin(const char *name, unsigned flags) {
    set_case(name);
    drv_stream stream = create_stream(flags);
    begin_on(stream);
    return stream;
}

static drv_result end(drv_stream stream) {
    drv_graph graph = NULL;
    const drv_result result = cu.end_capture(stream, &graph);
    if (graph) {
        MUST(cu.graph_destroy(graph));
    }
    return result;
}

static int exchange_mode(int mode) {
    MUST(cu.exchange_capture_mode(&mode));
    return mode;
}

/* ---- What ruins a capture ---- */

static void expect_ruined(drv_stream stream) {
    EXPECT(capture_status(stream), DRV_CAPTURE_RUINED);
    EXPECT(end(stream), DRV_CAPTURE_INVALIDATED);
    EXPECT(capture_status(stream), DRV_CAPTURE_NONE);
}

/* The call may name the capturing stream as `capturing`. */
#define EXPECT_RUIN(flags, call, result)                                                           \
    do {                                                                                           \
        drv_stream capturing = begin(#call, flags);                                                \
        EXPECT(call, result);                                                                      \
        expect_ruined(capturing);                                                                  \
    } while (0)

static void waiting_is_forbidden_in_any_mode(void) {
    const unsigned apart = DRV_STREAM_NON_BLOCKING;
    drv_event outside = record_on(create_stream(apart));
    drv_id id = 0;
    const int mode = exchange_mode(DRV_CAPTURE_MODE_RELAXED);
    EXPECT_RUIN(apart, cu.stream_id(capturing, &id), DRV_CAPTURE_UNSUPPORTED);
    EXPECT_RUIN(apart, cu.stream_query(capturing), DRV_CAPTURE_UNSUPPORTED);
    EXPECT_RUIN(apart, cu.stream_synchronize(capturing), DRV_CAPTURE_UNSUPPORTED);
    EXPECT_RUIN(apart, cu.context_synchronize(), DRV_CAPTURE_UNSUPPORTED);
    EXPECT_RUIN(apart, cu.event_query(record_on(capturing)), DRV_CAPTURED_EVENT);
    EXPECT_RUIN(apart, cu.event_synchronize(record_on(capturing)), DRV_CAPTURED_EVENT);
    EXPECT_RUIN(apart, cu.stream_wait(capturing, outside, 0), DRV_CAPTURE_ISOLATION);
    if (cu.context_record) {
        EXPECT_RUIN(apart, cu.context_record(context, outside), DRV_CAPTURE_UNSUPPORTED);
    }
    exchange_mode(mode);
}

static void legacy_stream_is_forbidden_beside_a_blocking_one(void) {
    drv_id id = 0;
    unsigned value = 0;
    EXPECT_RUIN(0, cu.fill32_async(word(1), 1, 1, NULL), DRV_CAPTURE_IMPLICIT);
    EXPECT_RUIN(0, cu.event_record(create_event(), NULL), DRV_CAPTURE_IMPLICIT);
    EXPECT_RUIN(0, cu.download(&value, word(1), sizeof value), DRV_CAPTURE_IMPLICIT);
    EXPECT_RUIN(0, cu.stream_id(NULL, &id), DRV_CAPTURE_IMPLICIT);

    drv_stream stream = begin("asking about the legacy stream", 0);
    EXPECT(capture_status(NULL), -DRV_CAPTURE_IMPLICIT);
    EXPECT(capture_status(DRV_PER_THREAD_STREAM), DRV_CAPTURE_NONE);
    EXPECT_OK(end(stream));

    stream = begin("the legacy stream beside a non-blocking one", DRV_STREAM_NON_BLOCKING);
    EXPECT(capture_status(NULL), DRV_CAPTURE_NONE);
    EXPECT_THAT(stream_id(NULL) > 0);
    EXPECT_OK(cu.fill32_async(word(1), 1, 1, NULL));
    EXPECT_OK(end(stream));
    EXPECT(cu.begin_capture(NULL, DRV_CAPTURE_MODE_GLOBAL), DRV_CAPTURE_UNSUPPORTED);
}

static void allocate(void *result) {
    drv_address block = 0;
    MUST(cu.context_set(context));
    *(drv_result *)result = cu.memory_alloc(&block, 1);
}

static drv_result allocate_on_other_thread(void) {
    drv_result result = DRV_UNKNOWN;
    on_other_thread(allocate, &result);
    return result;
}

static void global_mode_bans_unsafe_calls(void) {
    const unsigned apart = DRV_STREAM_NON_BLOCKING;
    drv_event outside = record_on(create_stream(apart));
    drv_address block = create_buffer(KIB);
    EXPECT_RUIN(apart, cu.memory_free(block), DRV_CAPTURE_UNSUPPORTED);
    EXPECT_RUIN(apart, cu.memory_alloc(&block, 1), DRV_CAPTURE_UNSUPPORTED);
    EXPECT_RUIN(apart, cu.event_query(outside), DRV_CAPTURE_UNSUPPORTED);
    EXPECT_RUIN(apart, cu.event_synchronize(outside), DRV_CAPTURE_UNSUPPORTED);
    EXPECT_RUIN(apart, allocate_on_other_thread(), DRV_CAPTURE_UNSUPPORTED);

    set_case("thread-local mode");
    drv_stream stream = create_stream(apart);
    MUST(cu.begin_capture(stream, DRV_CAPTURE_MODE_THREAD_LOCAL));
    EXPECT_OK(allocate_on_other_thread());
    EXPECT_OK(end(stream));
}

void capture_forbids_waiting(void) {
    start();
    waiting_is_forbidden_in_any_mode();
    legacy_stream_is_forbidden_beside_a_blocking_one();
    global_mode_bans_unsafe_calls();
}

/* ---- What a relaxed thread may do ---- */

typedef struct scene {
    drv_stream capturing;
    drv_stream outside;
    drv_event earlier; /* recorded on `capturing` before the capture began */
} scene;

/* Starts a new capture if the call ruined this one, so that only the call at fault is named. */
#define EXPECT_HARMLESS(call)                                                                      \
    do {                                                                                           \
        EXPECT_OK(call);                                                                           \
        expect_equal(__FILE__, __LINE__, "the capture after " #call,                               \
                     capture_status(now->capturing), "DRV_CAPTURE_ACTIVE", DRV_CAPTURE_ACTIVE);    \
        restart_if_ruined(now->capturing);                                                         \
    } while (0)

static void restart_if_ruined(drv_stream stream) {
    if (capture_status(stream) == DRV_CAPTURE_RUINED) {
        end(stream);
        begin_on(stream);
    }
}

static void use_streams_and_events(const scene *now) {
    drv_event event = NULL;
    drv_stream stream = NULL;
    drv_context owner = NULL;
    drv_id id = 0;
    EXPECT_HARMLESS(cu.event_create(&event, DRV_EVENT_DISABLE_TIMING));
    EXPECT_HARMLESS(cu.event_record(event, now->outside));
    EXPECT_HARMLESS(cu.event_synchronize(event));
    EXPECT_HARMLESS(cu.event_query(event));
    EXPECT_HARMLESS(cu.event_destroy(event));
    EXPECT_HARMLESS(cu.event_synchronize(now->earlier));
    EXPECT_HARMLESS(cu.event_query(now->earlier));
    EXPECT_HARMLESS(cu.stream_wait(now->outside, now->earlier, 0));
    EXPECT_HARMLESS(cu.stream_create(&stream, DRV_STREAM_NON_BLOCKING));
    EXPECT_HARMLESS(cu.stream_id(stream, &id));
    EXPECT_HARMLESS(cu.stream_destroy(stream));
    EXPECT_HARMLESS(cu.stream_context(now->capturing, &owner));
    EXPECT_HARMLESS(cu.context_id(context, &id));
    EXPECT_THAT(owner == context);
}

static void use_memory(const scene *now) {
    const drv_memory_properties properties = memory_on(0);
    size_t available = 0;
    size_t total = 0;
    drv_address base = 0;
    drv_memory memory = 0;
    void *pinned = NULL;
    drv_id id = 0;
    EXPECT_HARMLESS(cu.memory_info(&available, &total));
    EXPECT_HARMLESS(cu.memory_alloc(&base, GRANULE));
    EXPECT_HARMLESS(cu.memory_free(base));
    EXPECT_HARMLESS(cu.host_alloc(&pinned, KIB, 0));
    EXPECT_HARMLESS(cu.pointer_attribute(&id, DRV_POINTER_BUFFER_ID, (uintptr_t)pinned));
    EXPECT_HARMLESS(cu.pointer_attributes(1, (int[]){DRV_POINTER_BUFFER_ID}, (void *[]){&id},
                                          (uintptr_t)pinned));
    EXPECT_HARMLESS(register_range(create_pages(GRANULE), GRANULE));
    EXPECT_HARMLESS(cu.managed_alloc(&base, GRANULE, DRV_ATTACH_GLOBAL));
    EXPECT_HARMLESS(cu.address_reserve(&base, GRANULE, 0, 0, 0));
    EXPECT_HARMLESS(cu.memory_create(&memory, GRANULE, &properties, 0));
    EXPECT_HARMLESS(cu.map(base, GRANULE, 0, memory, 0));
    EXPECT_HARMLESS(allow(base, GRANULE, 0));
    EXPECT_HARMLESS(cu.unmap(base, GRANULE));
    EXPECT_HARMLESS(cu.memory_release(memory));
    EXPECT_HARMLESS(cu.address_free(base, GRANULE));
}

static void work_relaxed(void *now) {
    MUST(cu.context_set(context));
    EXPECT(exchange_mode(DRV_CAPTURE_MODE_RELAXED), DRV_CAPTURE_MODE_GLOBAL);
    use_streams_and_events(now);
    use_memory(now);
    EXPECT(exchange_mode(DRV_CAPTURE_MODE_GLOBAL), DRV_CAPTURE_MODE_RELAXED);
}

static void work_during_capture(const char *name, unsigned flags, bool own_thread) {
    set_case(name);
    scene now = {.capturing = create_stream(flags),
                 .outside = create_stream(DRV_STREAM_NON_BLOCKING)};
    now.earlier = record_on(now.capturing);
    begin_on(now.capturing);
    if (own_thread) {
        work_relaxed(&now);
    } else {
        on_other_thread(work_relaxed, &now);
    }
    EXPECT_OK(end(now.capturing));
}

void relaxed_mode_lifts_the_ban(void) {
    start();
    work_during_capture("own thread, non-blocking", DRV_STREAM_NON_BLOCKING, true);
    work_during_capture("own thread, blocking", 0, true);
    work_during_capture("other thread, non-blocking", DRV_STREAM_NON_BLOCKING, false);
    work_during_capture("other thread, blocking", 0, false);
}

/* ---- Several streams ---- */

static void order_after(drv_stream later, drv_stream earlier, drv_event event) {
    EXPECT_OK(cu.event_record(event, earlier));
    EXPECT_OK(cu.stream_wait(later, event, 0));
}

static unsigned long capture_id(drv_stream stream, drv_graph *graph) {
    int status = 0;
    unsigned long id = 0;
    EXPECT_OK(cu.stream_capture_info(stream, &status, &id, graph, NULL, NULL));
    EXPECT(status, DRV_CAPTURE_ACTIVE);
    return id;
}

static void a_watcher_sees_the_capture_end(drv_stream watcher, drv_event event) {
    drv_stream stream = begin("watcher", DRV_STREAM_NON_BLOCKING);
    order_after(watcher, stream, event);
    order_after(stream, watcher, event);
    EXPECT(capture_status(watcher), DRV_CAPTURE_ACTIVE);
    EXPECT(capture_id(watcher, NULL), capture_id(stream, NULL));
    order_after(stream, stream, event);
    MUST(cu.fill32_async(word(1), 1, 1, stream));
    EXPECT(capture_status(watcher), DRV_CAPTURE_ACTIVE);

    drv_graph graph = NULL;
    size_t nodes = 0;
    EXPECT_OK(cu.end_capture(stream, &graph));
    EXPECT(capture_status(watcher), DRV_CAPTURE_NONE);
    EXPECT_OK(cu.graph_nodes(graph, NULL, &nodes));
    EXPECT(nodes, 2);

    EXPECT(cu.event_query(event), DRV_INVALID_VALUE);
    EXPECT_OK(cu.event_record(event, watcher));
    EXPECT_THAT(completes(event));
}

static void a_watcher_sees_other_endings(drv_stream watcher, drv_event event) {
    drv_stream stream = begin("watcher of a ruined capture", DRV_STREAM_NON_BLOCKING);
    order_after(watcher, stream, event);
    order_after(stream, watcher, event);
    EXPECT(cu.stream_query(stream), DRV_CAPTURE_UNSUPPORTED);
    EXPECT(capture_status(watcher), DRV_CAPTURE_RUINED);
    expect_ruined(stream);
    EXPECT(capture_status(watcher), DRV_CAPTURE_NONE);

    stream = begin("a stream that is not joined back", DRV_STREAM_NON_BLOCKING);
    order_after(watcher, stream, event);
    EXPECT_OK(cu.fill32_async(word(1), 1, 1, watcher));
    EXPECT(end(stream), DRV_CAPTURE_UNJOINED);
    EXPECT(capture_status(watcher), DRV_CAPTURE_NONE);
}

static void count_run(void *runs) {
    ++*(atomic_int *)runs;
}

static void forks_replay_in_order(drv_event event) {
    static atomic_int runs;
    drv_stream side = create_stream(DRV_STREAM_NON_BLOCKING);
    drv_stream stream = begin("fork and join", DRV_STREAM_NON_BLOCKING);
    EXPECT_OK(cu.fill32_async(word(2), 6, 1, stream));
    order_after(side, stream, event);
    EXPECT_OK(cu.device_copy_async(word(3), word(2), sizeof(unsigned), side));
    EXPECT_OK(cu.launch_host(stream, count_run, &runs));
    order_after(stream, side, event);
    EXPECT_OK(cu.device_copy_async(word(4), word(3), sizeof(unsigned), stream));

    drv_graph graph = NULL;
    drv_graph_exec exec = NULL;
    MUST(cu.end_capture(stream, &graph));
    MUST(cu.graph_instantiate(&exec, graph, 0));
    EXPECT(word_at(word(4)), 0);
    EXPECT(runs, 0);
    EXPECT_OK(cu.graph_launch(exec, stream));
    EXPECT_OK(cu.graph_launch(exec, side));
    EXPECT_OK(cu.context_synchronize());
    EXPECT(word_at(word(4)), 6);
    EXPECT(runs, 2);
}

static void captures_stay_apart(void) {
    drv_stream first = begin("two captures", DRV_STREAM_NON_BLOCKING);
    drv_stream second = begin("two captures", DRV_STREAM_NON_BLOCKING);
    EXPECT_THAT(capture_id(first, NULL) != capture_id(second, NULL));
    EXPECT(cu.stream_wait(second, record_on(first), 0), DRV_CAPTURE_MERGE);
    EXPECT(end(second), DRV_CAPTURE_INVALIDATED);
    EXPECT(end(first), DRV_CAPTURE_INVALIDATED);
}

void capture_spans_streams(void) {
    start();
    drv_stream watcher = create_stream(DRV_STREAM_NON_BLOCKING);
    drv_event event = create_event();
    a_watcher_sees_the_capture_end(watcher, event);
    a_watcher_sees_other_endings(watcher, event);
    forks_replay_in_order(event);
    captures_stay_apart();
}

/* ---- User objects ---- */

static void attach_object(drv_stream stream, atomic_bool *destroyed) {
    drv_graph graph = NULL;
    drv_user_object object = NULL;
    capture_id(stream, &graph);
    MUST(cu.user_object_create(&object, destroyed, set_flag, 1, DRV_USER_OBJECT_NO_SYNC));
    MUST(cu.graph_retain_object(graph, object, 1, DRV_USER_OBJECT_MOVE));
}

static void destructor_follows_the_launch(void) {
    static atomic_bool destroyed;
    drv_stream stream = begin("a pending launch", DRV_STREAM_NON_BLOCKING);
    attach_object(stream, &destroyed);
    drv_graph graph = NULL;
    drv_graph_exec exec = NULL;
    MUST(cu.end_capture(stream, &graph));
    MUST(cu.graph_instantiate(&exec, graph, 0));
    EXPECT_OK(cu.graph_destroy(graph));
    EXPECT_OK(cu.graph_launch(exec, stream));
    EXPECT_OK(cu.stream_synchronize(stream));
    settle();
    EXPECT(destroyed, false);

    gate *held = close_gate(stream);
    EXPECT_OK(cu.graph_launch(exec, stream));
    EXPECT_OK(cu.graph_exec_destroy(exec));
    settle();
    EXPECT(destroyed, false);
    open_gate(held);
    EXPECT_OK(cu.stream_synchronize(stream));
    EXPECT_THAT(await_flag(&destroyed));
}

static void destructor_follows_a_ruined_capture(void) {
    static atomic_bool destroyed;
    drv_stream stream = begin("a ruined capture", DRV_STREAM_NON_BLOCKING);
    attach_object(stream, &destroyed);
    EXPECT(cu.stream_query(stream), DRV_CAPTURE_UNSUPPORTED);
    expect_ruined(stream);
    EXPECT_THAT(await_flag(&destroyed));
}

void user_objects_outlive_launches(void) {
    start();
    destructor_follows_the_launch();
    destructor_follows_a_ruined_capture();
}
