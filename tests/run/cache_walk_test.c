/* Walks through the cache: alone, on threads and through faults. The model: a new block is all
 * zeros, and holds what its owner wrote. */
#include "cache_fixture.h"
#include "host_memory.h"

#include <pthread.h>
#include <string.h>

typedef struct owned {
    unsigned char *memory;
    size_t size;
    bool is_pinned;
    unsigned char mark;
} owned;

enum { SLOTS = 12 };

static bool is_all(const owned *o, unsigned char byte) {
    return o->memory[0] == byte && memcmp(o->memory, o->memory + 1, o->size - 1) == 0;
}

static drv_result obtain(owned *o, uint64_t random) {
    drv_address address = 0;
    size_t pitch = 0;
    drv_result result = DRV_SUCCESS;
    *o = (owned){.size = 100 + (random >> 8) % 4 * 900, .mark = (unsigned char)(random >> 16 | 1)};
    if (random % 3 == 0) {
        o->is_pinned = true;
        result = cu.host_alloc((void **)&o->memory, o->size, 0);
    } else if (random % 3 == 1) {
        result = cu.memory_alloc(&address, o->size);
    } else {
        result = cu.memory_alloc_pitch(&address, &pitch, o->size, 3, 4);
        o->size = pitch * 3;
    }
    if (result == DRV_SUCCESS) {
        o->memory = o->is_pinned ? o->memory : (unsigned char *)address;
        CHECK(o->memory && is_all(o, 0));
        memset(o->memory, o->mark, o->size);
    }
    return result;
}

static drv_result give_up(owned *o) {
    CHECK(is_all(o, o->mark));
    const drv_result result =
        o->is_pinned ? cu.host_free(o->memory) : cu.memory_free((uintptr_t)o->memory);
    o->memory = result == DRV_SUCCESS ? NULL : o->memory;
    return result;
}

static drv_result step(owned *slots, size_t count, uint64_t *seed) {
    owned *o = &slots[next_random(seed) % count];
    return o->memory ? give_up(o) : obtain(o, next_random(seed));
}

static void give_up_all(owned *slots) {
    for (size_t i = 0; i < SLOTS; i++) {
        MUST(slots[i].memory ? give_up(&slots[i]) : DRV_SUCCESS);
    }
}

/* An allocation that cannot succeed has the cache given back. */
static void empty_the_cache(void) {
    drv_address address = 0;
    CHECK_EQ(cu.memory_alloc(&address, 2 * DEVICE), DRV_OUT_OF_MEMORY);
    CHECK_EQ(depots[0].idle, 0);
}

static void a_walk_keeps_the_model(void) {
    start();
    owned slots[SLOTS] = {0};
    uint64_t seed = 1;
    for (int i = 0; i < 4000; i++) {
        MUST(step(slots, SLOTS, &seed));
        if (i % 1000 == 0) {
            empty_the_cache();
        }
        check_all();
    }
    CHECK_LE(cairn_sim_calls("cuMemAlloc_v2"), 150);
    give_up_all(slots);
    empty_the_cache();
    CHECK_EQ(counts().plain_allocations, 0);
    CHECK_EQ(depots[0].held, 0);
}

static void *walk_in_thread(void *number) {
    start_device(0);
    owned slots[SLOTS] = {0};
    uint64_t seed = (uintptr_t)number;
    for (int i = 0; i < 500; i++) {
        MUST(step(slots, SLOTS, &seed));
    }
    give_up_all(slots);
    return NULL;
}

static void threads_ruin_no_capture_and_outlive_other_contexts(void) {
    start();
    enum { THREADS = 3 };
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++) {
        CHECK_EQ(pthread_create(&threads[i], NULL, walk_in_thread, (void *)i), 0);
    }
    drv_stream stream = create_stream(DRV_STREAM_NON_BLOCKING);
    for (int i = 0; i < 50; i++) {
        drv_graph graph = NULL;
        drv_context own = NULL;
        MUST(cu.begin_capture(stream, DRV_CAPTURE_MODE_THREAD_LOCAL));
        MUST(cu.end_capture(stream, &graph));
        MUST(cu.graph_destroy(graph));
        MUST(cu.context_create(&own, 0, 0));
        leave_idle(KIB, 2);
        MUST(cu.context_destroy(own));
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    check_all();
    CHECK(is_caching());
}

/* ---- Faults ---- */

/* Only a fault may fail a call, and the bytes are right whichever way they went. */
static void work_through_a_fault(drv_address block) {
    static char in[512 * KIB];
    static char out[sizeof in];
    owned slots[SLOTS] = {0};
    uint64_t seed = 2;
    int failures = 0;
    for (int i = 0; i < 14; i++) {
        uint64_t same = seed + (uint64_t)(i % 4 / 2);
        failures += step(slots, 1, &same) != DRV_SUCCESS;
    }
    memset(in, in[0] + 1, sizeof in);
    if (cu.upload(block, in, sizeof in) == DRV_SUCCESS &&
        cu.download(out, block, sizeof out) == DRV_SUCCESS) {
        CHECK(memcmp(in, out, sizeof in) == 0);
    }
    CHECK_LE(failures, 1);
    cairn_sim_fail(NULL, 0, DRV_SUCCESS, false);
    stop_failing_host_memory();
    give_up_all(slots);
    empty_the_cache();
    CHECK_EQ(counts().plain_allocations, 1);
    check_all();
}

static drv_address start_staging(void) {
    start();
    const drv_address block = create_block(32 * MIB);
    MUST(cu.upload(block, create_pages(32 * MIB), 32 * MIB));
    CHECK_EQ(counts().registrations, 1);
    return block;
}

static void every_driver_call_may_fail(void) {
    const drv_address block = start_staging();
    /* Polling makes the number of calls vary, so each function is swept by itself, to a depth. */
#define NAME_OF(name, exported, version, parameters) #exported,
    static const char *const names[] = {DRV_ALL_FUNCTIONS(NAME_OF)};
    work_through_a_fault(block);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        /* A context that cannot be popped is past our help. */
        bool is_met = cairn_sim_calls(names[i]) > 0 && !strstr(names[i], "PopCurrent");
        for (uint64_t skip = 0; is_met && skip < 24; skip++) {
            const uint64_t before = counts().faults;
            cairn_sim_fail(names[i], skip, DRV_UNKNOWN, false);
            work_through_a_fault(block);
            is_met = counts().faults > before;
        }
    }
    CHECK_LE(100, counts().faults);
    CHECK(is_caching());
}

static void every_host_allocation_may_fail(void) {
    const drv_address block = start_staging();
    for (uint64_t skip = 0; host_memory().faults == skip; skip++) {
        fail_host_memory(skip, false);
        work_through_a_fault(block);
    }
    CHECK_LE(1, host_memory().faults);
}

static void a_failed_context_fails_a_cached_allocation(void) {
    start();
    CHECK(is_caching());
    const drv_address live = create_block(KIB);
    drv_address block = 0;
    cairn_sim_fail(NULL, 2, DRV_ILLEGAL_ADDRESS, true); /* once the context has been found */
    CHECK_EQ(cu.memory_alloc(&block, KIB), DRV_ILLEGAL_ADDRESS);
    CHECK_EQ(cu.memory_free(live), DRV_ILLEGAL_ADDRESS);
    check_all();
}

RUN_TESTS(TEST(a_walk_keeps_the_model), TEST(threads_ruin_no_capture_and_outlive_other_contexts),
          TEST(every_driver_call_may_fail), TEST(every_host_allocation_may_fail),
          TEST(a_failed_context_fails_a_cached_allocation))
