#include "compiler/ir/contractions.h"

#include <algorithm>

namespace camber::ir {

bool has_wide_sums(const Node& node) {
  return is_contraction(node) && node.arithmetic.sums == DType::I32 &&
         std::ranges::count(parts_of(node.result), accumulator(DType::I32)) > 0;
}

MatMulSizes sizes_of(const Node& contraction) {
  const Sizes& shape = contraction.shape;
  const Sizes& right = contraction.operands[1].domain;
  if (contraction.is<Convolution>()) return {1, shape.between(0, -1).count(), shape.back(), right.from(1).count()};
  return {shape.between(0, -2).count(), shape.end()[-2], shape.back(), right.end()[-2]};
}

MatMulOf<int64_t> typical_sizes_of(const Node& contraction) {
  const auto [batch, rows, columns, depth] = sizes_of(contraction);
  return {batch.typical(), rows.typical(), columns.typical(), depth.typical()};
}

}  // namespace camber::ir
