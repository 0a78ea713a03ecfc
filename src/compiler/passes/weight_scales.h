#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// Where a contraction's operand is packed weights times a power of two, it takes the weights as they are stored, and
// scales its sums. No bit of the result changes.
void hoist_weight_scales(ir::Graph& graph);

}  // namespace camber::passes
