#include "structures.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <random>
#include <stdexcept>

namespace bench {
namespace {

std::mt19937_64 generator(uint64_t seed) {
    return std::mt19937_64(seed);
}

const Node *shifted(const Node *node, ptrdiff_t shift) {
    return node ? reinterpret_cast<const Node *>(reinterpret_cast<uintptr_t>(node) + shift)
                : nullptr;
}

} // namespace

Structure::Structure(size_t count) : nodes(count) {
    auto random = generator(count);
    for (size_t i = 0; i < count; i++) {
        nodes[i] = static_cast<Node *>(std::malloc(sizeof(Node)));
        if (!nodes[i]) {
            throw std::bad_alloc();
        }
        *nodes[i] = {.left = nullptr, .right = nullptr, .key = random(), .index = i};
    }
}

Structure::~Structure() {
    for (Node *node : nodes) {
        std::free(node);
    }
}

// Insertion gives the one tree that is ordered by key and has older nodes above younger ones. That
// is built far sooner from the sorted keys.
Structure Structure::search_tree(size_t count) {
    Structure tree(count);
    std::vector<std::pair<uint64_t, size_t>> by_key;
    by_key.reserve(count);
    for (const Node *node : tree.nodes) {
        by_key.emplace_back(node->key, node->index);
    }
    std::ranges::sort(by_key);
    std::vector<size_t> right_edge;
    for (const auto &[key, index] : by_key) {
        for (; !right_edge.empty() && right_edge.back() > index; right_edge.pop_back()) {
            tree.nodes[index]->left = tree.nodes[right_edge.back()];
        }
        if (!right_edge.empty()) {
            tree.nodes[right_edge.back()]->right = tree.nodes[index];
        }
        right_edge.push_back(index);
    }
    return tree;
}

Structure Structure::list(size_t count, bool shuffled) {
    Structure list(count);
    std::vector<Node *> order = list.nodes;
    if (shuffled) {
        std::shuffle(order.begin() + 1, order.end(), generator(1));
    }
    for (size_t i = 1; i < count; i++) {
        order[i - 1]->left = order[i];
    }
    return list;
}

Structure Structure::graph(size_t count) {
    Structure graph = search_tree(count);
    auto random = generator(2);
    for (Node *node : graph.nodes) {
        node->left = node->left ? node->left : graph.nodes[random() % count];
        node->right = node->right ? node->right : graph.nodes[random() % count];
    }
    return graph;
}

void Structure::check(const Node *copy, ptrdiff_t shift) const {
    auto random = generator(3);
    const Node *ours = nullptr;
    const Node *theirs = nullptr;
    for (int steps = 0; steps < 100'000; steps++) {
        if (!ours && !theirs) {
            ours = root();
            theirs = shifted(copy, shift);
        }
        if (!ours || !theirs || ours == theirs || ours->key != theirs->key) {
            throw std::runtime_error("the copy differs from its original");
        }
        const bool goes_left = !ours->right || (ours->left && random() % 2 == 0);
        ours = goes_left ? ours->left : ours->right;
        theirs = shifted(goes_left ? theirs->left : theirs->right, shift);
    }
}

} // namespace bench
