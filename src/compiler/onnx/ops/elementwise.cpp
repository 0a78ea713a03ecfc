// Arithmetic, comparisons, logic and casts.
#include <cmath>
#include <limits>

#include "compiler/onnx/ops/common.h"

namespace camber::onnx {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kMaxExponentAsProducts = 8;

template <Op op>
Results of_one(Call& call) {
  return each(call.input(0), [](const Expr& x) { return unary(op, x); });
}

template <Op op, size_t first = 0, size_t second = 1>
Results of_two(Call& call) {
  const Value a = call.input(first);
  return each(op, a, call.input(second));
}

template <Op op>
Results of_many(Call& call) {
  const std::vector<Value> inputs = call.inputs();
  Value result = inputs.front();
  for (size_t i = 1; i < inputs.size(); ++i) result = each(op, result, inputs[i]);
  return result;
}

Results mean_of_many(Call& call) {
  const auto count = static_cast<double>(call.inputs().size());
  return each(of_many<Op::Add>(call).values[0], [&](const Expr& sum) { return sum / count; });
}

Results identity(Call& call) { return call.any_input(0); }

Results dropout(Call& call) {
  call.ignore({"ratio", "seed"});
  const Value x = call.input(0);
  call.optional_input(1);
  if (call.has_input(2) && call.known_input(2).to_integers() != Integers{0}) reject("training is not supported");
  // The mask had the input's type until opset 10.
  const DType mask_type = call.opset() < 10 ? x.dtype() : DType::Bool;
  return std::vector{x, each(x, [&](const Expr&) { return ir::literal(mask_type, 1); })};
}

Value cast_to(Call& call, DType dtype, const NarrowType* narrow) {
  const Rounding rounding = {call.flag("saturate", true), call.choice("round_mode", {"up", "down", "nearest"})};
  const Value x = call.input(0);
  const auto& twins = call.translation().float_twins;
  if (dtype == DType::F32 && narrow == nullptr && twins.contains(x.id)) return twins.at(x.id);
  if (narrow == call.translation().narrow_type_of(x)) return cast(x, dtype);
  const auto convert = [&](const Expr& element) {
    return narrow != nullptr ? converted(element, *narrow, rounding) : ir::cast(element, dtype);
  };
  return call.translation().with_type(each(x, convert), narrow);
}

Results cast(Call& call) {
  const int64_t code = call.integer("to");
  return cast_to(call, element_type(code), narrow_type(code));
}

Results cast_like(Call& call) {
  const Value like = call.input(1);
  return cast_to(call, like.dtype(), call.translation().narrow_type_of(like));
}

Results where(Call& call) {
  return ir::elementwise({call.input(0), call.input(1), call.input(2)},
                         [](const std::vector<Expr>& e) { return select(e[0], e[1], e[2]); });
}

Results clip(Call& call) {
  Value x = call.input(0);
  if (call.opset() < 11) {
    const double low = call.real("min", std::numeric_limits<float>::lowest());
    const double high = call.real("max", std::numeric_limits<float>::max());
    return each(x, [&](const Expr& element) { return clipped(element, low, high); });
  }
  if (call.has_input(1)) x = each(Op::Max, x, reshape(call.input(1), {}));
  if (call.has_input(2)) x = each(Op::Min, x, reshape(call.input(2), {}));
  return x;
}

Expr power_by_squaring(const Expr& x, int exponent) {
  if (exponent < 0) return 1 / power_by_squaring(x, -exponent);
  if (exponent == 0) return ir::literal(x->dtype, 1);
  if (exponent == 1) return x;
  const Expr even = square(power_by_squaring(x, exponent / 2));
  return exponent % 2 == 0 ? even : even * x;
}

std::optional<int> small_whole_number(Call& call, const Value& x) {
  const std::optional<Tensor> known = x.size() == 1 ? call.known(x) : std::nullopt;
  if (!known) return std::nullopt;
  const double value = known->to_doubles().front();
  if (value != std::trunc(value) || std::abs(value) > kMaxExponentAsProducts) return std::nullopt;
  return static_cast<int>(value);
}

Results pow(Call& call) {
  const Value base = call.input(0);
  const Value exponent = call.input(1);
  const std::optional<int> whole = small_whole_number(call, exponent);
  const DType working = is_float(base.dtype()) ? base.dtype() : DType::F64;
  return each(base, exponent, [&](const Expr& x, const Expr& y) {
    if (whole) return power_by_squaring(x, *whole);
    return ir::cast(binary(Op::Pow, ir::cast(x, working), ir::cast(y, working)), x->dtype);
  });
}

Results mod(Call& call) {
  const bool truncates = call.flag("fmod");
  const Value dividend = call.input(0);
  return each(dividend, call.input(1), [&](const Expr& a, const Expr& b) {
    Expr rest = binary(Op::Rem, a, b);
    if (truncates || is_unsigned(a->dtype)) return rest;
    return select(select(b < 0, 0 < rest, rest < 0), rest + b, rest);
  });
}

Results bit_shift(Call& call) {
  if (!call.has("direction")) reject("the attribute 'direction' is missing");
  return call.choice("direction", {"LEFT", "RIGHT"}) == "LEFT" ? of_two<Op::ShiftLeft>(call)
                                                               : of_two<Op::ShiftRight>(call);
}

Results reciprocal(Call& call) {
  return each(call.input(0), [](const Expr& x) { return 1 / x; });
}

Results sign(Call& call) {
  return each(call.input(0), [](const Expr& x) {
    return select(0 < x, ir::literal(x->dtype, 1), select(x < 0, ir::literal(x->dtype, -1), x));
  });
}

Results test_nan(Call& call) { return each(call.input(0), is_nan); }

Results test_infinity(Call& call) {
  const Expr negative = ir::literal(DType::Bool, call.flag("detect_negative", true) ? 1 : 0);
  const Expr positive = ir::literal(DType::Bool, call.flag("detect_positive", true) ? 1 : 0);
  return each(require_float(call.input(0)), [&](const Expr& x) {
    return binary(Op::Or, binary(Op::And, negative, binary(Op::Equal, x, -kInfinity)),
                  binary(Op::And, positive, binary(Op::Equal, x, kInfinity)));
  });
}

}  // namespace

Operators elementwise_operators() {
  return {
      {"Abs", of_one<Op::Abs>},
      {"Acos", of_one<Op::Acos>},
      {"Acosh", of_one<Op::Acosh>},
      {"Add", of_two<Op::Add>},
      {"And", of_two<Op::And>},
      {"Asin", of_one<Op::Asin>},
      {"Asinh", of_one<Op::Asinh>},
      {"Atan", of_one<Op::Atan>},
      {"Atanh", of_one<Op::Atanh>},
      {"BitShift", bit_shift},
      {"BitwiseAnd", of_two<Op::And>},
      {"BitwiseNot", of_one<Op::Not>},
      {"BitwiseOr", of_two<Op::Or>},
      {"BitwiseXor", of_two<Op::Xor>},
      {"Cast", cast},
      {"CastLike", cast_like},
      {"Ceil", of_one<Op::Ceil>},
      {"Clip", clip},
      {"Contiguous", identity, "org.tinygrad"},
      {"Cos", of_one<Op::Cos>},
      {"Cosh", of_one<Op::Cosh>},
      {"Div", of_two<Op::Div>},
      {"Dropout", dropout},
      {"Equal", of_two<Op::Equal>},
      {"Erf", of_one<Op::Erf>},
      {"Exp", of_one<Op::Exp>},
      {"Expm1", of_one<Op::Expm1>},
      {"Floor", of_one<Op::Floor>},
      {"Greater", of_two<Op::Less, 1, 0>},
      {"GreaterOrEqual", of_two<Op::LessEqual, 1, 0>},
      {"Identity", identity},
      {"IsInf", test_infinity},
      {"IsNaN", test_nan},
      {"Less", of_two<Op::Less>},
      {"LessOrEqual", of_two<Op::LessEqual>},
      {"Log", of_one<Op::Log>},
      {"Log1p", of_one<Op::Log1p>},
      {"Max", of_many<Op::Max>},
      {"Mean", mean_of_many},
      {"Min", of_many<Op::Min>},
      {"Mod", mod},
      {"Mul", of_two<Op::Mul>},
      {"Neg", of_one<Op::Neg>},
      {"Not", of_one<Op::Not>},
      {"Or", of_two<Op::Or>},
      {"Pow", pow},
      {"Reciprocal", reciprocal},
      {"Round", of_one<Op::Round>},
      {"Sigmoid", of_one<Op::Sigmoid>},
      {"Sign", sign},
      {"Sin", of_one<Op::Sin>},
      {"Sinh", of_one<Op::Sinh>},
      {"Sqrt", of_one<Op::Sqrt>},
      {"Sub", of_two<Op::Sub>},
      {"Sum", of_many<Op::Add>},
      {"Tan", of_one<Op::Tan>},
      {"Tanh", of_one<Op::Tanh>},
      {"Where", where},
      {"Xor", of_two<Op::Xor>},
  };
}

}  // namespace camber::onnx
