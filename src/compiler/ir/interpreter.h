// The plain meaning of a graph: it is the reference for tests and for `verify`. It never runs a model for a user.
#pragma once

#include <vector>

#include "compiler/ir/evaluate.h"

namespace camber::ir {

// In place of evaluate(), for a caller who studies other arithmetic. `node` is node `id` at its present sizes.
using Evaluator = std::function<Tensor(NodeId id, const Node& node, const ValueOf& value_of, DType stored_as)>;

// Evaluates the whole graph in double precision. Takes a tensor for each input; float outputs come back as float64, and
// all at their true sizes.
std::vector<Tensor> interpret(const Graph& graph, const std::vector<Tensor>& inputs, const Evaluator& evaluator = {});

}  // namespace camber::ir
