// Attention is no primitive. It is a matmul, the softmax reduction of its rows, and a matmul that weighs by them.
#pragma once

#include "compiler/ir/graph.h"

namespace camber::ir {

// If `node` is a softmax reduction over the rows of another node as they are stored, that node.
std::optional<NodeId> rows_under_softmax(const Graph& graph, const Node& node);

struct Attention {
  NodeId scores = -1;
  NodeId statistics = -1;  // each row's maximum, and the reciprocal of its sum
};

// The first two nodes, if `last` is the third and nothing else reads them. It may give no weights to a row that is
// hidden altogether, but otherwise takes the softmax as it is. It must be large enough to gain by a micro-kernel of its
// own, with heads that are narrow enough for registers.
std::optional<Attention> large_attention_ending_at(const Graph& graph, const Node& last);

}  // namespace camber::ir
