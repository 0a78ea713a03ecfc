// The plain meaning of a graph: it is the reference for tests and for `verify`. It never runs a model for a user.
#pragma once

#include <vector>

#include "compiler/ir/graph.h"

namespace camber::ir {

// Evaluates the whole graph in double precision. Takes a tensor for each input; float outputs come back as float64, and
// all at their true sizes.
std::vector<Tensor> interpret(const Graph& graph, const std::vector<Tensor>& inputs);

}  // namespace camber::ir
