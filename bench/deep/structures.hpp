// The structures that are copied. Each node is 32 bytes from malloc, and the same in every process.
#ifndef CAIRN_BENCH_DEEP_STRUCTURES_HPP
#define CAIRN_BENCH_DEEP_STRUCTURES_HPP

#include <cstddef>
#include <cstdint>
#include <vector>

namespace bench {

struct Node {
    Node *left;
    Node *right;
    uint64_t key;
    uint64_t index; // in the order of allocation
};

class Structure {
  public:
    // As if random keys had been inserted one by one.
    static Structure search_tree(size_t count);

    // Linked by `left`, in the order of allocation or in a random one.
    static Structure list(size_t count, bool shuffled);

    // A tree in which each NULL is replaced by a pointer to any node.
    static Structure graph(size_t count);

    Structure(Structure &&) = default;
    Structure &operator=(Structure &&) = delete;
    Structure(const Structure &) = delete;
    Structure &operator=(const Structure &) = delete;
    ~Structure();

    [[nodiscard]] Node *root() const {
        return nodes.front();
    }

    [[nodiscard]] size_t size() const {
        return nodes.size();
    }

    // Throws unless some long random walks go alike in both. `shift` is added to the copy's
    // pointers.
    void check(const Node *copy, ptrdiff_t shift = 0) const;

  private:
    explicit Structure(size_t count);

    std::vector<Node *> nodes;
};

} // namespace bench

#endif
