/* The heap neither waits nor grows without need. */
#include "heaps.h"

#include <unistd.h>

enum { BUSY_THREADS = 64, KEPT_BLOCKS = 512 };

typedef struct scene {
    cairn_heap heap;
    void *blocks[BUSY_THREADS];
    atomic_int started;
    atomic_bool was_refused;
} scene;

/* The others go on for as long as the first has no answer. */
static void ask_or_keep_busy(int index, void *user) {
    scene *s = user;
    const uint64_t deadline = deadline_in(PATIENT_MS);
    if (index == BUSY_THREADS) {
        while (s->started < BUSY_THREADS && keep_waiting(deadline)) {
        }
        CHECK(!cairn_heap_alloc(s->heap, PAGE / 2));
        s->was_refused = true;
        return;
    }
    for (unsigned step = 0; !s->was_refused; step++) {
        cairn_heap_free(s->heap, s->blocks[index]);
        s->blocks[index] = cairn_heap_alloc(s->heap, 16 * (size_t)(index + 1));
        s->started += step == 0;
        CHECK(step % 4096 != 0 || keep_waiting(deadline));
    }
}

static void a_refusal_does_not_wait_for_other_threads_to_stop(void) {
    start_gpu();
    static scene s;
    s.heap = fixed_heap(FIRST_SIZE);
    for (size_t i = 0; i < BUSY_THREADS; i++) {
        CHECK(cairn_heap_alloc(s.heap, 16 * (i + 1)));
    }
    take_chain(s.heap, PAGE / 2, SIZE_MAX);
    run_threads(BUSY_THREADS + 1, ask_or_keep_busy, &s);
    CHECK_OK(cairn_heap_check(s.heap));
    CHECK_OK(cairn_heap_destroy(s.heap));
}

static void scattered_free_pages_do_not_make_it_grow(void) {
    start_device_of("8GiB");
    const cairn_heap heap = new_heap(0, 0);
    static void *blocks[KEPT_BLOCKS];
    uint64_t seed = 1;
    for (int step = 0; step < 200000; step++) {
        void **block = &blocks[next_random(&seed) % KEPT_BLOCKS];
        cairn_heap_free(heap, *block);
        *block = cairn_heap_alloc(heap, 1 + (next_random(&seed) % MIB));
        CHECK(*block);
    }
    const cairn_heap_stats stats = heap_stats(heap);
    CHECK_LE(stats.held_bytes, 3 * stats.live_bytes);
    CHECK_OK(cairn_heap_destroy(heap));
}

static void a_heap_that_fills_slowly_grows_by_small_steps(void) {
    start_device_of("8GiB");
    const cairn_heap heap = new_heap(0, 0);
    for (size_t live = GROUP; live <= 200 * MIB; live += GROUP) {
        CHECK(cairn_heap_alloc(heap, GROUP));
        usleep(2000);
        CHECK_LE(heap_stats(heap).held_bytes, live + (live / 4) + (36 * MIB));
    }
    CHECK_OK(cairn_heap_destroy(heap));
}

/* Small steps would be seven. On a busy machine it may take a few tries to be quick. */
static void one_that_fills_quickly_grows_by_large_steps(void) {
    start_device_of("8GiB");
    uint64_t growths = 0;
    const uint64_t deadline = deadline_in(PATIENT_MS);
    do {
        const cairn_heap heap = new_heap(0, 0);
        for (size_t live = 0; live < 256 * MIB; live += GROUP) {
            CHECK(cairn_heap_alloc(heap, GROUP));
        }
        growths = heap_stats(heap).growths;
        CHECK_OK(cairn_heap_destroy(heap));
    } while (growths > 6 && keep_waiting(deadline));
    CHECK_LE(growths, 6);
}

RUN_TESTS(TEST(a_refusal_does_not_wait_for_other_threads_to_stop),
          TEST(scattered_free_pages_do_not_make_it_grow),
          TEST(a_heap_that_fills_slowly_grows_by_small_steps),
          TEST(one_that_fills_quickly_grows_by_large_steps))
