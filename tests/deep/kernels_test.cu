// Kernels walk copies, and build what is copied back.
#include "check.h"
#include "model.h"

#include <cairn/device.h>

#include <cstdlib>
#include <vector>

#define CUDA(call) CHECK_EQ(call, 0)
#define OK(call)                                                                                   \
    ((call) == CAIRN_OK ? (void)0                                                                  \
                        : fail_test(__FILE__, __LINE__, "%s: %s", #call, cairn_last_error()))

namespace {

constexpr unsigned threads = 128;
constexpr unsigned walks = 16 * threads;

__host__ __device__ uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U + 1;
    return hash ^ (hash >> 29);
}

// A hash of the values and lengths along a random path, which starts again at each dead end.
__host__ __device__ uint64_t wander(const model_types &types, const char *root, size_t root_count,
                                    uint64_t hash) {
    const char *array = root;
    model_link link{LINK_POINTER, ROOT_TYPE, 0, root_count};
    for (int steps = 0; steps < 200 && root && root_count > 0; steps++) {
        hash = mix(hash, array ? link.count : ~uint64_t{0});
        if (!array || link.count == 0 || link.kind == LINK_CLEARED || link.kind == LINK_CURSOR) {
            array = root;
            link = {LINK_POINTER, ROOT_TYPE, 0, root_count};
        }
        const model_type &type = types.of[link.target];
        const char *value = array + (hash % link.count * type.size);
        hash = mix(hash, reinterpret_cast<uintptr_t>(value) % type.alignment);
        hash = mix(hash, link.target < FIRST_POINTER ? model_read(value, 1) : 0);
        model_link links[MOST_LINKS];
        const size_t count = model_links(&type, value, links);
        array = nullptr;
        if (count > 0) {
            link = links[hash % count];
            array = link.kind == LINK_POINTER
                        ? reinterpret_cast<const char *>(model_read(value + link.offset, 8))
                        : value + link.offset;
        }
    }
    return hash;
}

__global__ void wander_all(const model_types *types, const char *root, size_t root_count,
                           uint64_t *hashes) {
    const unsigned walk = blockIdx.x * threads + threadIdx.x;
    hashes[walk] = wander(*types, root, root_count, walk);
}

void check_walks(const model &m, const void *copy) {
    void *types = nullptr;
    void *hashes = nullptr;
    std::vector<uint64_t> found(walks);
    OK(cairn_alloc(&types, sizeof m.types, nullptr));
    OK(cairn_alloc(&hashes, walks * sizeof(uint64_t), nullptr));
    OK(cairn_copy(types, &m.types, sizeof m.types, nullptr));
    wander_all<<<walks / threads, threads>>>(static_cast<model_types *>(types),
                                             static_cast<const char *>(copy), m.root_count,
                                             static_cast<uint64_t *>(hashes));
    CUDA(cudaGetLastError());
    OK(cairn_copy(found.data(), hashes, walks * sizeof(uint64_t), nullptr));
    for (unsigned walk = 0; walk < walks; walk++) {
        CHECK_EQ(found[walk], wander(m.types, m.arena + m.root, m.root_count, walk));
    }
    OK(cairn_free(types, nullptr));
    OK(cairn_free(hashes, nullptr));
}

void kernels_walk_random_graphs() {
    for (uint64_t seed = 0; seed < 40; seed++) {
        model *m = model_create(seed, seed % 10 == 0 ? 1500 : 2 + seed, 0);
        CHECK_LE(1, m->root_count);
        const cairn_type *type = &m->described[ROOT_TYPE];
        void *copies[4] = {};
        const cairn_deep_way ways[] = {CAIRN_HOST_TO_DEVICE, CAIRN_DEVICE_TO_HOST,
                                       CAIRN_HOST_TO_DEVICE, CAIRN_DEVICE_TO_DEVICE};
        for (int i = 0; i < 4; i++) {
            const void *root = i == 0 ? model_root(m) : copies[i - 1];
            OK(cairn_deep_copy(&copies[i], root, m->root_count, type, ways[i], nullptr));
        }
        check_walks(*m, copies[0]);
        check_walks(*m, copies[3]);
        for (void *copy : copies) {
            OK(cairn_deep_free(copy, nullptr));
        }
        model_destroy(m);
    }
}

struct Node {
    Node *children[2];
    unsigned *digits;
    unsigned char digit_count;
    unsigned number;
};

CAIRN_TYPE(node_type, Node, CAIRN_POINTERS(Node, children, &node_type),
           CAIRN_ARRAY(Node, digits, digit_count, CAIRN_PLAIN));

constexpr unsigned node_count = 100'000;

__device__ Node *nodes[node_count];
__device__ unsigned long long device_checksum;

__global__ void allocate_nodes(cairn_heap heap) {
    const unsigned i = blockIdx.x * threads + threadIdx.x;
    if (i < node_count) {
        const unsigned char count = 1 + i % 9;
        auto *node = static_cast<Node *>(cairn_heap_alloc(heap, sizeof(Node)));
        auto *digits = static_cast<unsigned *>(cairn_heap_alloc(heap, count * sizeof(unsigned)));
        if (!node || !digits) {
            return; // the heap counts it for the host
        }
        for (unsigned k = 0; k < count; k++) {
            digits[k] = i + k;
        }
        *node = {{}, digits, count, i};
        nodes[i] = node;
    }
}

__host__ __device__ uint64_t checksum_of(const Node &node) {
    uint64_t hash = mix(node.number, node.digits[node.digit_count - 1]);
    for (const Node *child : node.children) {
        hash = mix(hash, child ? child->number : 0);
    }
    return hash;
}

__global__ void link_nodes() {
    const unsigned i = blockIdx.x * threads + threadIdx.x;
    if (i > 0 && i < node_count) {
        nodes[(i - 1) / 2]->children[(i - 1) % 2] = nodes[i];
    }
}

__global__ void sum_nodes() {
    const unsigned i = blockIdx.x * threads + threadIdx.x;
    if (i < node_count) {
        atomicAdd(&device_checksum, checksum_of(*nodes[i]));
    }
}

constexpr unsigned blocks = (node_count + threads - 1) / threads;

uint64_t sum_on_device() {
    unsigned long long sum = 0;
    CUDA(cudaMemcpyToSymbol(device_checksum, &sum, sizeof sum));
    sum_nodes<<<blocks, threads>>>();
    CUDA(cudaMemcpyFromSymbol(&sum, device_checksum, sizeof sum));
    return sum;
}

// The host could follow no device pointer.
std::vector<Node *> all_nodes(void *root) {
    std::vector<Node *> all{static_cast<Node *>(root)};
    for (size_t i = 0; i < all.size(); i++) {
        for (int side = 0; side < 2; side++) {
            if (all[i]->children[side]) {
                all.push_back(all[i]->children[side]);
            }
        }
    }
    CHECK_EQ(all.size(), node_count);
    return all;
}

uint64_t sum_on_host(void *root) {
    uint64_t sum = 0;
    for (const Node *node : all_nodes(root)) {
        sum += checksum_of(*node);
    }
    return sum;
}

void a_tree_from_a_heap() {
    cairn_heap heap{};
    OK(cairn_heap_create(&heap, 0, nullptr));
    allocate_nodes<<<blocks, threads>>>(heap);
    OK(cairn_heap_status(heap));
    link_nodes<<<blocks, threads>>>();
    const uint64_t sum = sum_on_device();
    Node *root = nullptr;
    Node one{};
    CUDA(cudaMemcpyFromSymbol(static_cast<void *>(&root), nodes, sizeof(void *)));
    CUDA(cudaMemcpy(&one, root, sizeof one, cudaMemcpyDeviceToHost));
    CHECK(one.number == 0 && one.digit_count == 1 && one.children[1]);

    void *separate = nullptr;
    OK(cairn_deep_copy(&separate, root, 1, &node_type, CAIRN_DEVICE_TO_MALLOC, nullptr));
    CHECK_EQ(sum_on_host(separate), sum);
    for (Node *node : all_nodes(separate)) {
        free(node->digits);
        free(node);
    }

    void *block = nullptr;
    OK(cairn_deep_copy(&block, root, 1, &node_type, CAIRN_DEVICE_TO_HOST, nullptr));
    CHECK_EQ(sum_on_host(block), sum);
    for (const Node *node : all_nodes(block)) {
        node->digits[node->digit_count - 1]++;
    }
    OK(cairn_deep_refresh(root, block, &node_type, nullptr));
    CHECK(sum_on_device() == sum_on_host(block) && sum_on_host(block) != sum);
    OK(cairn_deep_free(block, nullptr));
    OK(cairn_heap_check(heap));
    OK(cairn_heap_destroy(heap));
}

__device__ Node variable;

__global__ void link_to_the_built_in_heap() {
    variable.children[1] = static_cast<Node *>(malloc(sizeof(Node)));
    *variable.children[1] = {{}, nullptr, 0, 7};
}

void a_variable_is_readable_and_the_built_in_heap_is_not() {
    void *root = nullptr;
    void *copy = nullptr;
    CUDA(cudaGetSymbolAddress(&root, variable));
    OK(cairn_deep_copy(&copy, root, 1, &node_type, CAIRN_DEVICE_TO_HOST, nullptr));
    CHECK(!static_cast<Node *>(copy)->children[1]);
    OK(cairn_deep_free(copy, nullptr));

    link_to_the_built_in_heap<<<1, 1>>>();
    CHECK_EQ(cairn_deep_copy(&copy, root, 1, &node_type, CAIRN_DEVICE_TO_HOST, nullptr),
             CAIRN_BAD_ARGUMENT);
    CHECK(strstr(cairn_last_error(), "field `children` of `Node`"));
    CHECK(strstr(cairn_last_error(), "built-in heap"));
    CUDA(cudaDeviceSynchronize());
}

} // namespace

RUN_TESTS(TEST(kernels_walk_random_graphs), TEST(a_tree_from_a_heap),
          TEST(a_variable_is_readable_and_the_built_in_heap_is_not))
