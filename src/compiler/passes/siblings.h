#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// Joins narrow layers that would each leave most of a vector idle, as a detector's heads do: matmuls of the same rows,
// and then depthwise convolutions of neighbouring channels. Together they fill at most `width` columns, and each
// becomes a view of its own columns. Weights must be constant.
void merge_siblings(ir::Graph& graph, int64_t width);

}  // namespace camber::passes
