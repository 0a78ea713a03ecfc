#include "compiler/ir/reductions.h"

#include <limits>

namespace camber::ir {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// As a tree, which is both quicker and more accurate than in order.
Expr folded(Op op, std::span<const Partial> partials, const std::function<Expr(const Partial&)>& value) {
  if (partials.size() == 1) return value(partials.front());
  const size_t half = partials.size() / 2;
  return apply(op, {folded(op, partials.first(half), value), folded(op, partials.subspan(half), value)});
}

Partial merged_moments(const Expr& first, const Fold& fold) {
  // Deviations from one of the means round less than the means themselves.
  const Expr base = select(apply(Op::Abs, {first}) < kInfinity, first, literal(DType::F32, 0));
  const Expr count = fold(Op::Add, [](const Partial& each) { return each[2]; });
  const Expr shift = fold(Op::Add, [&](const Partial& each) { return each[2] * (each[0] - base); });
  const Expr mean = base + shift / apply(Op::Max, {count, literal(DType::F32, 1)});
  const auto squares = [&](const Partial& each) { return each[1] + each[2] * (each[0] - mean) * (each[0] - mean); };
  return {mean, fold(Op::Add, squares), count};
}

Partial merged_softmax(const Fold& fold) {
  const Expr top = fold(Op::Max, [](const Partial& each) { return each[0]; });
  // Terms that are all minus infinity must add nothing, and not NaN.
  const Expr centre = apply(Op::Max, {top, literal(DType::F32, std::numeric_limits<float>::lowest())});
  const auto powers = [&](const Partial& each) { return each[1] * spread_of(Reduce::Kind::Softmax, each[0], centre); };
  return {top, fold(Op::Add, powers)};
}

}  // namespace

Expr identity_of(Reduce::Kind kind, DType dtype) {
  switch (combiner_of(kind)) {
    case Op::Add: return literal(dtype, 0);
    case Op::Mul: return literal(dtype, 1);
    case Op::Min: return literal(dtype, kInfinity);
    default: return literal(dtype, dtype == DType::Bool ? 0 : -kInfinity);
  }
}

Op combiner_of(Reduce::Kind kind) {
  switch (kind) {
    case Reduce::Kind::Sum:
    case Reduce::Kind::Moments: return Op::Add;
    case Reduce::Kind::Product: return Op::Mul;
    case Reduce::Kind::Min: return Op::Min;
    default: return Op::Max;
  }
}

Expr centre_of(Reduce::Kind kind, const Expr& combined, int64_t count) {
  return kind == Reduce::Kind::Moments ? combined / static_cast<double>(count) : combined;
}

Expr spread_of(Reduce::Kind kind, const Expr& term, const Expr& centre) {
  const Expr deviation = term - centre;
  return kind == Reduce::Kind::Moments ? deviation * deviation : apply(Op::Exp, {deviation});
}

Partial partial_of(Reduce::Kind kind, const Expr& term, const Expr& exists) {
  const Expr zero = literal(DType::F32, 0);
  const Expr one = literal(DType::F32, 1);
  if (kind == Reduce::Kind::Moments) return {term, zero, select(exists, one, zero)};
  return kind == Reduce::Kind::Softmax ? Partial{term, one} : Partial{term};
}

Partial merged(Reduce::Kind kind, std::span<const Partial> partials) {
  if (partials.size() == 1) return partials.front();
  return merged(kind, partials.front()[0], [&](Op op, const auto& value) { return folded(op, partials, value); });
}

Partial merged(Reduce::Kind kind, const Expr& first, const Fold& fold) {
  if (kind == Reduce::Kind::Moments) return merged_moments(first, fold);
  if (kind == Reduce::Kind::Softmax) return merged_softmax(fold);
  return {fold(combiner_of(kind), [](const Partial& each) { return each[0]; })};
}

}  // namespace camber::ir
