// Which scalar expressions are plain arithmetic on sizes, whether they are spelled in integers or in floats.
#pragma once

#include "compiler/ir/expr.h"

namespace camber::onnx {

// Of an expression that is settled.
std::optional<ir::Size> as_size(const ir::Expr& expr);

// An operation whose arguments are settled, as a literal if its value is certain, or else as a size if it is one.
ir::Expr settled(const ir::Expr& operation);

}  // namespace camber::onnx
