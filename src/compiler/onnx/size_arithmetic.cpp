#include "compiler/onnx/size_arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "compiler/ir/evaluate.h"
#include "compiler/onnx/value_ranges.h"

namespace camber::onnx {
namespace {

using namespace ir;

constexpr int64_t kLargestOperand = int64_t{1} << 44;
constexpr int64_t kExactInFloat32 = 1 << 24;

bool is_modest(const Size& size, int64_t limit) { return size.range().min > -limit && size.bound() < limit; }

// The value of a float expression, but for the one rounding of a last division. That rounding cannot reach a whole
// number, so its floor and its ceiling are those of the fraction.
struct Fraction {
  Size top;
  Size bottom = 1;

  bool is_exact() const {
    return bottom.is_constant() && std::has_single_bit(static_cast<uint64_t>(bottom.coefficient()));
  }
};

std::optional<Fraction> in_lowest_terms(const Size& top, const Size& bottom) {
  if (bottom.range().min < 1) return std::nullopt;
  const Size common = common_factor(top, bottom);
  const Fraction fraction = {top / common, bottom / common};
  return is_modest(fraction.top + fraction.bottom, kExactInFloat32) && is_modest(fraction.top, kExactInFloat32)
             ? std::optional(fraction)
             : std::nullopt;
}

std::optional<Size> whole_part(const Fraction& fraction, Op rounding) {
  if (fraction.bottom != 1 && fraction.top.range().min < 0) return std::nullopt;
  return rounding == Op::Ceil ? divide_up(fraction.top, fraction.bottom) : fraction.top / fraction.bottom;
}

std::optional<Fraction> as_fraction(const Expr& expr, int depth = 0) {
  constexpr int kDeepestSize = 12;
  constexpr int64_t kFinest = 1 << 16;
  if (!is_float(expr->dtype)) {
    const std::optional<Size> size = as_size(expr);
    return size ? in_lowest_terms(*size, 1) : std::nullopt;
  }
  if (expr->op == Op::Literal) {
    const double scaled = std::get<double>(expr->literal) * kFinest;
    return scaled == std::trunc(scaled) && std::abs(scaled) < kLargestOperand
               ? in_lowest_terms(std::llround(scaled), kFinest)
               : std::nullopt;
  }
  if (expr->arguments.empty() || depth == kDeepestSize) return std::nullopt;
  std::optional<Fraction> a = as_fraction(expr->arguments.front(), depth + 1);
  if (!a || expr->op == Op::Cast) return a;
  if (expr->op == Op::Floor || expr->op == Op::Ceil) {
    const std::optional<Size> whole = whole_part(*a, expr->op);
    return whole ? std::optional(Fraction{*whole}) : std::nullopt;
  }
  const std::optional<Fraction> b =
      expr->arguments.size() == 2 ? as_fraction(expr->arguments[1], depth + 1) : std::nullopt;
  if (!b || !a->is_exact() || !b->is_exact()) return std::nullopt;
  switch (expr->op) {
    case Op::Add: return in_lowest_terms(a->top * b->bottom + b->top * a->bottom, a->bottom * b->bottom);
    case Op::Sub: return in_lowest_terms(a->top * b->bottom - b->top * a->bottom, a->bottom * b->bottom);
    case Op::Mul: return in_lowest_terms(a->top * b->top, a->bottom * b->bottom);
    case Op::Div: return in_lowest_terms(a->top * b->bottom, a->bottom * b->top);
    default: return std::nullopt;
  }
}

std::optional<Size> integer_result(const Expr& operation) {
  if (operation->op == Op::Cast && is_float(operation->arguments[0]->dtype)) {
    const std::optional<Fraction> fraction = as_fraction(operation->arguments[0]);
    return fraction ? whole_part(*fraction, Op::Floor) : std::nullopt;
  }
  const std::optional<Size> a = as_size(operation->arguments.front());
  const std::optional<Size> b = as_size(operation->arguments.back());
  if (!a || !b || operation->op == Op::Cast) return b ? a : b;
  // Exporters write "to the end" as the greatest int64.
  const auto tamed = [](const Size& size) {
    return size.is_constant() ? Size(std::clamp<int64_t>(size, -kLargestOperand, kLargestOperand)) : size;
  };
  if (operation->op == Op::Min || operation->op == Op::Max) {
    const Size extreme = (operation->op == Op::Min ? smaller : larger)(tamed(*a), tamed(*b));
    return is_modest(extreme, kLargestOperand) ? std::optional(extreme) : std::nullopt;
  }
  if (!is_modest(*a, kLargestOperand) || !is_modest(*b, kLargestOperand)) return std::nullopt;
  const bool rounds_down = b->range().min > 0 && is_at_most(0, *a);
  switch (operation->op) {
    case Op::Neg: return *a * -1;
    case Op::Abs: return larger(*a, *a * -1);
    case Op::Add: return *a + *b;
    case Op::Sub: return *a - *b;
    case Op::Mul: return (a->range() * b->range()).max < kLargestOperand ? std::optional(*a * *b) : std::nullopt;
    case Op::Div: return rounds_down ? std::optional(*a / *b) : std::nullopt;
    case Op::Rem: return rounds_down ? std::optional(*a % *b) : std::nullopt;
    default: return std::nullopt;
  }
}

std::optional<bool> outcome_of(const Expr& comparison) {
  const ValueRange x = range_of(comparison->arguments[0]);
  const ValueRange y = range_of(comparison->arguments[1]);
  const std::optional<Size> a = as_size(comparison->arguments[0]);
  const std::optional<Size> b = as_size(comparison->arguments[1]);
  const bool are_sizes = a && b && is_modest(*a, kLargestOperand) && is_modest(*b, kLargestOperand);
  const bool is_at_most_b = are_sizes && is_at_most(*a, *b);
  const bool is_at_least_b = are_sizes && is_at_most(*b, *a);
  const bool is_less = x.most < y.least || (are_sizes && is_at_most(*a + 1, *b));
  const bool is_greater = x.least > y.most || (are_sizes && is_at_most(*b + 1, *a));
  const auto either = [](bool holds, bool fails) { return holds || fails ? std::optional(holds) : std::nullopt; };
  if (comparison->op == Op::Less) return either(is_less, is_greater || is_at_least_b);
  if (comparison->op == Op::LessEqual) return either(is_less || is_at_most_b, is_greater);
  return either(is_at_most_b && is_at_least_b, is_less || is_greater);
}

}  // namespace

std::optional<Size> as_size(const Expr& expr) {
  if (!is_integer(expr->dtype)) return std::nullopt;
  if (expr->op == Op::Literal) {
    const auto value = std::get<int64_t>(expr->literal);
    return value < 0 && is_unsigned(expr->dtype) ? std::nullopt : std::optional<Size>(value);
  }
  if (expr->op == Op::Position) return expr->index.is_affine() ? std::optional(expr->index.least()) : std::nullopt;
  return expr->op == Op::Cast && std::isfinite(range_of(expr).most) ? as_size(expr->arguments[0]) : std::nullopt;
}

Expr settled(const Expr& operation) {
  if (operation->arguments.empty()) return operation;
  if (std::ranges::all_of(operation->arguments, [](const Expr& argument) { return argument->op == Op::Literal; }))
    return literal_at(evaluate({.primitive = Map{}, .dtype = operation->dtype, .result = operation}, {}), 0);
  if (is_comparison(operation->op)) {
    const std::optional<bool> outcome = outcome_of(operation);
    return outcome ? literal(DType::Bool, *outcome ? 1 : 0) : operation;
  }
  const std::optional<Size> size = is_integer(operation->dtype) ? integer_result(operation) : std::nullopt;
  if (!size) return operation;
  return size->is_constant() ? integer_literal(operation->dtype, *size) : cast(position(*size), operation->dtype);
}

}  // namespace camber::onnx
