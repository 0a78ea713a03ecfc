#include "compiler/backends/cpu/integer_operands.h"

#include <cmath>

#include "compiler/backends/cpu/vector_printer.h"
#include "compiler/ir/contractions.h"

namespace camber::codegen::cpu {
namespace {

using namespace ir;

double least_of(DType byte) { return byte == DType::I8 ? -128 : 0; }

Expr bytes_in(const Expr& value) {
  return value->op == Op::Cast && is_byte(value->arguments[0]->dtype) ? value->arguments[0] : Expr();
}

// With a float32 `zero`.
std::optional<Activations> stored_bytes(const Expr& left) {
  const bool is_shifted = left->op == Op::Sub;
  const Expr bytes = bytes_in(is_shifted ? left->arguments[0] : left);
  if (!bytes) return std::nullopt;
  const Expr zero = is_shifted ? left->arguments[1] : literal(DType::F32, 0);
  bool is_level = zero->axes == 0 && bytes_in(zero) && bytes_in(zero)->dtype == bytes->dtype;
  if (zero->op == Op::Literal) {
    const double level = std::get<double>(zero->literal) - least_of(bytes->dtype);
    is_level = level == std::trunc(level) && level >= 0 && level <= 255;
  }
  return is_level ? std::optional(Activations{bytes, zero}) : std::nullopt;
}

Expr as_integer(const Expr& whole, DType type, double shift) {
  if (whole->op == Op::Literal) return literal(type, std::get<double>(whole->literal) + shift);
  return cast(shift == 0 ? whole : whole + shift, type);
}

}  // namespace

bool is_made_of_bytes(const Expr& left) { return stored_bytes(left).has_value(); }

Activations activations_as(DType type, const Expr& left) {
  const std::optional<Activations> stored = type == DType::F32 ? std::nullopt : stored_bytes(left);
  // Bytes that are only moved stay integers, of which clang makes longer vectors.
  const bool is_moved = stored && !computes_in_floats(stored->value);
  if (!is_byte(type)) {
    return {is_moved ? cast(stored->value, type) - as_integer(stored->zero, type, 0) : cast(left, type),
            literal(type, 0)};
  }
  const auto& [bytes, zero] = stored.value();
  const double shift = least_of(type) - least_of(bytes->dtype);
  const Expr value = shift == 0 ? bytes : cast(cast(bytes, is_moved ? DType::I16 : DType::F32) + shift, type);
  return {value, as_integer(zero, type, shift)};
}

}  // namespace camber::codegen::cpu
