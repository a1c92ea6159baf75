#include "work.h"

#include <pthread.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { STAMP_GAPS = 17, POLL_MICROSECONDS = 100, MOST_THREADS = 80 };
enum { GATE_CLOSED, GATE_OPENED, GATE_EXPIRED };

void fill(void *ptr, size_t size, uint32_t value, cairn_stream stream) {
    CHECK_GPU(gpu.fill32_async((uintptr_t)ptr, value, size / 4, stream));
}

void copy(void *dst, const void *src, size_t size, cairn_stream stream) {
    CHECK_GPU(gpu.copy_async((uintptr_t)dst, (uintptr_t)src, size, stream));
}

uint32_t read_word(const void *ptr, cairn_stream stream) {
    uint32_t word = 0;
    copy(&word, ptr, sizeof word, stream);
    finish(stream);
    return word;
}

bool holds_only(const uint32_t *words, size_t size, uint32_t value) {
    return words[0] == value && memcmp(words, words + 1, size - 4) == 0;
}

static size_t stamp_gaps(size_t size) {
    return size / MIB + 1 < STAMP_GAPS ? size / MIB + 1 : STAMP_GAPS;
}

static void *stamp_place(void *ptr, size_t size, size_t index) {
    return offset_by(ptr, (size / 4 - 1) * index / stamp_gaps(size) * 4);
}

void stamp(void *ptr, size_t size, uint32_t tag, cairn_stream stream) {
    for (size_t i = 0; i <= stamp_gaps(size); i++) {
        fill(stamp_place(ptr, size, i), 4, tag, stream);
    }
}

bool is_stamped(void *ptr, size_t size, uint32_t tag, cairn_stream stream) {
    for (size_t i = 0; i <= stamp_gaps(size); i++) {
        if (read_word(stamp_place(ptr, size, i), stream) != tag) {
            return false;
        }
    }
    return true;
}

static bool keeps_byte(void *ptr, unsigned char written, cairn_stream stream) {
    unsigned char read = 0;
    copy(ptr, &written, 1, stream);
    copy(&read, ptr, 1, stream);
    finish(stream);
    return read == written;
}

bool is_usable(void *ptr, size_t size, cairn_stream stream) {
    return keeps_byte(ptr, 0x5a, stream) && keeps_byte(offset_by(ptr, size - 1), 0xa5, stream);
}

static void sleep_on_stream(void *microseconds) {
    usleep((useconds_t)(uintptr_t)microseconds);
}

void stall(cairn_stream stream, unsigned microseconds) {
    CHECK_GPU(gpu.launch_host(stream, sleep_on_stream, (void *)(uintptr_t)microseconds));
}

uint64_t deadline_in(unsigned milliseconds) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000 + milliseconds;
}

bool keep_waiting(uint64_t deadline) {
    usleep(POLL_MICROSECONDS);
    return deadline_in(0) < deadline;
}

static bool leave_closed_state(gate *held, int state) {
    int closed = GATE_CLOSED;
    return atomic_compare_exchange_strong(&held->state, &closed, state);
}

static void wait_at_gate(void *user) {
    gate *held = user;
    while (atomic_load(&held->state) == GATE_CLOSED && keep_waiting(held->deadline)) {
    }
    leave_closed_state(held, GATE_EXPIRED);
}

void close_gate(gate *held, cairn_stream stream, unsigned milliseconds) {
    held->deadline = deadline_in(milliseconds);
    atomic_store(&held->state, GATE_CLOSED);
    CHECK_GPU(gpu.launch_host(stream, wait_at_gate, held));
}

bool open_gate(gate *held) {
    return leave_closed_state(held, GATE_OPENED);
}

void begin_capture(cairn_stream stream) {
    CHECK_GPU(gpu.begin_capture(stream, DRV_CAPTURE_MODE_GLOBAL));
}

replay end_capture(cairn_stream stream) {
    replay captured = {0};
    CHECK_GPU(gpu.end_capture(stream, &captured.graph));
    CHECK_GPU(gpu.graph_instantiate(&captured.exec, captured.graph, 0));
    return captured;
}

void launch(replay captured, cairn_stream stream) {
    CHECK_GPU(gpu.graph_launch(captured.exec, stream));
}

void destroy_replay(replay captured) {
    CHECK_GPU(gpu.graph_exec_destroy(captured.exec));
    CHECK_GPU(gpu.graph_destroy(captured.graph));
}

typedef struct worker {
    pthread_t thread;
    drv_context context;
    void (*body)(int index, void *user);
    int index;
    void *user;
} worker;

static void *run_worker(void *argument) {
    const worker *self = argument;
    CHECK_GPU(gpu.context_set(self->context));
    self->body(self->index, self->user);
    return NULL;
}

void run_threads(int count, void (*body)(int index, void *user), void *user) {
    worker workers[MOST_THREADS];
    CHECK_LE(count, MOST_THREADS);
    for (int i = 0; i < count; i++) {
        workers[i] = (worker){.context = current_context(), .body = body, .index = i, .user = user};
        CHECK_EQ(pthread_create(&workers[i].thread, NULL, run_worker, &workers[i]), 0);
    }
    for (int i = 0; i < count; i++) {
        CHECK_EQ(pthread_join(workers[i].thread, NULL), 0);
    }
}
