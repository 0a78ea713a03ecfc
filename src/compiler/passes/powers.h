#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// Stores the exponentials of each softmax along a last axis, which its sum and its users would otherwise both compute.
// That suits a machine on which an exponential costs more than a trip through the cache.
void store_powers(ir::Graph& graph);

}  // namespace camber::passes
