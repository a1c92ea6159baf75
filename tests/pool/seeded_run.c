#include "seeded_run.h"

#include <pthread.h>

enum { THREADS = 8, STREAMS = 16, SLOTS = 48, STEPS = 400, MOST_UNREAD = 32 };

#define STAGING_BYTES (4 * MIB)

/* A block in transit, and the event that says it is filled. An empty one still has an event. */
typedef struct parcel {
    void *ptr;
    size_t size;
    uint32_t tag;
    cairn_stream stream;
    drv_event filled;
} parcel;

typedef struct market {
    cairn_pool pool;
    uint64_t seed;
    cairn_stream streams[STREAMS];
    pthread_mutex_t lock;
    parcel slots[SLOTS];
    run_result results[THREADS];
    void *staging;
} market;

/* A copy on its way to the host. */
typedef struct reading {
    const uint32_t *words;
    size_t size;
    uint32_t tag;
    cairn_stream stream;
} reading;

typedef struct trader {
    market *shared;
    run_result *result;
    uint64_t seed;
    void *staging;
    size_t staged_bytes;
    reading unread[MOST_UNREAD];
    size_t unread_count;
} trader;

static drv_event new_event(void) {
    drv_event event = NULL;
    CHECK_GPU(gpu.event_create(&event, DRV_EVENT_DISABLE_TIMING));
    return event;
}

static bool one_in(trader *self, uint64_t chances) {
    return next_random(&self->seed) % chances == 0;
}

static cairn_stream any_stream(trader *self) {
    return self->shared->streams[next_random(&self->seed) % STREAMS];
}

static void check_readings(trader *self) {
    for (size_t i = 0; i < self->unread_count; i++) {
        const reading *copied = &self->unread[i];
        finish(copied->stream);
        self->result->checked_blocks++;
        self->result->corrupt_blocks += !holds_only(copied->words, copied->size, copied->tag);
    }
    self->unread_count = 0;
    self->staged_bytes = 0;
}

static void produce(trader *self, parcel *made) {
    const size_t size = one_in(self, 40) ? random_size(&self->seed, MIB, STAGING_BYTES)
                                         : random_size(&self->seed, 64, 128 * KIB);
    made->size = size / 4 * 4;
    made->tag = (uint32_t)next_random(&self->seed);
    made->stream = any_stream(self);
    const cairn_status status =
        cairn_pool_alloc(self->shared->pool, &made->ptr, made->size, 0, made->stream);
    if (status == CAIRN_OUT_OF_MEMORY) {
        self->result->refusals++;
        return;
    }
    CHECK_OK(status);
    fill(made->ptr, made->size, made->tag, made->stream);
    CHECK_GPU(gpu.event_record(made->filled, made->stream));
}

static void consume(trader *self, const parcel *got) {
    if (self->unread_count == MOST_UNREAD || self->staged_bytes + got->size > STAGING_BYTES) {
        check_readings(self);
    }
    const cairn_stream reader = any_stream(self);
    const bool marked = one_in(self, 8);
    CHECK_GPU(gpu.stream_wait(reader, got->filled, 0));
    if (marked) {
        CHECK_OK(cairn_mark_used(got->ptr, reader));
    }
    if (one_in(self, 16)) {
        stall(reader, 500);
    }
    void *words = offset_by(self->staging, self->staged_bytes);
    copy(words, got->ptr, got->size, reader);
    self->unread[self->unread_count++] = (reading){words, got->size, got->tag, reader};
    self->staged_bytes += got->size;
    CHECK_OK(cairn_free(got->ptr, marked ? got->stream : reader));
}

/* Swaps the parcel for the one in the slot, and consumes that. */
static void trade(trader *self, parcel *in_hand, size_t slot) {
    pthread_mutex_lock(&self->shared->lock);
    const parcel got = self->shared->slots[slot];
    self->shared->slots[slot] = *in_hand;
    pthread_mutex_unlock(&self->shared->lock);
    if (got.ptr) {
        consume(self, &got);
    }
    *in_hand = (parcel){.filled = got.filled};
}

static void run_trader(int index, void *user) {
    market *shared = user;
    trader self = {.shared = shared,
                   .result = &shared->results[index],
                   .seed = shared->seed * THREADS + (uint64_t)index,
                   .staging = offset_by(shared->staging, (size_t)index * STAGING_BYTES)};
    parcel in_hand = {.filled = new_event()};
    for (int step = 0; step < STEPS; step++) {
        produce(&self, &in_hand);
        trade(&self, &in_hand, next_random(&self.seed) % SLOTS);
    }
    /* Each thread sweeps the slots after its last trade, so the last one leaves them empty. */
    for (size_t slot = 0; slot < SLOTS; slot++) {
        trade(&self, &in_hand, slot);
    }
    check_readings(&self);
    CHECK_GPU(gpu.event_destroy(in_hand.filled));
}

run_result seeded_run(cairn_pool pool, uint64_t seed) {
    market shared = {.pool = pool, .seed = seed, .lock = PTHREAD_MUTEX_INITIALIZER};
    CHECK_GPU(gpu.host_alloc(&shared.staging, THREADS * STAGING_BYTES, 0));
    for (size_t i = 0; i < STREAMS; i++) {
        shared.streams[i] = new_stream();
    }
    for (size_t i = 0; i < SLOTS; i++) {
        shared.slots[i].filled = new_event();
    }

    run_threads(THREADS, run_trader, &shared);

    for (size_t i = 0; i < SLOTS; i++) {
        CHECK_GPU(gpu.event_destroy(shared.slots[i].filled));
    }
    for (size_t i = 0; i < STREAMS; i++) {
        end_stream(shared.streams[i]);
    }
    CHECK_GPU(gpu.host_free(shared.staging));
    run_result total = {0};
    for (size_t i = 0; i < THREADS; i++) {
        total.checked_blocks += shared.results[i].checked_blocks;
        total.corrupt_blocks += shared.results[i].corrupt_blocks;
        total.refusals += shared.results[i].refusals;
    }
    CHECK_EQ(total.checked_blocks + total.refusals, THREADS * STEPS);
    return total;
}
