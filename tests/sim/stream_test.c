/* Misuse that a real driver leaves undefined, and streams in large numbers. */
#include "simulator.h"

#include <pthread.h>
#include <semaphore.h>

#define EXPECT_VIOLATION(call)                                                                     \
    do {                                                                                           \
        const uint64_t before = counts().violations;                                               \
        set_case(#call);                                                                           \
        EXPECT_THAT((call) != DRV_SUCCESS);                                                        \
        EXPECT(counts().violations, before + 1);                                                   \
        set_case(NULL);                                                                            \
    } while (0)

static void dead_handles_are_violations(void) {
    start_simulator();
    drv_stream stream = create_stream(0);
    drv_event event = create_event();
    drv_context context = NULL;
    const drv_memory memory = create_memory(GRANULE);
    const drv_address block = create_buffer(KIB);
    MUST(cu.stream_destroy(stream));
    MUST(cu.event_destroy(event));
    MUST(cu.memory_release(memory));
    MUST(cu.memory_free(block));
    MUST(cu.context_create(&context, 0, 0));
    MUST(cu.context_destroy(context));
    drv_event successor = create_event();
    EXPECT(counts().violations, 0);

    drv_id id = 0;
    EXPECT_VIOLATION(cu.stream_id(stream, &id));
    EXPECT_VIOLATION(cu.event_record(successor, stream));
    EXPECT_VIOLATION(cu.stream_destroy(stream));
    EXPECT_VIOLATION(cu.event_query(event));
    EXPECT_VIOLATION(cu.stream_wait(NULL, event, 0));
    EXPECT_VIOLATION(cu.context_push(context));
    EXPECT_VIOLATION(cu.context_id(context, &id));
    EXPECT_VIOLATION(cu.memory_release(memory));
    EXPECT_VIOLATION(cu.memory_free(block));
    EXPECT_VIOLATION(cu.stream_query((drv_stream)&id));
    EXPECT_VIOLATION(cu.stream_query((drv_stream)successor));
}

static void a_reset_kills_what_the_context_owned(void) {
    drv_context primary = start_simulator();
    drv_stream stream = create_stream(0);
    drv_event event = record_on(stream);
    create_buffer(KIB);
    map_new(reserve(GRANULE), GRANULE);
    MUST(cu.begin_capture(stream, DRV_CAPTURE_MODE_GLOBAL));
    MUST(cu.primary_reset(0));
    EXPECT(counts().streams + counts().events + counts().plain_allocations, 0);
    EXPECT(counts().mappings, 1);

    drv_id id = 0;
    EXPECT(cu.context_id(primary, &id), DRV_CONTEXT_DESTROYED);
    EXPECT(counts().violations, 0);
    EXPECT_VIOLATION(cu.context_push(primary));
    start_device(0);
    EXPECT_VIOLATION(cu.event_query(event));
    EXPECT_VIOLATION(cu.stream_synchronize(stream));
    EXPECT_OK(cu.context_synchronize());
}

static void synchronize_inside(void *result) {
    *(drv_result *)result = cu.context_synchronize();
}

static void calls_from_host_functions_are_violations(void) {
    start_simulator();
    drv_result result = DRV_SUCCESS;
    MUST(cu.launch_host(NULL, synchronize_inside, &result));
    MUST(cu.stream_synchronize(NULL));
    EXPECT(result, DRV_NOT_PERMITTED);
    EXPECT(counts().violations, 1);
}

static void a_reused_handle_is_a_new_stream(void) {
    start_simulator();
    drv_stream first = create_stream(DRV_STREAM_NON_BLOCKING);
    gate *held = close_gate(first);
    drv_event old_work = record_on(first);
    MUST(cu.stream_destroy(first));
    drv_stream second = create_stream(DRV_STREAM_NON_BLOCKING);
    EXPECT_THAT(second == first);
    EXPECT_OK(cu.event_query(record_on(second)));
    EXPECT(cu.event_query(old_work), DRV_NOT_READY);
    open_gate(held);
}

static void a_graph_waits_for_an_external_event(void) {
    start_simulator();
    drv_stream outside = create_stream(DRV_STREAM_NON_BLOCKING);
    drv_stream stream = create_stream(DRV_STREAM_NON_BLOCKING);
    drv_event event = record_on(outside);
    drv_graph graph = NULL;
    drv_graph_exec exec = NULL;
    MUST(cu.begin_capture(stream, DRV_CAPTURE_MODE_GLOBAL));
    MUST(cu.stream_wait(stream, event, DRV_EVENT_WAIT_EXTERNAL));
    MUST(cu.end_capture(stream, &graph));
    MUST(cu.graph_instantiate(&exec, graph, 0));

    gate *held = close_gate(outside);
    MUST(cu.event_record(event, outside));
    MUST(cu.graph_launch(exec, stream));
    EXPECT(cu.stream_query(stream), DRV_NOT_READY);
    open_gate(held);
    EXPECT_OK(cu.stream_synchronize(stream));
}

static void wait_for(void *semaphore) {
    sem_wait(semaphore);
}

static void blocked_streams_stall_no_other(void) {
    enum { BLOCKED = 1000 };
    static atomic_bool ran;
    sem_t release;
    CHECK_EQ(sem_init(&release, 0, 0), 0);
    start_simulator();
    for (int i = 0; i < BLOCKED; i++) {
        MUST(cu.launch_host(create_stream(0), wait_for, &release));
    }
    drv_stream last = create_stream(0);
    MUST(cu.launch_host(last, set_flag, &ran));
    MUST(cu.stream_synchronize(last));
    EXPECT_THAT(ran);
    EXPECT(counts().streams, BLOCKED + 1);
    for (int i = 0; i < BLOCKED; i++) {
        sem_post(&release);
    }
    EXPECT_OK(cu.context_synchronize());
}

static void increment(void *counter) {
    ++*(int *)counter;
}

enum { THREADS = 4, STREAMS_PER_THREAD = 25000 };

/* Only the chain of events orders the increments, so a lost one is a broken order. */
static void *chain_short_lived_streams(void *counter) {
    start_device(0);
    drv_event link = create_event();
    for (int i = 0; i < STREAMS_PER_THREAD; i++) {
        drv_stream stream = create_stream(DRV_STREAM_NON_BLOCKING);
        MUST(cu.stream_wait(stream, link, 0));
        MUST(cu.launch_host(stream, increment, counter));
        MUST(cu.event_record(link, stream));
        MUST(cu.stream_destroy(stream));
    }
    MUST(cu.stream_wait(DRV_PER_THREAD_STREAM, link, 0));
    MUST(cu.launch_host(DRV_PER_THREAD_STREAM, increment, counter));
    MUST(cu.event_destroy(link));
    return NULL;
}

static void work_outlives_its_streams_and_threads(void) {
    start_simulator();
    pthread_t threads[THREADS];
    int counters[THREADS] = {0};
    for (int i = 0; i < THREADS; i++) {
        CHECK_EQ(pthread_create(&threads[i], NULL, chain_short_lived_streams, &counters[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        CHECK_EQ(pthread_join(threads[i], NULL), 0);
    }
    MUST(cu.stream_synchronize(DRV_LEGACY_STREAM));
    for (int i = 0; i < THREADS; i++) {
        EXPECT(counters[i], STREAMS_PER_THREAD + 1);
    }
    EXPECT(counts().streams + counts().events + counts().violations, 0);
}

static void a_long_chain_of_events_completes(void) {
    start_simulator();
    drv_event event = create_event();
    gate *held = close_gate(NULL);
    for (int i = 0; i < 200000; i++) {
        MUST(cu.event_record(event, NULL));
    }
    open_gate(held);
    EXPECT_OK(cu.event_synchronize(event));
}

RUN_TESTS(TEST(dead_handles_are_violations), TEST(a_reset_kills_what_the_context_owned),
          TEST(calls_from_host_functions_are_violations), TEST(a_reused_handle_is_a_new_stream),
          TEST(a_graph_waits_for_an_external_event), TEST(blocked_streams_stall_no_other),
          TEST(work_outlives_its_streams_and_threads), TEST(a_long_chain_of_events_completes))
