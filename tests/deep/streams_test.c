/* Deep copies among streams, captures, threads, forks and other kinds of memory. */
#define CUDA_API_PER_THREAD_DEFAULT_STREAM
#include "child.h"
#include "samples.h"

#include <unistd.h>

/* The root's pointer is written by work that is still held back when the call is made. */
static void check_waits_for(cairn_stream busy, cairn_stream named, cairn_deep_way way) {
    node *pinned = NULL;
    CHECK_OK(cairn_alloc_pinned((void **)&pinned, 2 * sizeof(node)));
    pinned[0] = (node){0};
    pinned[1] = (node){.key = 5};
    node *later = upload(&(node){.left = &pinned[1]}, sizeof(node));
    gate held;
    close_gate(&held, busy, BRIEF_MS);
    copy(pinned, later, sizeof(node), busy);
    node *made = NULL;
    CHECK_OK(cairn_deep_copy((void **)&made, pinned, 1, &node_type, way, named));
    CHECK(!open_gate(&held));
    node *down = copy_of(made, &node_type, CAIRN_DEVICE_TO_HOST);
    CHECK(down->left && down->left->key == 5);
    CHECK_OK(cairn_deep_free(down, NULL));
    CHECK_OK(cairn_deep_free(made, named));
    CHECK_OK(cairn_free(later, busy));
    CHECK_OK(cairn_free(pinned, busy));
}

static void earlier_work_is_waited_for(void) {
    start_deep();
    const cairn_stream stream = new_stream();
    const cairn_deep_way ways[] = {CAIRN_HOST_TO_DEVICE, CAIRN_DEVICE_TO_DEVICE};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        check_waits_for(stream, stream, ways[i]);
        check_waits_for(stream, CAIRN_ANY_STREAM, ways[i]);
        check_waits_for(CAIRN_PER_THREAD_STREAM, NULL, ways[i]);
    }
    end_stream(stream);
}

/* Stream 0 is this thread's own here. The legacy stream would wait for the blocking one. */
static void other_streams_are_not(void) {
    start_deep();
    node *root = new_tree(20000);
    CHECK_OK(cairn_deep_free(round_trip(root, &node_type), NULL));
    cairn_stream other = NULL;
    CHECK_GPU(gpu.stream_create(&other, 0));
    gate held;
    close_gate(&held, other, PATIENT_MS);
    void *up = NULL;
    CHECK_OK(cairn_deep_copy(&up, root, 1, &node_type, CAIRN_HOST_TO_DEVICE, NULL));
    CHECK_OK(cairn_deep_refresh(root, up, &node_type, NULL));
    CHECK_OK(cairn_deep_free(up, NULL));
    CHECK(open_gate(&held));
    end_stream(other);
    free_tree(root);
}

/* Holds back the refresh's own upload. Its last wait before that is for the bytes of the copy,
 * which the callback then sees at another address than the original's. */
static struct {
    gate held;
    cairn_stream stream; /* NULL unless the gate is to be closed */
    const series *original;
} late;

static int64_t close_late(const void *object, void *user) {
    (void)user;
    if (late.stream && object != late.original) {
        close_gate(&late.held, late.stream, BRIEF_MS);
        late.stream = NULL;
    }
    return ((const series *)object)->count;
}

CAIRN_TYPE(late_type, series, CAIRN_COMPUTED_ARRAY(series, values, close_late, CAIRN_PLAIN));

static void a_small_refresh_is_complete_on_return(void) {
    start_deep();
    const cairn_stream stream = new_stream();
    int values[4] = {0};
    series s = {values, 4, 1};
    series *up = copy_of(&s, &series_type, CAIRN_HOST_TO_DEVICE);
    s.scale = 2;
    late.stream = stream;
    late.original = &s;
    CHECK_OK(cairn_deep_refresh(up, &s, &late_type, stream));
    CHECK(!late.stream && !open_gate(&late.held));
    series there;
    PEEK(there, up);
    CHECK_EQ(there.scale, 2);
    CHECK_OK(cairn_deep_free(up, stream));
    end_stream(stream);
}

static void a_capture_is_refused_and_stays_valid(void) {
    start_deep();
    node n = {0};
    void *up = copy_of(&n, &node_type, CAIRN_HOST_TO_DEVICE);
    const cairn_stream capturing = new_stream();
    const cairn_stream other = new_stream();
    begin_capture(capturing);
    fill(up, 4, 0, capturing);
    void *made = NULL;
    CHECK_REFUSED(cairn_deep_copy(&made, &n, 1, &node_type, CAIRN_HOST_TO_DEVICE, capturing),
                  CAIRN_UNSUPPORTED, "capture");
    CHECK_REFUSED(cairn_deep_refresh(&n, up, &node_type, capturing), CAIRN_UNSUPPORTED, "capture");
    CHECK_OK(cairn_deep_copy(&made, up, 1, &node_type, CAIRN_DEVICE_TO_DEVICE, other));
    CHECK_OK(cairn_deep_free(made, other));
    destroy_replay(end_capture(capturing));
    end_stream(capturing);
    end_stream(other);
    CHECK_OK(cairn_deep_free(up, NULL));
}

static void nodes_in_allocations_of_their_own(void) {
    start_deep();
    enum { COUNT = 50 };
    drv_address plain[COUNT];
    node *managed = NULL;
    CHECK_OK(cairn_alloc_managed((void **)&managed, sizeof(node)));
    *managed = (node){.key = COUNT};
    for (size_t i = COUNT; i-- > 0;) {
        CHECK_GPU(gpu.memory_alloc(&plain[i], sizeof(node)));
        const node n = {.left = i + 1 < COUNT ? (node *)plain[i + 1] : managed, .key = i};
        POKE((void *)plain[i], n);
    }
    node *down = copy_of((void *)plain[0], &node_type, CAIRN_DEVICE_TO_HOST);
    size_t count = 0;
    for (node *at = down; at; at = at->left) {
        CHECK_EQ(at->key, count++);
        at->key += 100;
    }
    CHECK_EQ(count, COUNT + 1);
    CHECK_OK(cairn_deep_refresh((void *)plain[0], down, &node_type, NULL));
    CHECK_EQ(managed->key, COUNT + 100);
    for (size_t i = 0; i < COUNT; i++) {
        node n;
        PEEK(n, (void *)plain[i]);
        CHECK_EQ(n.key, i + 100);
        CHECK_GPU(gpu.memory_free(plain[i]));
    }
    CHECK_OK(cairn_deep_free(down, NULL));
    CHECK_OK(cairn_free(managed, NULL));
}

static void copy_or_trim(int index, void *root) {
    const cairn_stream stream = new_stream();
    for (int round = 0; round < 4; round++) {
        void *up = NULL;
        void *down = NULL;
        CHECK_OK(cairn_deep_copy(&up, root, 1, &node_type, CAIRN_HOST_TO_DEVICE, stream));
        CHECK_OK(index == 0 ? cairn_trim() : cairn_deep_refresh(up, root, &node_type, stream));
        CHECK_OK(cairn_deep_copy(&down, up, 1, &node_type, CAIRN_DEVICE_TO_HOST, stream));
        CHECK_EQ(check_same_tree(root, down), 30000);
        CHECK_OK(cairn_deep_free(up, stream));
        CHECK_OK(cairn_deep_free(down, stream));
    }
    end_stream(stream);
}

static void threads_copy_one_tree_at_once(void) {
    start_deep();
    node *root = new_tree(30000);
    run_threads(4, copy_or_trim, root);
    free_tree(root);
}

static int be_a_child(void *up) {
    void *made = NULL;
    node n = {0};
    CHECK_REFUSED(cairn_deep_copy(&made, &n, 1, &node_type, CAIRN_HOST_TO_DEVICE, NULL),
                  CAIRN_UNSUPPORTED, "fork");
    CHECK_REFUSED(cairn_deep_refresh(up, &n, &node_type, NULL), CAIRN_UNSUPPORTED, "fork");
    CHECK_OK(cairn_deep_free(up, NULL));
    _exit(EXIT_SUCCESS); /* a sanitizer's exit handlers would look for the parent's threads */
}

static void a_forked_child_can_only_free(void) {
    start_deep();
    void *up = copy_of(&(node){0}, &node_type, CAIRN_HOST_TO_DEVICE);
    CHECK_EQ(run_child(be_a_child, up), EXIT_SUCCESS);
    CHECK_OK(cairn_deep_free(up, NULL));
}

RUN_TESTS_SHARING_A_GPU(TEST(earlier_work_is_waited_for), TEST(other_streams_are_not),
                        TEST(a_small_refresh_is_complete_on_return),
                        TEST(a_capture_is_refused_and_stays_valid),
                        TEST(nodes_in_allocations_of_their_own),
                        TEST(threads_copy_one_tree_at_once), TEST(a_forked_child_can_only_free))
