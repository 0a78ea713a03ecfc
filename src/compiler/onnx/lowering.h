// Lowering the nodes of a graph in order, with subgraphs and functions expanded in place.
#pragma once

#include <string>
#include <vector>

#include "compiler/onnx/scope.h"

namespace camber::onnx {

std::string describe(const Node& node, int64_t opset);  // "node 'a' (Relu, opset 20)"

// Refuses unsupported operators, all in one message, and functions that expand beyond the limits. A branch of an If
// is let pass for now, since it may never be taken.
void check_operators(const File& file);

void lower_node(const Node& node, Scope& scope);

std::vector<ir::Value> lower_subgraph(const Body& body, const std::vector<ir::Value>& arguments, Scope& outer);

}  // namespace camber::onnx
