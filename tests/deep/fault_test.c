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

static void a_round_trip(void) {
    sweep_with(17000, 100, up_and_down);
}

static void a_copy_on_the_device_and_its_refresh(void) {
    sweep_with(10, 600 * KIB, across_and_refreshed);
}

static void nodes_for_free(void) {
    sweep_with(10, 600 * KIB, into_nodes);
}

RUN_TESTS(TEST(a_round_trip), TEST(a_copy_on_the_device_and_its_refresh), TEST(nodes_for_free))
