// Matmuls of any numbers on pairs of int16, for `fast`.
#pragma once

#include "compiler/schedule/micro_kernel.h"

namespace camber::codegen::cpu {

bool suits_int16(const ir::Graph& graph, const ir::Node& matmul);
double int16_cost(const Site& site);

// Panels become [panel, ceil(K / 2), 16] pairs. Each column is first scaled so that its length, rounding included, is
// under 2^16, and the panels are followed by what kernels::int16_matmul() asks for.
void pack_in_pairs(Packer& packer, ir::Node& matmul);

}  // namespace camber::codegen::cpu
