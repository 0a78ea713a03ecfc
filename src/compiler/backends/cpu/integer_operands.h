// A quantised layer's activations, in the type that a micro-kernel multiplies.
#pragma once

#include <optional>

#include "compiler/ir/graph.h"

namespace camber::codegen::cpu {

// Each value is the operand's plus `zero`, which is therefore also what pads it.
struct Activations {
  ir::Expr value;
  ir::Expr zero;
};

// To be bytes, the operand must be made of them. Other types take it as it is.
Activations activations_as(DType type, const ir::Expr& left);

}  // namespace camber::codegen::cpu
