#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// Stores the constant weights of each product and convolution in the order in which a GPU's threads read them:
//
//   for tensor cores, or few rows   [batch..., N, K]   [O, KH, KW, C]
//   otherwise                       [batch..., K, N]   [KH, KW, C, O]
//
// They keep their type.
void order_weights(ir::Graph& graph);

// The same, but the second order has its last two axes in blocks of 4x4 where they divide: four texels in a row.
void order_weights_in_blocks(ir::Graph& graph);

}  // namespace camber::passes
