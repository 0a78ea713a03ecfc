// Winograd's F(2x2, 3x3), which `exact` may use; see kernels/small_winograd.h.
#pragma once

#include "compiler/schedule/micro_kernel.h"

namespace camber::codegen::cpu {

bool suits_small_winograd(const ir::Graph& graph, const ir::Node& convolution);
double small_winograd_cost(const Site& site);
void pack_for_small_winograd(Packer& packer, ir::Node& convolution);

// The magnitude up to which an input keeps the promise of `exact` even in a result that gives it no weight.
double largest_tame_input(const Tensor& weights);

}  // namespace camber::codegen::cpu
