#include "compiler/backends/cpu/integer_operands.h"

#include "compiler/backends/cpu/vector_printer.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/quantised.h"

namespace camber::codegen::cpu {
namespace {

using namespace ir;

Expr as_integer(const Expr& whole, DType type, double shift) {
  if (whole->op == Op::Literal) return literal(type, std::get<double>(whole->literal) + shift);
  return cast(shift == 0 ? whole : whole + shift, type);
}

}  // namespace

Activations activations_as(DType type, const Expr& left) {
  const std::optional<ShiftedBytes> stored = type == DType::F32 ? std::nullopt : as_shifted_bytes(left);
  // Bytes that are only moved stay integers, of which clang makes longer vectors.
  const bool is_moved = stored && !computes_in_floats(stored->bytes);
  if (!is_byte(type)) {
    return {is_moved ? cast(stored->bytes, type) - as_integer(stored->zero, type, 0) : cast(left, type),
            literal(type, 0)};
  }
  const auto& [bytes, zero] = stored.value();
  const double shift = least_of(type) - least_of(bytes->dtype);
  const Expr value = shift == 0 ? bytes : cast(cast(bytes, is_moved ? DType::I16 : DType::F32) + shift, type);
  return {value, as_integer(zero, type, shift)};
}

}  // namespace camber::codegen::cpu
