#include "rules.h"

static drv_context current(void) {
    drv_context context = NULL;
    MUST(cu.context_current(&context));
    return context;
}

static long long context_id(drv_context context) {
    drv_id id = 0;
    const drv_result result = cu.context_id(context, &id);
    return result == DRV_SUCCESS ? (long long)id : -result;
}

static long long buffer_id(drv_address address) {
    drv_id id = 0;
    const drv_result result = cu.pointer_attribute(&id, DRV_POINTER_BUFFER_ID, address);
    return result == DRV_SUCCESS ? (long long)id : -result;
}

static bool primary_is_active(void) {
    unsigned flags = 0;
    int active = 0;
    MUST(cu.primary_state(0, &flags, &active));
    return active != 0;
}

static drv_address pin(void) {
    void *pinned = NULL;
    MUST(cu.host_alloc(&pinned, KIB, 0));
    return (uintptr_t)pinned;
}

static drv_address map_word(unsigned value) {
    const drv_address mapped = reserve(GRANULE);
    map_new(mapped, GRANULE);
    MUST(cu.fill32(mapped, value, 1));
    MUST(cu.context_synchronize());
    return mapped;
}

static drv_context retain_first(void) {
    drv_context primary = NULL;
    load_driver();
    EXPECT(cu.primary_retain(&primary, 0), DRV_NOT_INITIALIZED);
    MUST(cu.init(0));
    EXPECT_THAT(!primary_is_active());
    MUST(cu.primary_retain(&primary, 0));
    EXPECT_THAT(primary_is_active());
    EXPECT_THAT(current() == NULL);
    MUST(cu.context_set(primary));
    return primary;
}

void primary_context_reset(void) {
    drv_context primary = retain_first();
    const long long first_id = context_id(primary);
    const long long legacy_id = stream_id(NULL);
    const long long per_thread_id = stream_id(DRV_PER_THREAD_STREAM);
    const drv_address plain = create_buffer(KIB);
    const drv_address pinned = pin();
    const drv_address mapped = map_word(9);
    EXPECT_THAT(first_id >= 0);

    EXPECT_OK(cu.primary_reset(0));
    drv_address refused = 0;
    EXPECT_THAT(!primary_is_active());
    EXPECT_THAT(current() == primary);
    EXPECT(context_id(primary), -DRV_CONTEXT_DESTROYED);
    EXPECT(context_id(NULL), -DRV_CONTEXT_DESTROYED);
    EXPECT(capture_status(NULL), -DRV_CONTEXT_DESTROYED);
    EXPECT(stream_id(NULL), -DRV_CONTEXT_DESTROYED);
    EXPECT(cu.memory_alloc(&refused, 1), DRV_CONTEXT_DESTROYED);
    EXPECT(buffer_id(plain), -DRV_INVALID_VALUE);
    EXPECT(buffer_id(pinned), -DRV_INVALID_VALUE);

    drv_context again = NULL;
    MUST(cu.primary_retain(&again, 0));
    EXPECT_THAT(again == primary);
    EXPECT_THAT(context_id(primary) >= 0 && context_id(primary) != first_id);
    EXPECT(capture_status(NULL), DRV_CAPTURE_NONE);
    EXPECT_THAT(stream_id(NULL) > 0 && stream_id(NULL) != legacy_id);
    EXPECT_THAT(stream_id(DRV_PER_THREAD_STREAM) > 0);
    EXPECT_THAT(stream_id(DRV_PER_THREAD_STREAM) != per_thread_id);
    EXPECT(word_at(mapped), 9);

    /* The reset left the first reference standing. */
    EXPECT_OK(cu.primary_release(0));
    EXPECT_THAT(primary_is_active());
    EXPECT_OK(cu.primary_release(0));
    EXPECT_THAT(!primary_is_active());
}

static void contexts_stack(drv_context primary, drv_context created) {
    drv_context popped = NULL;
    EXPECT_THAT(current() == created);
    EXPECT_THAT(context_id(created) >= 0 && context_id(created) != context_id(primary));
    EXPECT_OK(cu.context_push(primary));
    EXPECT(context_id(NULL), context_id(primary));
    EXPECT_OK(cu.context_pop(&popped));
    EXPECT_THAT(popped == primary && current() == created);
}

static void events_belong_to_a_context(drv_stream foreign) {
    drv_event event = create_event();
    EXPECT(cu.event_record(event, foreign), DRV_INVALID_HANDLE);
    EXPECT_OK(cu.event_record(event, NULL));
    EXPECT_OK(cu.stream_wait(foreign, event, 0));
    EXPECT_OK(cu.stream_synchronize(foreign));
}

typedef struct witness {
    drv_address pinned;
    long long id;
    drv_event event;
} witness;

static void ask_with_no_context(void *known) {
    const witness *alive = known;
    int device = 0;
    EXPECT(cu.context_device(&device), DRV_INVALID_CONTEXT);
    EXPECT(buffer_id(alive->pinned), alive->id);
    EXPECT_OK(cu.event_synchronize(alive->event));
    EXPECT_OK(cu.event_query(alive->event));
}

static void ask_after_destruction(void *known) {
    const witness *gone = known;
    EXPECT(buffer_id(gone->pinned), -DRV_INVALID_VALUE);
}

/* A pinned block's buffer id is how one can learn, safely, that its context is gone. */
void context_destruction(void) {
    drv_context primary = start_device(0);
    drv_stream primary_stream = create_stream(DRV_STREAM_NON_BLOCKING);
    drv_context created = NULL;
    MUST(cu.context_create(&created, 0, 0));
    contexts_stack(primary, created);
    events_belong_to_a_context(primary_stream);

    const long long created_id = context_id(created);
    const drv_address mapped = map_word(11);
    witness seen = {.pinned = pin(), .event = record_on(NULL)};
    seen.id = buffer_id(seen.pinned);
    EXPECT_THAT(seen.id > 0);
    on_other_thread(ask_with_no_context, &seen);

    EXPECT_OK(cu.context_destroy(created));
    EXPECT_THAT(current() == primary);
    on_other_thread(ask_after_destruction, &seen);
    EXPECT(word_at(mapped), 11);

    /* A new context may well get the old one's handle and addresses, but not its ids. */
    MUST(cu.context_create(&created, 0, 0));
    const drv_address pinned_again = pin();
    EXPECT_THAT(context_id(created) != created_id);
    EXPECT_THAT(buffer_id(pinned_again) != seen.id && buffer_id(seen.pinned) != seen.id);
}
