// How large and how small the value of an expression can be, whatever it loads.
#pragma once

#include "compiler/ir/expr.h"

namespace camber::onnx {

// Both ends included. A bool is 0 or 1.
struct ValueRange {
  double least;
  double most;
};

ValueRange range_of(const ir::Expr& expr);

}  // namespace camber::onnx
