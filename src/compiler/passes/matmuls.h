#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// Gives matmuls as many rows as possible. An unpadded 1x1 convolution becomes a matmul with a row for each
// pixel, and a batch of matmuls that share their right operand becomes one matmul.
void flatten_matmuls(ir::Graph& graph);

}  // namespace camber::passes
