/* Large, deep and much shared structures, and what they cost in copies, scans and stack. */
#include "samples.h"

#include <pthread.h>

/* All zeros on a real driver. */
static uint64_t copies_so_far(void) {
    uint64_t (*calls)(const char *name) = NULL;
    if (!driver_is_simulated()) {
        return 0;
    }
    CHECK_OK(cairn_get_driver_function((void *)&calls, "cairn_sim_calls"));
    return calls("cuMemcpyAsync") + calls("cuMemcpy") + calls("cuMemcpy2DAsync_v2");
}

/* Every pointer of the copy must lead into its block, since the way back accepts no other. */
static void *round_trip_in_few_copies(const void *root, const cairn_type *type, size_t bytes) {
    const uint64_t before = copies_so_far();
    void *up = copy_of(root, type, CAIRN_HOST_TO_DEVICE);
    CHECK_EQ(info_of(up).size, bytes);
    void *down = copy_of(up, type, CAIRN_DEVICE_TO_HOST);
    CHECK_LE(driver_is_simulated() ? 2 : 0, copies_so_far() - before);
    CHECK_LE(copies_so_far() - before, 10 + (bytes / (16 * KIB)));
    CHECK_OK(cairn_deep_free(up, NULL));
    return down;
}

static void a_tree_moves_in_a_few_large_copies(void) {
    start_deep();
    enum { NODES = 65536 };
    node *root = new_tree(NODES);
    node *back = round_trip_in_few_copies(root, &node_type, (size_t)NODES * 32);
    CHECK_EQ(check_same_tree(root, back), NODES);
    CHECK_OK(cairn_deep_free(back, NULL));
    free_tree(root);
}

typedef struct trie {
    struct trie *children[256];
    size_t number;
    size_t spare;
} trie;

CAIRN_TYPE(trie_type, trie, CAIRN_POINTERS(trie, children, &trie_type));

static void so_does_one_with_mostly_null_children(void) {
    start_deep();
    const size_t count = driver_is_simulated() ? 8192 : 65536;
    trie **nodes = take_host(count * sizeof(void *));
    uint64_t seed = 1;
    for (size_t i = 0; i < count; i++) {
        nodes[i] = take_host(sizeof(trie));
        nodes[i]->number = i;
        for (trie **link = NULL; i > 0 && (!link || *link != nodes[i]);) {
            link = &nodes[next_random(&seed) % i]->children[next_random(&seed) % 256];
            *link = *link ? *link : nodes[i];
        }
    }
    trie **copies = take_host(count * sizeof(void *));
    copies[0] = round_trip_in_few_copies(nodes[0], &trie_type, count * sizeof(trie));
    for (size_t i = 0; i < count; i++) {
        CHECK(copies[i] != nodes[i] && copies[i]->number == i);
        for (size_t k = 0; k < 256; k++) {
            CHECK_EQ(!copies[i]->children[k], !nodes[i]->children[k]);
            if (nodes[i]->children[k]) {
                copies[nodes[i]->children[k]->number] = copies[i]->children[k];
            }
        }
        free(nodes[i]);
    }
    CHECK_OK(cairn_deep_free(copies[0], NULL));
    free((void *)copies);
    free((void *)nodes);
}

/* `left` leads on, and in a ring `right` leads back. */
static void check_chain(size_t count, bool is_ring) {
    node *nodes = take_host(count * sizeof(node));
    for (size_t i = 0; i < count; i++) {
        nodes[i] = (node){.left = i + 1 < count || is_ring ? &nodes[(i + 1) % count] : NULL,
                          .right = is_ring ? &nodes[(i + count - 1) % count] : NULL,
                          .key = i};
    }
    node *back = round_trip_in_few_copies(nodes, &node_type, count * sizeof(node));
    const node *at = back;
    for (size_t i = 0; i < count; i++, at = at->left) {
        CHECK(at && at != &nodes[i] && at->key == i && (!is_ring || at->left->right == at));
    }
    CHECK(at == (is_ring ? back : NULL));
    CHECK_OK(cairn_deep_free(back, NULL));
    free(nodes);
}

static void *copy_chains(void *unused) {
    use_device(0);
    check_chain(1000000, false);
    check_chain(1000000, true);
    if (!driver_is_simulated()) {
        check_chain(50000000, false);
    }
    return unused;
}

static void depth_costs_no_stack(void) {
    start_deep();
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK_EQ(pthread_attr_init(&attributes), 0);
    CHECK_EQ(pthread_attr_setstacksize(&attributes, 256 * KIB), 0);
    CHECK_EQ(pthread_create(&thread, &attributes, copy_chains, NULL), 0);
    CHECK_EQ(pthread_join(thread, NULL), 0);
    pthread_attr_destroy(&attributes);
}

typedef struct window {
    struct window *others;
    size_t count;
    char *suffix;
} window;

static atomic_size_t scans;

static int64_t count_scan(const void *object, void *user) {
    scans += !user;
    return (int64_t)((const window *)object)->count;
}

CAIRN_TYPE(window_type, window, CAIRN_COMPUTED_ARRAY(window, others, count_scan, &window_type),
           CAIRN_STRING(window, suffix));

/* Taken one by one, these arrays would have 10^10 elements, and the strings 10^11 letters. */
static void overlapping_arrays_are_scanned_once(void) {
    start_deep();
    enum { COUNT = 100000, STRIDE = 20 };
    window *all = take_host(COUNT * sizeof(window));
    char *letters = memset(take_host((COUNT * STRIDE) + 1), 'a', (size_t)COUNT * STRIDE);
    for (size_t i = 0; i < COUNT; i++) {
        all[i] = (window){all + (i / 2), COUNT - (i / 2), letters + (i * STRIDE)};
    }
    window *back = round_trip(all, &window_type);
    CHECK_LE(scans, 2 * (COUNT + (COUNT / 10)));
    for (size_t i = 0; i < COUNT; i++) {
        CHECK(back[i].others == back + (i / 2) && back[i].suffix == back->suffix + (i * STRIDE));
    }
    CHECK(strcmp(back->suffix, letters) == 0);
    CHECK_OK(cairn_deep_free(back, NULL));
    free(letters);
    free(all);
}

/* Nodes that lie in no copy of ours are fetched as the walk meets them. */
static void a_tree_of_unknown_origin_comes_back(void) {
    start_deep();
    enum { NODES = 300000 };
    node *root = new_tree(NODES);
    node *up = copy_of(root, &node_type, CAIRN_HOST_TO_DEVICE);
    node *holder = upload(&(node){.left = up}, sizeof(node));
    const uint64_t before = copies_so_far();
    node *back = copy_of(holder, &node_type, CAIRN_DEVICE_TO_HOST);
    CHECK_LE(copies_so_far() - before, NODES / 500);
    CHECK_EQ(check_same_tree(root, back->left), NODES);
    node *nodes = copy_of(up, &node_type, CAIRN_DEVICE_TO_MALLOC);
    CHECK_EQ(check_same_tree(root, nodes), NODES);
    free_tree(nodes);
    CHECK_OK(cairn_free(holder, NULL));
    CHECK_OK(cairn_deep_free(back, NULL));
    CHECK_OK(cairn_deep_free(up, NULL));
    free_tree(root);
}

typedef struct stop {
    struct stop *next;
    node *tree;
    char *text;
    char *bytes;
    size_t count;
} stop;

CAIRN_TYPE(stop_type, stop, CAIRN_POINTER(stop, next, &stop_type),
           CAIRN_POINTER(stop, tree, &node_type), CAIRN_STRING(stop, text),
           CAIRN_ARRAY(stop, bytes, count, CAIRN_PLAIN));

/* After so many scattered stops, fetches are by the page. What the last one leads to lies across
 * pages, or close together, and the latter must still come in long copies. */
static void all_kinds_come_back_after_scattered_nodes(void) {
    start_deep();
    enum { STOPS = 160, NODES = 100000, TEXT = 9000, BYTES = 700000, PITCH = 1 << 18 };
    node *tree = new_tree(NODES);
    char *letters = take_host(BYTES);
    for (size_t i = 0; i < BYTES; i++) {
        letters[i] = (char)(i == TEXT ? 0 : 'a' + (i % 23));
    }
    char *block = TAKE(default_pool(0), (size_t)PITCH * 16 * (STOPS + 16), NULL);
    stop last = {NULL, copy_of(tree, &node_type, CAIRN_HOST_TO_DEVICE), block + 4000,
                 block + PITCH + 100, BYTES};
    CHECK_OK(cairn_copy(last.text, letters, TEXT + 1, NULL));
    CHECK_OK(cairn_copy(last.bytes, letters, BYTES, NULL));
    stop *first = NULL;
    for (size_t i = 0; i < STOPS; i++) {
        const stop one = first ? (stop){.next = first} : last;
        first = (stop *)(block + ((i + 8) * PITCH) + 4080);
        POKE(first, one);
    }

    const uint64_t before = copies_so_far();
    stop *back = copy_of(first, &stop_type, CAIRN_DEVICE_TO_HOST);
    CHECK_LE(copies_so_far() - before, STOPS + 100);
    stop *end = back;
    for (size_t i = 1; i < STOPS; i++) {
        end = end->next;
    }
    CHECK_EQ(check_same_tree(tree, end->tree), NODES);
    CHECK(strcmp(end->text, letters) == 0 && memcmp(end->bytes, letters, BYTES) == 0);

    end->text[TEXT - 1] = end->bytes[BYTES - 1] = '!';
    CHECK_OK(cairn_deep_refresh(first, back, &stop_type, NULL));
    char changed[2];
    PEEK(changed[0], last.text + TEXT - 1);
    PEEK(changed[1], last.bytes + BYTES - 1);
    CHECK(changed[0] == '!' && changed[1] == '!');
    CHECK_OK(cairn_deep_free(back, NULL));
    CHECK_OK(cairn_deep_free(last.tree, NULL));
    CHECK_OK(cairn_free(block, NULL));
    free(letters);
    free_tree(tree);
}

RUN_TESTS_SHARING_A_GPU(TEST(a_tree_moves_in_a_few_large_copies),
                        TEST(so_does_one_with_mostly_null_children), TEST(depth_costs_no_stack),
                        TEST(overlapping_arrays_are_scanned_once),
                        TEST(a_tree_of_unknown_origin_comes_back),
                        TEST(all_kinds_come_back_after_scattered_nodes))
