// Which nodes are computed in which loop, and in what order.
//
// A node lies in a loop if it depends on one of that loop's variables, so whatever does not is computed once, before
// it. It also lies in a branch if nothing else needs it.
#pragma once

#include "compiler/ir/graph.h"

namespace camber::ir {

struct Execution {
  // Of the inputs, and of all that the outputs need. Sources come first; the nodes of a loop lie together, with its
  // updates last; and otherwise the graph's own order is kept.
  std::vector<NodeId> order;
  std::vector<int> loops;  // by node, the innermost that it lies in
};

Execution execution_of(const Graph& graph);

// Whether `inner` is `outer`, or lies within it.
bool lies_in(const Graph& graph, int inner, int outer);

// The loop directly within `outer` on the way to `inner`.
int next_loop_towards(const Graph& graph, int outer, int inner);

inline NodeId variable_of(const Node& update) { return update.operands[0].value->source; }

}  // namespace camber::ir
