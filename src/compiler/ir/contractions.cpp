#include "compiler/ir/contractions.h"

namespace camber::ir {

MatMulSizes sizes_of(const Node& contraction) {
  const Shape& right = contraction.operands[1].domain;
  const int64_t columns = contraction.shape.back();
  const int64_t all_rows = element_count(contraction.shape) / columns;
  if (contraction.is<Convolution>()) return {1, all_rows, columns, element_count(right) / columns};
  const int64_t rows = contraction.shape.end()[-2];
  return {all_rows / rows, rows, columns, right.end()[-2]};
}

}  // namespace camber::ir
