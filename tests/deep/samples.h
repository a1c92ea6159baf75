/* Types and structures that several suites copy. */
#ifndef CAIRN_TESTS_DEEP_SAMPLES_H
#define CAIRN_TESTS_DEEP_SAMPLES_H

#include "pools.h"

#include <stdlib.h>
#include <string.h>

typedef struct node {
    struct node *left;
    struct node *right;
    uint64_t key;
} node;

CAIRN_TYPE(node_type, node, CAIRN_POINTER(node, left, &node_type),
           CAIRN_POINTER(node, right, &node_type));

typedef struct series {
    int *values;
    int count;
    int scale;
} series;

CAIRN_TYPE(series_type, series, CAIRN_ARRAY(series, values, count, CAIRN_PLAIN));

/* Starts the driver, with a team of four whatever the machine. */
void start_deep(void);

/* Zeroed, from malloc. */
void *take_host(size_t size);

/* A copy of one value, which must succeed. */
void *copy_of(const void *root, const cairn_type *type, cairn_deep_way way);

/* Up and down again; free it with cairn_deep_free. */
void *round_trip(const void *root, const cairn_type *type);

/* A block of the default pool with those bytes. */
void *upload(const void *bytes, size_t size);

#define PEEK(value, address) CHECK_OK(cairn_copy(&(value), address, sizeof(value), NULL))
#define POKE(address, value) CHECK_OK(cairn_copy(address, &(value), sizeof(value), NULL))

/* A search tree of random keys, node by node from malloc. */
node *new_tree(size_t count);
void free_tree(node *root);

/* Writes a list into device memory, a node every `pitch` bytes, with keys from 0 and `rest` after
 * it. Gives its first node. */
node *lay_list(char *memory, size_t count, size_t pitch, node *rest);

/* Of a host copy of such lists, each of `count` nodes. Gives the number of all nodes. */
size_t check_list(const node *first, size_t count);

/* Gives the number of nodes. */
size_t check_same_tree(const node *original, const node *copy);

#endif
