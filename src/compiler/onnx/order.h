#pragma once

#include <vector>

#include "compiler/onnx/file.h"

namespace camber::onnx {

// The file's nodes, each after those whose outputs it reads, and otherwise in the file's order. A cycle is bad input.
std::vector<const Node*> in_dependency_order(const std::vector<Node>& nodes);

}  // namespace camber::onnx
