// Matmuls on pairs of int16: of whole numbers, which keep their bits, and at `fast` of any.
#pragma once

#include "compiler/ir/contractions.h"
#include "compiler/schedule/micro_kernel.h"

namespace camber::codegen::cpu {

bool suits_int16(const ir::Graph& graph, const ir::Node& matmul);

// With fewer columns or less depth, converting the rows costs what the narrower products save.
template <int64_t FewestColumns, int64_t LeastDepth>
double int16_cost(const Site& site) {
  const ir::MatMulSizes sizes = sizes_of(site.node);
  return sizes.columns >= FewestColumns && sizes.depth >= LeastDepth ? 0.6 : kNever;
}

// Panels become [panel, ceil(K / 2), 16] pairs. Unless the weights are whole numbers, each column is first scaled so
// that its length, rounding included, is under 2^16, and the panels are followed by what kernels::int16_matmul() asks
// for.
void pack_in_pairs(Packer& packer, ir::Node& matmul);

}  // namespace camber::codegen::cpu
