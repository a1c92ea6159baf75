#include "flatten.hpp"

#include "harness/gpu.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>

namespace bench {
namespace {

constexpr size_t huge_page = 2 * MiB;
constexpr size_t ahead = 24;

void *allocate(size_t bytes) {
    const size_t alignment = bytes >= huge_page ? huge_page : 64;
    bytes = (bytes + alignment - 1) / alignment * alignment;
    void *memory = std::aligned_alloc(alignment, bytes);
    if (!memory) {
        throw std::bad_alloc();
    }
    if (alignment == huge_page) {
        madvise(memory, bytes, MADV_HUGEPAGE);
    }
    return memory;
}

// A node may lie in two cache lines.
[[gnu::always_inline]] inline void prefetch(const Node *node) {
    __builtin_prefetch(node);
    __builtin_prefetch(&node->index);
}

// With no branch on whether there is a child, which could not be foreseen.
Node *enqueue(Node *child, Node *buffer, size_t &end, Node *device) {
    const uintptr_t is_there = child != nullptr;
    const auto place = reinterpret_cast<uintptr_t>(device + end);
    buffer[end].left = child;
    end += is_there;
    return reinterpret_cast<Node *>(place & -is_there);
}

} // namespace

HostNodes allocate_nodes(size_t count) {
    return {static_cast<Node *>(allocate((count + 1) * sizeof(Node))), &std::free};
}

// Breadth first, with the buffer as the queue: a slot that is yet to be filled has its original's
// address in `left`.
void flatten_tree(Node *root, Node *buffer, Node *device) {
    buffer[0].left = root;
    for (size_t next = 0, end = 1; next < end; next++) {
        prefetch(buffer[std::min(next + ahead, end - 1)].left);
        Node node = *buffer[next].left;
        node.left = enqueue(node.left, buffer, end, device);
        node.right = enqueue(node.right, buffer, end, device);
        buffer[next] = node;
    }
}

void flatten_list(const Node *root, Node *buffer, Node *device) {
    for (size_t i = 0; root; root = root->left, i++) {
        buffer[i] = *root;
        buffer[i].left = root->left ? device + i + 1 : nullptr;
    }
}

void flatten_graph(const Node *root, size_t count, Node *buffer, Node *device) {
    const std::unique_ptr<uint32_t, decltype(&std::free)> table(
        static_cast<uint32_t *>(allocate(count * sizeof(uint32_t))), &std::free);
    uint32_t *slots = table.get(); // 1 + where each node lies
    std::memset(slots, 0, count * sizeof *slots);
    size_t end = 0;
    const auto place = [&](const Node *node) {
        uint32_t &slot = slots[node->index];
        buffer[end] = *node;
        const bool is_new = slot == 0;
        end += is_new ? 1 : 0;
        slot = is_new ? end : slot;
        return device + slot - 1;
    };
    place(root);
    for (size_t next = 0; next < end; next++) {
        const Node &far = buffer[std::min(next + ahead, end - 1)];
        const Node &near = buffer[std::min(next + (ahead / 2), end - 1)];
        prefetch(far.left);
        prefetch(far.right);
        __builtin_prefetch(&slots[near.left->index]);
        __builtin_prefetch(&slots[near.right->index]);
        buffer[next].left = place(buffer[next].left);
        buffer[next].right = place(buffer[next].right);
    }
}

void rebase(Node *buffer, size_t count, const Node *device) {
    const uintptr_t shift =
        reinterpret_cast<uintptr_t>(buffer) - reinterpret_cast<uintptr_t>(device);
    const auto moved = [shift](const Node *node) {
        const auto address = reinterpret_cast<uintptr_t>(node);
        return reinterpret_cast<Node *>(address + (shift & -static_cast<uintptr_t>(address != 0)));
    };
    for (Node *node = buffer; node < buffer + count; node++) {
        __builtin_prefetch(node + 128);
        node->left = moved(node->left);
        node->right = moved(node->right);
    }
}

} // namespace bench
