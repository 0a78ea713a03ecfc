#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// Joins narrow layers that would each leave most of a vector idle, as a detector's heads do: products of the same rows,
// and then depthwise convolutions of neighbouring channels. Together they fill at most one panel, and each becomes a
// view of its own columns. Weights must be constant and not yet packed.
void merge_siblings(ir::Graph& graph);

}  // namespace camber::passes
