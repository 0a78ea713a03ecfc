// The operands and the sums of a quantised layer's contraction.
#pragma once

#include "compiler/ir/graph.h"

namespace camber::ir {

inline double least_of(DType byte) { return byte == DType::I8 ? -128 : 0; }

struct ShiftedBytes {
  Expr bytes;
  Expr zero;  // in float32
};

// If the operand is seen to be bytes less one zero point of their own type.
std::optional<ShiftedBytes> as_shifted_bytes(const Expr& operand);

// Makes the epilogue read `sums`, an int32 expression of the accumulator, in place of that.
void take_integer_sums(Node& contraction, const Expr& sums);

}  // namespace camber::ir
