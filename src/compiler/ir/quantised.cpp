#include "compiler/ir/quantised.h"

#include <cmath>

#include "compiler/ir/contractions.h"
#include "compiler/ir/rewrite.h"

namespace camber::ir {
namespace {

Expr bytes_in(const Expr& value) {
  return value->op == Op::Cast && is_byte(value->arguments[0]->dtype) ? value->arguments[0] : Expr();
}

}  // namespace

std::optional<ShiftedBytes> as_shifted_bytes(const Expr& operand) {
  const bool is_shifted = operand->op == Op::Sub;
  const Expr bytes = bytes_in(is_shifted ? operand->arguments[0] : operand);
  if (!bytes) return std::nullopt;
  const Expr zero = is_shifted ? operand->arguments[1] : literal(DType::F32, 0);
  bool is_level = zero->axes == 0 && bytes_in(zero) && bytes_in(zero)->dtype == bytes->dtype;
  if (zero->op == Op::Literal) {
    const double level = std::get<double>(zero->literal) - least_of(bytes->dtype);
    is_level = level == std::trunc(level) && level >= 0 && level <= 255;
  }
  return is_level ? std::optional(ShiftedBytes{bytes, zero}) : std::nullopt;
}

void take_integer_sums(Node& contraction, const Expr& sums) {
  contraction.result = replace_reads(
      contraction.result, [&](const Expr& read) { return read->op == Op::Load ? read : cast(sums, read->dtype); });
}

}  // namespace camber::ir
