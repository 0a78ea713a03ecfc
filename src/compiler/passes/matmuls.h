#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// Gives matmuls as many rows as possible. An unpadded 1x1 convolution becomes a matmul with a row for each
// pixel, and a batch of matmuls that share their right operand becomes one matmul.
void flatten_matmuls(ir::Graph& graph);

// A convolution whose windows do not overlap, such as a patch embedding, becomes a matmul too, if they lie in memory in
// runs of a multiple of `run`.
void flatten_patches(ir::Graph& graph, int64_t run);

}  // namespace camber::passes
