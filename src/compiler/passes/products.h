#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// Gives matrix products as many rows as possible. An unpadded 1x1 convolution becomes a product with a row for each
// pixel, and a batch of products that share their right operand becomes one product.
void flatten_products(ir::Graph& graph);

}  // namespace camber::passes
