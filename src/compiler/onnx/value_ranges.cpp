#include "compiler/onnx/value_ranges.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "compiler/ir/rewrite.h"

namespace camber::onnx {
namespace {

using namespace ir;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr ValueRange kAnything = {-kInfinity, kInfinity};

bool is_finite(const ValueRange& range) { return std::isfinite(range.least) && std::isfinite(range.most); }

// For an operation whose extremes lie at those of its arguments.
ValueRange at_corners(const ValueRange& a, const ValueRange& b,
                      const std::function<double(double, double)>& operation) {
  const auto [least, most] = std::minmax(
      {operation(a.least, b.least), operation(a.least, b.most), operation(a.most, b.least), operation(a.most, b.most)});
  return {least, most};
}

// An infinite range also stands for NaN, and for an integer that has wrapped.
ValueRange arithmetic_range(Op op, const ValueRange& a, const ValueRange& b) {
  switch (op) {
    case Op::Cast: return a;
    case Op::Neg: return {-a.most, -a.least};
    case Op::Abs: return {std::max({a.least, -a.most, 0.0}), std::max(a.most, -a.least)};
    case Op::Floor:
    case Op::Ceil:
    case Op::Round: return {std::floor(a.least), std::ceil(a.most)};
    case Op::Sqrt: return a.least < 0 ? kAnything : ValueRange{std::sqrt(a.least), std::sqrt(a.most)};
    // These two leave room for a library that rounds otherwise.
    case Op::Log: return a.least <= 0 ? kAnything : ValueRange{std::log(a.least) - 1, std::log(a.most) + 1};
    case Op::Pow:
      return a.least <= 0 ? kAnything
                          : ValueRange{0, at_corners(a, b, [](double x, double y) { return std::pow(x, y); }).most + 1};
    case Op::Add: return at_corners(a, b, std::plus());
    case Op::Sub: return at_corners(a, b, std::minus());
    case Op::Mul: return at_corners(a, b, std::multiplies());
    case Op::Div: return b.least <= 0 && b.most >= 0 ? kAnything : at_corners(a, b, std::divides());
    case Op::Rem:
      return {std::max(std::min(a.least, 0.0), -std::max(b.most, -b.least)),
              std::min(std::max(a.most, 0.0), std::max(b.most, -b.least))};
    default: return kAnything;
  }
}

// As the type holds it.
ValueRange rounded(const ValueRange& range, DType type) {
  if (type == DType::F32) return {static_cast<float>(range.least), static_cast<float>(range.most)};
  if (is_float(type)) return range;
  const ValueRange whole = {std::trunc(range.least), std::trunc(range.most)};
  const double limit = std::ldexp(1.0, std::min(8 * static_cast<int>(size_of(type)) - 1, 53));
  return whole.least >= (is_unsigned(type) ? 0 : -limit) && whole.most < limit ? whole : kAnything;
}

ValueRange own_range(const Expr& expr, const std::vector<ValueRange>& arguments) {
  const Op op = expr->op;
  if (op == Op::Literal) {
    const double value = std::visit([](auto number) { return static_cast<double>(number); }, expr->literal);
    return std::isnan(value) ? kAnything : rounded({value, value}, expr->dtype);
  }
  if (expr->dtype == DType::Bool) return {0, 1};
  if (op == Op::Position)
    return {static_cast<double>(expr->index.range().min), static_cast<double>(expr->index.range().max)};
  if (arguments.empty()) return kAnything;
  const ValueRange& a = arguments[op == Op::Select ? 1 : 0];
  const ValueRange& b = arguments.back();
  if (op == Op::Select) return {std::min(a.least, b.least), std::max(a.most, b.most)};
  const bool are_finite = is_finite(a) && is_finite(b);
  if (op == Op::Min && (are_finite || !is_float(expr->dtype)))
    return {std::min(a.least, b.least), std::min(a.most, b.most)};
  if (op == Op::Max && (are_finite || !is_float(expr->dtype)))
    return {std::max(a.least, b.least), std::max(a.most, b.most)};
  return are_finite ? rounded(arithmetic_range(op, a, b), expr->dtype) : kAnything;
}

}  // namespace

ValueRange range_of(const Expr& expr) {
  std::map<Fingerprint, ValueRange> ranges;
  for (const Expr& part : parts_of(expr)) {
    std::vector<ValueRange> arguments;
    for (const Expr& argument : part->arguments) arguments.push_back(ranges.at(argument->fingerprint));
    ranges[part->fingerprint] = own_range(part, arguments);
  }
  return ranges.at(expr->fingerprint);
}

}  // namespace camber::onnx
