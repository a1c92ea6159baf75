/* Refreshes: what they write, what they leave, and what counts as a change of shape. */
#include "samples.h"

static void the_original_keeps_its_pointers(void) {
    start_deep();
    int values[10] = {0};
    series s = {values, 10, 1};
    series *up = copy_of(&s, &series_type, CAIRN_HOST_TO_DEVICE);
    series there;
    PEEK(there, up);
    const int changed = 7;
    POKE(&up->scale, changed);
    POKE(&there.values[3], changed);
    CHECK_OK(cairn_deep_refresh(&s, up, &series_type, NULL));
    CHECK(s.values == values && s.count == 10 && s.scale == 7 && values[3] == 7 && !values[4]);
    CHECK_OK(cairn_deep_free(up, NULL));
}

typedef struct job {
    const char *name;
    const int *table;
    size_t table_length;
    void *handle;
    int result;
} job;

CAIRN_TYPE(job_type, job, CAIRN_STRING(job, name),
           CAIRN_ARRAY(job, table, table_length, CAIRN_PLAIN), CAIRN_CLEAR(job, handle));

static void constants_and_cleared_pointers_are_not_written(void) {
    start_deep();
    static const int table[2 * MIB] = {1, 2, 3};
    job j = {"in read-only memory", table, COUNT_OF(table), &j, 0};
    job *up = copy_of(&j, &job_type, CAIRN_HOST_TO_DEVICE);
    const int result = 5;
    POKE(&up->result, result);
    CHECK_OK(cairn_deep_refresh(&j, up, &job_type, NULL));
    CHECK(j.result == 5 && j.handle == &j);
    CHECK_OK(cairn_deep_free(up, NULL));
}

static void check_refused_both_ways(void *original, void *copy, const cairn_type *type,
                                    const char *words) {
    const cairn_pointer_info block = info_of(copy);
    char *before = take_host(block.size + type->size);
    char *after = take_host(block.size);
    CHECK_OK(cairn_copy(before, block.base, block.size, NULL));
    memcpy(before + block.size, original, type->size);
    CHECK_REFUSED(cairn_deep_refresh(copy, original, type, NULL), CAIRN_SHAPE_CHANGED, words);
    CHECK_REFUSED(cairn_deep_refresh(original, copy, type, NULL), CAIRN_SHAPE_CHANGED, words);
    CHECK_OK(cairn_copy(after, block.base, block.size, NULL));
    CHECK(memcmp(before, after, block.size) == 0);
    CHECK(memcmp(before + block.size, original, type->size) == 0);
    free(before);
    free(after);
}

static void changed_lengths_are_noticed(void) {
    start_deep();
    _Alignas(16) char name[16] = "abcdef";
    _Alignas(16) int table[4] = {0};
    job j = {name, table, 3, NULL, 0};
    job *up = copy_of(&j, &job_type, CAIRN_HOST_TO_DEVICE);
    j.result = 1;

    j.table_length = 4;
    check_refused_both_ways(&j, up, &job_type, "field `table` of `job` has another length");
    j.table_length = 3;
    name[4] = 0;
    check_refused_both_ways(&j, up, &job_type, "a string has another length");
    name[4] = 'x';
    CHECK_OK(cairn_deep_refresh(up, &j, &job_type, NULL));

    const size_t longer = 1000;
    POKE(&up->table_length, longer);
    check_refused_both_ways(&j, up, &job_type, "field `table` of `job` has another length");
    CHECK_OK(cairn_deep_free(up, NULL));
}

static node *rightmost(node *at) {
    while (at->right) {
        at = at->right;
    }
    return at;
}

static void changed_pointers_are_noticed(void) {
    start_deep();
    node *root = new_tree(50000);
    node *up = copy_of(root, &node_type, CAIRN_HOST_TO_DEVICE);
    root->key++;

    node *last = rightmost(root);
    last->right = &(node){0};
    check_refused_both_ways(root, up, &node_type, "gained, lost or moved");
    last->right = root;
    check_refused_both_ways(root, up, &node_type, "field `right` of `node` points elsewhere");
    last->right = NULL;

    node there;
    PEEK(there, up);
    POKE(up, ((node){there.right, there.left, there.key}));
    check_refused_both_ways(root, up, &node_type, "field `left` of `node` points elsewhere");
    POKE(up, there);
    CHECK_OK(cairn_deep_refresh(up, root, &node_type, NULL));

    /* A refresh reads no node that is no longer reached, so this one may be freed. */
    free_tree(root->left);
    root->left = NULL;
    check_refused_both_ways(root, up, &node_type, "gained, lost or moved");
    CHECK_OK(cairn_deep_free(up, NULL));
    free_tree(root);
}

/* It is longer than what is compared at a time, and its nodes lie across the seams. */
static void a_long_list_is_compared_to_its_end(void) {
    start_deep();
    enum { COUNT = 800000 };
    node *nodes = take_host(COUNT * sizeof(node));
    for (size_t i = 0; i + 1 < COUNT; i++) {
        nodes[i].right = &nodes[i + 1];
    }
    node *up = copy_of(nodes, &node_type, CAIRN_HOST_TO_DEVICE);
    const uint64_t key = 3;
    POKE(&up[COUNT - 1].key, key);
    CHECK_OK(cairn_deep_refresh(nodes, up, &node_type, NULL));
    CHECK_EQ(nodes[COUNT - 1].key, 3);
    POKE(&up[COUNT - 1], ((node){.left = up}));
    CHECK_REFUSED(cairn_deep_refresh(nodes, up, &node_type, NULL), CAIRN_SHAPE_CHANGED, "`left`");
    CHECK_EQ(nodes[COUNT - 1].key, 3);
    CHECK_OK(cairn_deep_free(up, NULL));
    free(nodes);
}

/* The host's copy of a copy is the memory that it was fetched into. */
static void a_host_copy_refreshes_a_device(void) {
    start_deep();
    node *root = new_tree(400000);
    node *up = copy_of(root, &node_type, CAIRN_HOST_TO_DEVICE);
    node *down = copy_of(up, &node_type, CAIRN_DEVICE_TO_HOST);
    rightmost(down)->key = rightmost(root)->key = 1;
    CHECK_OK(cairn_deep_refresh(up, down, &node_type, NULL));
    rightmost(down)->key = down->key = 2;
    CHECK_OK(cairn_deep_refresh(down, up, &node_type, NULL));
    CHECK_EQ(check_same_tree(root, down), 400000);
    CHECK_OK(cairn_deep_free(down, NULL));
    CHECK_OK(cairn_deep_free(up, NULL));
    free_tree(root);
}

/* The host's copy still names that address as its original, but is now the original itself. */
static void a_new_copy_may_lie_where_the_old_one_did(void) {
    start_deep();
    _Alignas(16) const job original = {0};
    job *first = copy_of(&original, &job_type, CAIRN_HOST_TO_DEVICE);
    job *down = copy_of(first, &job_type, CAIRN_DEVICE_TO_HOST);
    CHECK_OK(cairn_deep_free(first, NULL));
    down->handle = down;
    job *second = copy_of(down, &job_type, CAIRN_HOST_TO_DEVICE);
    CHECK(second == first);
    const int result = 5;
    POKE(&second->result, result);
    CHECK_OK(cairn_deep_refresh(down, second, &job_type, NULL));
    CHECK(down->result == 5 && down->handle == down);
    CHECK_OK(cairn_deep_free(second, NULL));
    CHECK_OK(cairn_deep_free(down, NULL));
}

RUN_TESTS_SHARING_A_GPU(TEST(the_original_keeps_its_pointers),
                        TEST(constants_and_cleared_pointers_are_not_written),
                        TEST(changed_lengths_are_noticed), TEST(changed_pointers_are_noticed),
                        TEST(a_long_list_is_compared_to_its_end),
                        TEST(a_host_copy_refreshes_a_device),
                        TEST(a_new_copy_may_lie_where_the_old_one_did))
