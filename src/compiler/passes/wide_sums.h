#pragma once

#include <functional>

#include "compiler/ir/graph.h"

namespace camber::passes {

// Lets float32 kernels give exact integer sums past 2^24. The left operand of each contraction with wide sums, unless
// it `is_served` as it stands, is cut into digits that are small enough, and their products are joined in int32.
void split_wide_sums(ir::Graph& graph, const std::function<bool(const ir::Node&)>& is_served);

}  // namespace camber::passes
