#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// Stores the constant weights of each product and convolution in the order in which a GPU's threads read them:
//
//   for tensor cores, or few rows   [batch..., N, K]   [O, KH, KW, C]
//   otherwise                       [batch..., K, N]   [KH, KW, C, O]
//
// They keep their type, but for tensor cores, which get float16.
void order_weights(ir::Graph& graph);

}  // namespace camber::passes
