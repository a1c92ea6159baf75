#include "samples.h"

enum { DEEPEST = 256 };

void start_deep(void) {
    setenv("CAIRN_COPY_THREADS", "4", 0);
    start_gpu();
}

void *take_host(size_t size) {
    void *memory = calloc(1, size);
    CHECK(memory);
    return memory;
}

void *copy_of(const void *root, const cairn_type *type, cairn_deep_way way) {
    void *made = NULL;
    CHECK_OK(cairn_deep_copy(&made, root, 1, type, way, NULL));
    CHECK(made);
    return made;
}

void *round_trip(const void *root, const cairn_type *type) {
    void *up = copy_of(root, type, CAIRN_HOST_TO_DEVICE);
    void *down = copy_of(up, type, CAIRN_DEVICE_TO_HOST);
    CHECK_OK(cairn_deep_free(up, NULL));
    return down;
}

void *upload(const void *bytes, size_t size) {
    void *block = TAKE(default_pool(0), size, NULL);
    CHECK_OK(cairn_copy(block, bytes, size, NULL));
    return block;
}

node *new_tree(size_t count) {
    node *root = NULL;
    uint64_t seed = count;
    for (size_t i = 0; i < count; i++) {
        const uint64_t key = next_random(&seed);
        node **link = &root;
        while (*link) {
            link = key < (*link)->key ? &(*link)->left : &(*link)->right;
        }
        *link = take_host(sizeof(node));
        (*link)->key = key;
    }
    return root;
}

void free_tree(node *root) {
    while (root) {
        node *next = root->left ? root->left : root->right;
        if (root->left) {
            root->left = next->right;
            next->right = root;
        } else {
            free(root);
        }
        root = next;
    }
}

node *lay_list(char *memory, size_t count, size_t pitch, node *rest) {
    for (size_t i = count; i-- > 0;) {
        const node n = {.left = rest, .key = i};
        rest = (node *)(memory + (i * pitch));
        POKE(rest, n);
    }
    return rest;
}

size_t check_list(const node *first, size_t count) {
    size_t seen = 0;
    for (const node *at = first; at; at = at->left, seen++) {
        CHECK_EQ(at->key, seen % count);
    }
    return seen;
}

size_t check_same_tree(const node *original, const node *copy) {
    const node *stack[DEEPEST][2] = {{original, copy}};
    size_t count = 0;
    for (size_t height = 1; height > 0;) {
        const node *ours = stack[--height][0];
        const node *theirs = stack[height][1];
        CHECK_EQ(!ours, !theirs);
        if (ours) {
            CHECK(ours != theirs && ours->key == theirs->key && height + 2 <= DEEPEST);
            stack[height][0] = ours->left;
            stack[height++][1] = theirs->left;
            stack[height][0] = ours->right;
            stack[height++][1] = theirs->right;
            count++;
        }
    }
    return count;
}
