// The plain meaning of a graph: it folds constants and is the reference for tests. It never runs a model for a user.
#pragma once

#include <functional>
#include <vector>

#include "compiler/ir/graph.h"

namespace camber::ir {

// Evaluates the whole graph in double precision. Takes a tensor for each input; float outputs come back as float64.
std::vector<Tensor> interpret(const Graph& graph, const std::vector<Tensor>& inputs);

// Evaluates one node in double precision and rounds the result to the node's type.
Tensor evaluate(const Node& node, const std::function<const Tensor&(NodeId source)>& value_of);

}  // namespace camber::ir
