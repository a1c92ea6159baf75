/* Stream-ordered work that needs no kernel: fills and copies use the memory, and host functions
 * hold a stream back. Sizes are multiples of 4. */
#ifndef CAIRN_TESTS_WORK_H
#define CAIRN_TESTS_WORK_H

#include "gpu.h"

#include <stdatomic.h>

/* A wait for something that must not happen lasts BRIEF_MS. One for something that must happen
 * ends as soon as it has, and is a failure after PATIENT_MS. */
enum { BRIEF_MS = 40, PATIENT_MS = 10000 };

static inline void *offset_by(void *ptr, size_t bytes) {
    return (void *)((uintptr_t)ptr + bytes);
}

static inline bool overlap(const void *a, size_t a_size, const void *b, size_t b_size) {
    return (uintptr_t)a < (uintptr_t)b + b_size && (uintptr_t)b < (uintptr_t)a + a_size;
}

void fill(void *ptr, size_t size, uint32_t value, cairn_stream stream);
void copy(void *dst, const void *src, size_t size, cairn_stream stream);

/* Waits for the stream. */
uint32_t read_word(const void *ptr, cairn_stream stream);

/* For a copy of a block in host memory. */
bool holds_only(const uint32_t *words, size_t size, uint32_t value);

/* Writes `tag` at both ends of a block and at up to 16 places between. That costs the simulator a
 * few pages, whatever the size. */
void stamp(void *ptr, size_t size, uint32_t tag, cairn_stream stream);

/* Waits for the stream. */
bool is_stamped(void *ptr, size_t size, uint32_t tag, cairn_stream stream);

/* The first and the last byte of a block of any size can be written and read back. */
bool is_usable(void *ptr, size_t size, cairn_stream stream);

/* Delays later work on the stream. */
void stall(cairn_stream stream, unsigned microseconds);

/* Holds a stream until it is opened or its time is up. It must outlive the stream's work. A real
 * driver may run host functions one at a time, so only one gate is closed at any moment. */
typedef struct gate {
    atomic_int state;
    uint64_t deadline;
} gate;

void close_gate(gate *held, cairn_stream stream, unsigned milliseconds);

/* Returns whether the gate was still closed, which proves that nobody waited for its stream. */
bool open_gate(gate *held);

/* for (uint64_t deadline = deadline_in(ms); !done() && keep_waiting(deadline);) */
uint64_t deadline_in(unsigned milliseconds);
bool keep_waiting(uint64_t deadline);

/* A captured graph and its executable. */
typedef struct replay {
    drv_graph graph;
    drv_graph_exec exec;
} replay;

/* Captures in global mode, the strictest. Ending fails the test if the capture was ruined. */
void begin_capture(cairn_stream stream);
replay end_capture(cairn_stream stream);
void launch(replay captured, cairn_stream stream);
void destroy_replay(replay captured);

/* Runs `body` on `count` new threads that have the caller's context, and joins them. */
void run_threads(int count, void (*body)(int index, void *user), void *user);

#endif
