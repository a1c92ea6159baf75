/* Pinned, managed and registered memory under the fault sweep. */
#include "../pool/fault_sweep.h"
#include "buffers.h"
#include "host/registration.h"

#include <stdlib.h>
#include <string.h>

enum { LATE_MICROSECONDS = 1000 };

static void start_one_device(void) {
    load_gpu();
    use_device(0);
}

static void starting_with_no_context(void) {
    void *pinned = NULL;
    void *managed = NULL;
    CHECK_EQ(ATTEMPT(cairn_alloc_pinned(&pinned, 1000)), pinned != NULL);
    CHECK_EQ(ATTEMPT(cairn_alloc_managed(&managed, 1000)), managed != NULL);
    CHECK_OK(cairn_free(pinned, NULL));
    CHECK_OK(cairn_free(managed, NULL));
    ATTEMPT(cairn_trim());
}

/* A fault must not cost the order either: the late write may not reach the next owner. */
static void hand_over_under_faults(cairn_kind kind) {
    start_one_device();
    const cairn_pool pool = try_create((cairn_pool_options){.kind = kind, .limit = 8 * MIB});
    const cairn_stream stream = new_stream();
    void *first = try_alloc(pool, 6 * MIB, NULL);
    if (first) {
        stall(stream, LATE_MICROSECONDS);
        fill(first, 4, 1, stream);
        try_free(first, stream);
    }
    void *second = try_alloc(pool, 6 * MIB, NULL);
    if (second) {
        memset(second, 2, 4);
        finish(stream);
        CHECK(holds_byte(second, 4, 2));
    }
    try_free(second, stream);
    try_free(try_alloc(pool, 8 * MIB, NULL), CAIRN_ANY_STREAM);
    end_stream(stream);
    try_destroy(pool);
}

static void reusing_pinned_blocks(void) {
    hand_over_under_faults(CAIRN_KIND_PINNED);
}

static void reusing_managed_blocks(void) {
    hand_over_under_faults(CAIRN_KIND_MANAGED);
}

static void reusing_the_drivers_pinned_memory(void) {
    setenv("CAIRN_SIM_SAME_REGISTERED_ADDRESS", "0", 1);
    hand_over_under_faults(CAIRN_KIND_PINNED);
}

/* What a fault leaves counted against the limit would refuse the last block. */
static void sharing_the_pinned_limit(void) {
    setenv("CAIRN_PINNED_LIMIT", "8MiB", 1);
    start_one_device();
    const cairn_pool pool = default_pool_of(CAIRN_KIND_PINNED, 0);
    const cairn_pool other = try_create((cairn_pool_options){.kind = CAIRN_KIND_PINNED});
    void *first = NULL;
    ATTEMPT(cairn_pool_alloc(pool, &first, 8 * MIB, 0, NULL));
    CHECK_OK(cairn_free(first, NULL));
    void *second = NULL;
    if (other) {
        ATTEMPT(cairn_pool_alloc(other, &second, 8 * MIB, 0, NULL));
    }
    CHECK_OK(cairn_free(second, NULL));
    ATTEMPT(cairn_trim());
    check_whole_limit_fits(pool, 8 * MIB, NULL);
}

static void advising(void) {
    start_one_device();
    const cairn_pool pool = try_create((cairn_pool_options){.kind = CAIRN_KIND_MANAGED});
    void *block = try_alloc(pool, GRANULE, NULL);
    if (block) {
        ATTEMPT(cairn_advise(block, GRANULE, CAIRN_ADVICE_READ_MOSTLY, 0));
        ATTEMPT(cairn_advise(block, GRANULE, CAIRN_ADVICE_NONE, 0));
        ATTEMPT(cairn_advise(block, GRANULE, CAIRN_ADVICE_ACCESSED_BY, CAIRN_HOST));
        ATTEMPT(cairn_prefetch(block, GRANULE, CAIRN_CURRENT_DEVICE, NULL));
    }
    try_free(block, NULL);
}

static void resetting(void) {
    start_one_device();
    const cairn_pool pool = default_pool_of(CAIRN_KIND_PINNED, 0);
    void *kept = try_alloc(pool, GRANULE, NULL);
    if (kept) {
        memset(kept, 7, KIB);
    }
    CHECK_OK(cairn_free(TAKE(pool, GRANULE, NULL), NULL));
    CHECK_OK(cairn_free(TAKE(default_pool_of(CAIRN_KIND_MANAGED, 0), GRANULE, NULL), NULL));
    CHECK_GPU(gpu.primary_reset(0));
    use_device(0);
    void *next = try_alloc(pool, GRANULE, NULL);
    CHECK(!next || is_pinned(next));
    try_free(try_alloc(default_pool_of(CAIRN_KIND_MANAGED, 0), GRANULE, NULL), NULL);
    CHECK(!kept || holds_byte(kept, KIB, 7));
    try_free(kept, NULL);
    try_free(next, NULL);
}

/* A call that fails changes nothing: what was registered stays so, and can be unregistered. */
static void registering(void) {
    static unsigned char owned[4 * KIB];
    const span ranges[] = {{100, 100}, {100, 100}, {1000, 10}, {0, sizeof owned}, {2000, 1}};
    bool live[COUNT_OF(ranges)];
    start_one_device();
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        live[i] = ATTEMPT(cairn_register(owned + ranges[i].offset, ranges[i].size));
        CHECK(registrations_check() == NULL);
    }
    /* No library can pin the enclosed ranges again if the call that does so fails too. */
    const bool may_be_unpinned = sim_counts().faults > 1;
    void *reached = NULL;
    if (live[0] && !may_be_unpinned) {
        ATTEMPT(cairn_get_device_pointer(&reached, owned + 150));
    }
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        unsigned char *start = owned + ranges[i].offset;
        if (live[i] && !may_be_unpinned) {
            check_pinned_whole(start, ranges[i].size);
        }
        if (live[i] && !ATTEMPT(cairn_unregister(start, ranges[i].size))) {
            CHECK_OK(cairn_unregister(start, ranges[i].size));
        }
        CHECK(registrations_check() == NULL);
    }
    CHECK_REFUSED(cairn_unregister(owned, sizeof owned), CAIRN_BAD_ARGUMENT, "register");
}

SWEEP(starting_with_no_context)
SWEEP(reusing_pinned_blocks)
SWEEP(reusing_managed_blocks)
SWEEP(reusing_the_drivers_pinned_memory)
SWEEP(sharing_the_pinned_limit)
SWEEP(advising)
SWEEP(resetting)
SWEEP(registering)

RUN_TESTS(TEST(faults_while_starting_with_no_context), TEST(faults_while_reusing_pinned_blocks),
          TEST(faults_while_reusing_managed_blocks),
          TEST(faults_while_reusing_the_drivers_pinned_memory),
          TEST(faults_while_sharing_the_pinned_limit), TEST(faults_while_advising),
          TEST(faults_while_resetting), TEST(faults_while_registering))
