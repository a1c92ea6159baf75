// "My kernels build a tree node by node, and I need whole trees moved either way."
//
// The host makes a small binary search tree and sends it up. A million threads each allocate a node
// and insert it, without locks. Then the whole tree comes back.
#include <cairn/device.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

constexpr unsigned threads = 256;
constexpr unsigned host_count = 1000;
constexpr unsigned kernel_count = 4096 * threads;

struct Node {
    unsigned key;
    unsigned value;
    Node *children[2]; // with smaller keys, and with larger
};

CAIRN_TYPE(node_type, Node, CAIRN_POINTERS(Node, children, &node_type));

// Each step can be undone, so the keys all differ; and their order is too wild for a deep tree.
__host__ __device__ unsigned key_of(unsigned value) {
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

__global__ void insert(Node *root, cairn_heap heap) {
    auto *node = static_cast<Node *>(cairn_heap_alloc(heap, sizeof(Node)));
    if (!node) {
        return; // the heap counts it for the host
    }
    const unsigned value = host_count + blockIdx.x * threads + threadIdx.x;
    const unsigned key = key_of(value);
    *node = {key, value, {nullptr, nullptr}};
    __threadfence(); // the fields must be there before any link to them

    for (Node *at = root; (at = link_if_empty(&at->children[key > at->key ? 1 : 0], node));) {
        __threadfence(); // pairs with the fence of the thread that made that node
    }
}

// On the host: the link that leads to the key, or where it would go.
Node **search(Node **link, unsigned key) {
    while (*link && (*link)->key != key) {
        link = &(*link)->children[key > (*link)->key ? 1 : 0];
    }
    return link;
}

int fail(const char *why) {
    fprintf(stderr, "tree: %s\n", why);
    return EXIT_FAILURE;
}

} // namespace

int main() {
    std::vector<Node> nodes(host_count);
    Node *root = nullptr;
    for (unsigned value = 0; value < host_count; value++) {
        nodes[value] = {key_of(value), value, {nullptr, nullptr}};
        *search(&root, key_of(value)) = &nodes[value];
    }

    cairn_heap heap{};
    void *on_device = nullptr;
    if (cairn_heap_create(&heap, CAIRN_CURRENT_DEVICE, nullptr) != CAIRN_OK ||
        cairn_deep_copy(&on_device, root, 1, &node_type, CAIRN_HOST_TO_DEVICE, nullptr) !=
            CAIRN_OK) {
        return fail(cairn_last_error());
    }

    insert<<<kernel_count / threads, threads>>>(static_cast<Node *>(on_device), heap);
    if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
        return fail(cudaGetErrorString(error));
    }

    // The tree now lies partly in the first copy and partly in the heap. Each is freed at once.
    void *on_host = nullptr;
    if (cairn_heap_status(heap) != CAIRN_OK ||
        cairn_deep_copy(&on_host, on_device, 1, &node_type, CAIRN_DEVICE_TO_HOST, nullptr) !=
            CAIRN_OK ||
        cairn_deep_free(on_device, nullptr) != CAIRN_OK || cairn_heap_destroy(heap) != CAIRN_OK) {
        return fail(cairn_last_error());
    }

    // If a search finds each key, then every node is in the tree, and in its proper place.
    root = static_cast<Node *>(on_host);
    for (unsigned value = 0; value < host_count + kernel_count; value++) {
        const Node *node = *search(&root, key_of(value));
        if (!node || node->value != value) {
            return fail("every key should be found, with its value");
        }
    }
    if (cairn_deep_free(on_host, nullptr) != CAIRN_OK) {
        return fail(cairn_last_error());
    }
    printf("%u nodes went up, kernels added %u, and all came back.\n", host_count, kernel_count);
    return EXIT_SUCCESS;
}
