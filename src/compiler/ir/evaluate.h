// The plain meaning of each primitive.
#pragma once

#include <functional>

#include "compiler/ir/graph.h"

namespace camber::ir {

using ValueOf = std::function<const Tensor&(NodeId source)>;

// Evaluates a node of constant sizes in double precision, and rounds the result to the node's type or to another.
Tensor evaluate(const Node& node, const ValueOf& value_of);
Tensor evaluate(const Node& node, const ValueOf& value_of, DType stored_as);

// The same for a node that reads only constants.
Tensor evaluate_constant(const Graph& graph, const Node& node);

Expr literal_at(const Tensor& data, int64_t offset);

}  // namespace camber::ir
