// The peer: what a careful programmer writes by hand for one type, on one thread. It is told the
// number of nodes, and on the way up is given its buffers ready made.
#ifndef CAIRN_BENCH_DEEP_FLATTEN_HPP
#define CAIRN_BENCH_DEEP_FLATTEN_HPP

#include "structures.hpp"

#include <cstdlib>
#include <memory>

namespace bench {

using HostNodes = std::unique_ptr<Node, decltype(&std::free)>;

// Untouched, and in huge pages if it is large. There is room for one node more.
HostNodes allocate_nodes(size_t count);

// These write `buffer` with pointers for a copy at `device`.
void flatten_tree(Node *root, Node *buffer, Node *device);
void flatten_list(const Node *root, Node *buffer, Node *device);

// It finds shared nodes by their `index`, which is quicker than any table of addresses.
void flatten_graph(const Node *root, size_t count, Node *buffer, Node *device);

// The way back needs no walk: the pointers in `buffer` all move by the same amount.
void rebase(Node *buffer, size_t count, const Node *device);

} // namespace bench

#endif
