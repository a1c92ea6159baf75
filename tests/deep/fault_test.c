/* Deep copies under the fault sweep, which afterwards checks that no device memory leaked. */
#include "../pool/fault_sweep.h"
#include "host_memory.h"
#include "samples.h"

typedef struct bundle {
    node *tree;
    char *name;
    int *values;
    size_t count;
    int *end;
} bundle;

CAIRN_TYPE(bundle_type, bundle, CAIRN_POINTER(bundle, tree, &node_type), CAIRN_STRING(bundle, name),
           CAIRN_ARRAY(bundle, values, count, CAIRN_PLAIN), CAIRN_CURSOR(bundle, end, values));

/* Made once, and inherited by each run of a sweep. */
static bundle b;

static void sweep_with(size_t nodes, size_t bytes, void (*scenario)(void)) {
    setenv("CAIRN_COPY_THREADS", "2", 1);
    b = (bundle){new_tree(nodes), "name", take_host(bytes), bytes / sizeof(int), NULL};
    b.values[b.count / 2] = 1;
    b.end = b.values + b.count;
    sweep(scenario);
}

static void check_same_bundle(const bundle *original, const bundle *made) {
    check_same_tree(original->tree, made->tree);
    CHECK(strcmp(made->name, "name") == 0 && made->end == made->values + original->count);
    CHECK(memcmp(made->values, original->values, original->count * sizeof(int)) == 0);
}

/* A refusal gives nothing, and the next try works. */
static void *try_copy(const void *root, cairn_deep_way way) {
    void *made = &made;
    if (ATTEMPT(cairn_deep_copy(&made, root, 1, &bundle_type, way, NULL))) {
        return made;
    }
    CHECK(!made);
    return copy_of(root, &bundle_type, way);
}

static void try_deep_free(void *made) {
    if (!ATTEMPT(cairn_deep_free(made, NULL))) {
        CHECK_OK(cairn_deep_free(made, NULL));
    }
}

static void up_and_down(void) {
    start_deep();
    void *up = try_copy(&b, CAIRN_HOST_TO_DEVICE);
    bundle *down = try_copy(up, CAIRN_DEVICE_TO_HOST);
    check_same_bundle(&b, down);
    try_deep_free(down);
    try_deep_free(up);
    CHECK_OK(cairn_trim()); /* for a block that a failing driver would not let go */
}

static void across_and_refreshed(void) {
    start_deep();
    void *up = copy_of(&b, &bundle_type, CAIRN_HOST_TO_DEVICE);
    void *second = try_copy(up, CAIRN_DEVICE_TO_DEVICE);
    if (!ATTEMPT(cairn_deep_refresh(up, second, &bundle_type, NULL))) {
        CHECK_OK(cairn_deep_refresh(up, second, &bundle_type, NULL));
    }
    bundle *down = copy_of(up, &bundle_type, CAIRN_DEVICE_TO_HOST);
    check_same_bundle(&b, down);
    CHECK_OK(cairn_deep_free(down, NULL));
    CHECK_OK(cairn_deep_free(second, NULL));
    CHECK_OK(cairn_deep_free(up, NULL));
    CHECK_OK(cairn_trim()); /* for a block that a failing driver would not let go */
}

static void free_nodes(bundle *made) {
    free_tree(made->tree);
    free(made->values);
    free(made->name);
    free(made);
}

static void into_nodes(void) {
    start_deep();
    void *up = copy_of(&b, &bundle_type, CAIRN_HOST_TO_DEVICE);
    free_nodes(copy_of(up, &bundle_type, CAIRN_DEVICE_TO_MALLOC));
    CHECK_OK(cairn_trim());
    const int64_t before = host_memory().bytes;
    bundle *down = try_copy(up, CAIRN_DEVICE_TO_MALLOC);
    check_same_bundle(&b, down);
    free_nodes(down);
    CHECK_OK(cairn_trim());
    CHECK_EQ(host_memory().bytes, before);
    CHECK_OK(cairn_deep_free(up, NULL));
}

/* Its last few nodes are fetched by the page, which only the last few allocations are for. */
static void scattered_nodes_without_host_memory(void) {
    start_deep();
    enum { COUNT = 132 };
    char *block = TAKE(default_pool(0), 1024 * MIB, NULL);
    const node *first = lay_list(block, COUNT, MIB, NULL);
    CHECK_OK(cairn_deep_free(copy_of(first, &node_type, CAIRN_DEVICE_TO_HOST), NULL));
    CHECK_OK(cairn_trim());
    const int64_t before = host_memory().bytes;
    const uint64_t calls = host_memory().calls;
    CHECK_OK(cairn_deep_free(copy_of(first, &node_type, CAIRN_DEVICE_TO_HOST), NULL));
    const uint64_t needed = host_memory().calls - calls;
    CHECK_OK(cairn_trim());
    node *down = NULL;
    for (uint64_t skip = needed - 4; !down; skip++) {
        fail_host_memory(skip, true);
        const cairn_status status =
            cairn_deep_copy((void **)&down, first, 1, &node_type, CAIRN_DEVICE_TO_HOST, NULL);
        stop_failing_host_memory();
        CHECK(down ? status == CAIRN_OK
                   : status == CAIRN_OUT_OF_HOST_MEMORY || status == CAIRN_OUT_OF_MEMORY);
        CHECK_EQ(check_list(down, COUNT), down ? COUNT : 0);
        CHECK_OK(cairn_deep_free(down, NULL));
        CHECK_OK(cairn_trim());
        CHECK_EQ(host_memory().bytes, before);
    }
    CHECK_OK(cairn_free(block, NULL));
}

static void a_round_trip(void) {
    sweep_with(17000, 100, up_and_down);
}

static void a_copy_on_the_device_and_its_refresh(void) {
    sweep_with(10, 600 * KIB, across_and_refreshed);
}

static void nodes_for_free(void) {
    sweep_with(10, 600 * KIB, into_nodes);
}

RUN_TESTS(TEST(a_round_trip), TEST(a_copy_on_the_device_and_its_refresh), TEST(nodes_for_free),
          TEST(scattered_nodes_without_host_memory))
