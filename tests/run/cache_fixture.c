#include "cache_fixture.h"

#include <stdlib.h>

drv_context start(void) {
    setenv("CAIRN_SIM_MEMORY", "4GiB", 1);
    setenv("CAIRN_SIM_DEVICES", "2", 1);
    setenv("CAIRN_COPY_THREADS", "2", 1);
    return start_device(0);
}

cairn_sim_counts counts(void) {
    cairn_sim_counts now;
    cairn_sim_get_counts(&now);
    return now;
}

void check_all(void) {
    const char *broken = stock_check();
    if (broken) {
        fail_test(__FILE__, __LINE__, "%s", broken);
    }
    CHECK_EQ(counts().violations, 0);
}

void leave_idle(size_t size, size_t count) {
    drv_address blocks[100];
    MUST(cu.memory_free(create_block(size))); /* the first of a size is not kept */
    for (size_t i = 0; i < count; i++) {
        blocks[i] = create_block(size);
    }
    for (size_t i = 0; i < count; i++) {
        MUST(cu.memory_free(blocks[i]));
    }
}

bool is_caching(void) {
    uint64_t before = 0;
    for (int i = 0; i < 6; i++) {
        before = i == 3 ? cairn_sim_calls("cuMemAlloc_v2") : before;
        MUST(cu.memory_free(create_block(KIB)));
    }
    return cairn_sim_calls("cuMemAlloc_v2") == before;
}
