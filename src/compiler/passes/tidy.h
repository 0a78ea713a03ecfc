#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// Removes the nodes that no output needs, inputs excepted, and moves each source ahead of its users. The order is
// otherwise kept.
void tidy(ir::Graph& graph);

// The same, giving each node's new number, or -1.
std::vector<ir::NodeId> renumber(ir::Graph& graph);

}  // namespace camber::passes
