#pragma once

#include <vector>

#include "compiler/onnx/file.h"

namespace camber::onnx {

// The function's nodes as `caller` uses them: with its attributes filled in, and without the inputs that it omits.
std::vector<Node> specialised_nodes(const Function& function, const Node& caller);

}  // namespace camber::onnx
