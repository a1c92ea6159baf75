// "My kernels build a tree node by node, and I cannot know how many nodes there will be."
//
// A million threads each allocate a node and insert it into one binary search tree, without locks.
#include <cairn/device.h>

#include <cstdio>
#include <cstdlib>

namespace {

constexpr unsigned threads = 256;
constexpr unsigned node_count = 4096 * threads;

struct Node {
    unsigned key;
    unsigned value;
    Node *children[2]; // with smaller keys, and with larger
};

__device__ Node *root;
__device__ unsigned found_count;

// Each step can be undone, so the keys all differ; and their order is too wild for a deep tree.
__device__ unsigned key_of(unsigned value) {
    const unsigned spread = value * 0x9e3779b1U;
    return (spread ^ (spread >> 15)) * 0x85ebca6bU;
}

// Gives what the link held. Looking first keeps a million atomics away from the root.
__device__ Node *link_if_empty(Node **link, Node *node) {
    if (Node *other = *static_cast<Node *volatile *>(link)) {
        return other;
    }
    using Word = unsigned long long;
    return reinterpret_cast<Node *>(
        atomicCAS(reinterpret_cast<Word *>(link), 0, reinterpret_cast<Word>(node)));
}

__global__ void insert(cairn_heap heap) {
    auto *node = static_cast<Node *>(cairn_heap_alloc(heap, sizeof(Node)));
    if (!node) {
        return; // the heap counts it for the host
    }
    const unsigned value = blockIdx.x * threads + threadIdx.x;
    const unsigned key = key_of(value);
    *node = {key, value, {nullptr, nullptr}};
    __threadfence(); // the fields must be there before any link to them

    for (Node **link = &root;;) {
        Node *other = link_if_empty(link, node);
        if (!other) {
            return;
        }
        __threadfence(); // pairs with the fence of the thread that made `other`
        link = &other->children[key > other->key ? 1 : 0];
    }
}

// If a search finds each key, then every node is in the tree, and in its proper place.
__global__ void look_up() {
    const unsigned value = blockIdx.x * threads + threadIdx.x;
    const unsigned key = key_of(value);
    const Node *node = root;
    while (node && node->key != key) {
        node = node->children[key > node->key ? 1 : 0];
    }
    if (node && node->value == value) {
        atomicAdd(&found_count, 1U);
    }
}

int fail(const char *why) {
    fprintf(stderr, "tree: %s\n", why);
    return EXIT_FAILURE;
}

} // namespace

int main() {
    cairn_heap heap{};
    if (cairn_heap_create(&heap, CAIRN_CURRENT_DEVICE, nullptr) != CAIRN_OK) {
        return fail(cairn_last_error());
    }

    insert<<<node_count / threads, threads>>>(heap);
    look_up<<<node_count / threads, threads>>>();
    unsigned found = 0;
    cudaMemcpyFromSymbol(&found, found_count, sizeof found);
    if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
        return fail(cudaGetErrorString(error));
    }

    // Destroying the heap frees the whole tree at once.
    cairn_heap_stats stats{};
    if (cairn_heap_status(heap) != CAIRN_OK || cairn_heap_get_stats(heap, &stats) != CAIRN_OK ||
        cairn_heap_destroy(heap) != CAIRN_OK) {
        return fail(cairn_last_error());
    }
    if (found != node_count || stats.live_blocks != node_count) {
        return fail("every key should be found, in a node of its own");
    }
    printf("%u nodes were inserted at once, and all were found. They take %zu MiB.\n", found,
           stats.live_bytes >> 20);
    return EXIT_SUCCESS;
}
