// The interpreter's arithmetic: each operation over a column of values at once.
#pragma once

#include <span>
#include <vector>

#include "base/tensor.h"
#include "compiler/ir/expr.h"

namespace camber::ir {

// Floats of every type are doubles here. Integers and bools are int64s, as in a Scalar.
struct Column {
  DType dtype = DType::F32;
  std::vector<double> reals;
  std::vector<int64_t> integers;

  // Calls `action` with a pointer to whichever of the two members is in use.
  template <class Action>
  decltype(auto) visit(Action&& action) const {
    return is_float(dtype) ? action(&Column::reals) : action(&Column::integers);
  }
};

Column repeated(DType dtype, const Scalar& value, int64_t count);
Column gathered(const Tensor& tensor, DType dtype, std::span<const int64_t> offsets);
Column consecutive(const Tensor& tensor, DType dtype, int64_t first, int64_t count);
Tensor stored(Column column, DType dtype, const Shape& shape);

Column converted(const Column& x, DType dtype);
Column selected(const Column& condition, const Column& then, Column otherwise);
Column applied(Op op, Column x);
Column applied(Op op, Column a, const Column& b);

// The same two-argument operations, on single values of `dtype`.
double combined(Op op, DType dtype, double a, double b);
int64_t combined(Op op, DType dtype, int64_t a, int64_t b);

}  // namespace camber::ir
