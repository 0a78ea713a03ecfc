// The quantised operators, ONNX's and com.microsoft's.
#include "compiler/onnx/ops/quantised.h"

#include "compiler/onnx/ops/dequantised.h"
#include "compiler/onnx/ops/window.h"

namespace camber::onnx {
namespace {

Quantisation along_an_axis(Call& call, const Value& x, DType stored) {
  const auto [scale, zero, type, narrow] = read_quantisation(call, 1, stored);
  const int64_t axis = call.integer("axis", 1);
  const int64_t block = call.integer("block_size", 0);
  return {spread(scale, x, axis, block), spread(zero, x, axis, block), type, narrow};
}

Quantisation per_tensor(Call& call, size_t i, DType stored) {
  const auto [scale, zero, type, narrow] = read_quantisation(call, i, stored);
  return {reshape(scale, {}), reshape(zero, {}), type, narrow};
}

DType output_type(Call& call, DType fallback) {
  const int64_t code = call.integer("output_dtype", 0);
  return code == 0 ? fallback : element_type(code);
}

// The division of QuantizeLinear, in the type that its `precision` names by ONNX's code.
Division division_in(int64_t precision) {
  const auto narrow = [](int fraction_bits, int greatest_exponent) {
    return [=](const Expr& x, const Expr& scale) {
      const auto rounded = [=](const Expr& value) { return rounded_to(value, fraction_bits, greatest_exponent); };
      return rounded(rounded(x) / rounded(scale));
    };
  };
  if (precision == kBfloat16) return narrow(7, 127);
  switch (precision == 0 ? DType::F32 : element_type(precision)) {
    case DType::F16: return narrow(10, 15);
    case DType::F32: return std::divides();
    case DType::F64:
      return [](const Expr& x, const Expr& scale) {
        return cast(unary(Op::Round, cast(x, DType::F64) / cast(scale, DType::F64)), DType::F32);
      };
    default: reject("its precision must be a floating-point type");
  }
}

Results quantise_linear(Call& call) {
  const Rounding rounding = {.saturates = call.flag("saturate", true)};
  const Value x = call.input(0);
  Quantisation quantisation = along_an_axis(call, x, output_type(call, DType::U8));
  if (!call.has_input(2)) quantisation.narrow = narrow_type(call.integer("output_dtype", 0));
  const int64_t precision = call.integer("precision", 0);
  const Division divide = division_in(precision);
  const NarrowType* const type = quantisation.narrow;
  const Scaled* const sums = as_scaled(call, x, Scaled::Kind::Sums);
  if (sums != nullptr && type == nullptr && precision == 0 &&
      is_tame(call, each(Op::Div, sums->scale, quantisation.scale)))
    return requantise(call, sums->whole, sums->scale, quantisation);
  if (type == nullptr || is_integer(type->held_in)) return quantise(call, x, quantisation, divide);
  const std::vector<Value> arguments = {cast(x, DType::F32), broadcast_to(quantisation.scale, x.shape()),
                                        broadcast_to(quantisation.zero, x.shape())};
  const auto convert = [&](const std::vector<Expr>& e) {
    return converted(divide(e[0], e[1]) + e[2], *type, rounding);
  };
  return call.translation().with_type(ir::elementwise(arguments, convert), type);
}

Results dequantise_linear(Call& call) {
  const Value x = call.input(0);
  const Quantisation quantisation = along_an_axis(call, x, x.dtype());
  const bool is_bytes = size_of(x.dtype()) == 1 && call.translation().is_plain(x);
  const Value real = real_of(call, {centred(call, x, quantisation.zero), quantisation.scale,
                                    is_bytes ? Scaled::Kind::Bytes : Scaled::Kind::Other});
  return cast(real, output_type(call, DType::F32));
}

Results dynamic_quantise_linear(Call& call) {
  const Quantisation quantisation = dynamic_quantisation(call.input(0));
  return std::vector{quantise(call, call.input(0), quantisation), quantisation.scale,
                     cast(quantisation.zero, DType::U8)};
}

// An operand of an integer product, with input `zero` as its zero point: one value, or one for each along `axis`.
Value factor(Call& call, const Value& x, std::optional<size_t> zero, int axis) {
  if (size_of(x.dtype()) != 1) reject("integer products take 8 bits, not {}", name_of(x.dtype()));
  if (!zero || !call.has_input(*zero)) return centred(call, x, filled(call.graph(), {}, ir::literal(DType::F32, 0)));
  if (call.input(*zero).dtype() != x.dtype()) reject("a zero point must have the type of its tensor");
  const Value given = cast(call.input(*zero), DType::F32);
  return centred(call, x, given.rank() > 1 ? given : spread(given, x, axis));
}

Value integer_convolution(Call& call, const Value& x, const Value& weights) {
  return exact_product(call, x, weights, axes_between(1, weights.rank()),
                       [&](const Value& a, const Value& b) { return channels_first(convolution(call, a, b)); });
}

Value integer_matmul(Call& call, const Value& a, const Value& b) {
  require_rank(b, 1);
  return exact_product(call, a, b, {std::max(b.rank() - 2, 0)}, multiply);
}

Value with_integer_bias(const Value& sums, const Value& bias) {
  return each(Op::Add, sums, broadcast_to(cast(bias, sums.dtype()), sums.shape()));
}

// Input `i`, laid along an axis of a product unless it already has that form.
Value scale_of(Call& call, size_t i, const Value& sums, int axis) {
  const Value scale = cast(require_float(call.input(i)), DType::F32);
  return scale.rank() > 1 ? scale : spread(scale, sums, axis);
}

// A dynamically quantised model casts these straight back.
Value in_int32(Call& call, const Value& sums) {
  const Value integers = cast(sums, DType::I32);
  if (sums.dtype() == DType::F32) call.translation().float_twins[integers.id] = sums;
  return integers;
}

Results conv_integer(Call& call) {
  const Value x = factor(call, call.input(0), 2, 1);
  return in_int32(call, integer_convolution(call, x, factor(call, call.input(1), 3, 0)));
}

Results matmul_integer(Call& call) {
  const Value a = factor(call, call.input(0), 2, -2);
  return in_int32(call, integer_matmul(call, a, factor(call, call.input(1), 3, -1)));
}

Results linear_conv(Call& call) {
  const Value x = factor(call, call.input(0), 2, 1);
  Value sums = integer_convolution(call, x, factor(call, call.input(3), 5, 0));
  if (call.has_input(8)) sums = with_integer_bias(sums, spread(call.input(8), sums, 1));
  const Value input_scale = reshape(scale_of(call, 1, sums, 1), {});
  const Value scale = each(Op::Mul, input_scale, scale_of(call, 4, sums, 1));
  return requantise(call, sums, scale, per_tensor(call, 6, call.input(0).dtype()));
}

Value product_scale(Call& call, size_t left, size_t right, const Value& sums) {
  const Value rows = scale_of(call, left, sums, -2);
  return each(Op::Mul, rows, scale_of(call, right, sums, -1));
}

Results linear_matmul(Call& call) {
  const Value a = factor(call, call.input(0), 2, -2);
  const Value sums = integer_matmul(call, a, factor(call, call.input(3), 5, -1));
  const Value scale = product_scale(call, 1, 4, sums);
  return requantise(call, sums, scale, per_tensor(call, 6, call.input(0).dtype()));
}

Results quantised_gemm(Call& call) {
  const auto matrix = [&](size_t i, std::string_view transposed, int axis) {
    return factor(call, call.flag(transposed) ? transpose(call.input(i), {1, 0}) : call.input(i), i + 2, axis);
  };
  const Value a = matrix(0, "transA", -2);
  Value sums = integer_matmul(call, a, matrix(3, "transB", -1));
  if (call.has_input(6)) sums = with_integer_bias(sums, call.input(6));
  const double alpha = call.real("alpha", 1);
  const Value scale = each(product_scale(call, 1, 4, sums), [&](const Expr& step) { return step * alpha; });
  if (!call.has_input(7)) return each(Op::Mul, cast(sums, DType::F32), scale);
  return requantise(call, sums, scale, per_tensor(call, 7, call.input(0).dtype()));
}

Value scaled_with_bias(Call& call, const Value& sums, const Value& scale, size_t bias) {
  const Value y = each(Op::Mul, cast(sums, DType::F32), scale);
  return call.has_input(bias) ? each(Op::Add, y, call.input(bias)) : y;
}

Results matmul_integer_to_float(Call& call) {
  return quantised_dense_layer(call, {.scales = 2, .zeros = 4, .bias = 6});
}

Results dynamic_quantise_matmul(Call& call) {
  const Quantisation left = dynamic_quantisation(call.input(0));
  const Value a = centred(call, quantise(call, call.input(0), left), left.zero);
  const Value sums = integer_matmul(call, a, factor(call, call.input(1), 3, -1));
  return scaled_with_bias(call, sums, each(Op::Mul, left.scale, scale_of(call, 2, sums, -1)), 4);
}

// Input `i`, which its scale and zero point follow.
Value real_input(Call& call, size_t i) {
  return dequantise(call, call.input(i), per_tensor(call, i + 1, call.input(i).dtype()));
}

template <Value (*function)(Call&, const Value&)>
Results linear_unary(Call& call) {
  const Value y = function(call, real_input(call, 0));
  return quantise(call, y, per_tensor(call, 3, call.input(0).dtype()));
}

template <Op op>
Results linear_binary(Call& call) {
  const Value a = real_input(call, 0);
  const Value y = each(op, a, real_input(call, 3));
  return quantise(call, y, per_tensor(call, 6, call.input(0).dtype()));
}

Value sigmoid(Call& /*call*/, const Value& x) {
  return each(x, [](const Expr& value) { return unary(Op::Sigmoid, value); });
}

Value dequantised_leaky_relu(Call& call, const Value& x) {
  const double alpha = call.real("alpha", 0.01);
  return each(x, [&](const Expr& value) { return leaky(value, alpha); });
}

Value softmax_at_opset(Call& call, const Value& x) {
  return normalised_along(x, call.integer("axis", -1), call.integer("opset"), softmax);
}

template <Value (*pool)(Call&, const Value&)>
Value in_either_layout(Call& call, const Value& x) {
  require_rank(x, 3);
  return call.flag("channels_last") ? channels_last(pool(call, channels_first(x))) : pool(call, x);
}

Value spatial_mean(Call& /*call*/, const Value& x) { return mean(x, axes_between(2, x.rank())); }

Results linear_concat(Call& call) {
  const Quantisation result = per_tensor(call, 0, call.input(2).dtype());
  std::vector<Value> pieces;
  for (size_t i = 2; i < call.input_count(); i += 3) pieces.push_back(real_input(call, i));
  return quantise(call, concat(pieces, resolve_axis(call.integer("axis"), pieces.front().rank())), result);
}

Results linear_where(Call& call) {
  const Value y = ir::elementwise({call.input(0), real_input(call, 1), real_input(call, 4)},
                                  [](const std::vector<Expr>& e) { return select(e[0], e[1], e[2]); });
  return quantise(call, y, per_tensor(call, 7, call.input(1).dtype()));
}

}  // namespace

Value quantised_dense_layer(Call& call, const DenseInputs& inputs) {
  const Value a = factor(call, call.input(0), inputs.zeros, -2);
  const Value sums = integer_matmul(call, a, factor(call, call.input(1), inputs.zeros + 1, -1));
  return scaled_with_bias(call, sums, product_scale(call, inputs.scales, inputs.scales + 1, sums), inputs.bias);
}

Operators quantised_operators() {
  return {
      {"ConvInteger", conv_integer},
      {"DequantizeLinear", dequantise_linear},
      {"DynamicQuantizeLinear", dynamic_quantise_linear},
      {"MatMulInteger", matmul_integer},
      {"QLinearConv", linear_conv},
      {"QLinearMatMul", linear_matmul},
      {"QuantizeLinear", quantise_linear},
      {"DequantizeLinear", dequantise_linear, kMicrosoft},
      {"DynamicQuantizeMatMul", dynamic_quantise_matmul, kMicrosoft},
      {"MatMulIntegerToFloat", matmul_integer_to_float, kMicrosoft},
      {"QGemm", quantised_gemm, kMicrosoft},
      {"QLinearAdd", linear_binary<Op::Add>, kMicrosoft},
      {"QLinearAveragePool", linear_unary<in_either_layout<average_pooled>>, kMicrosoft},
      {"QLinearConcat", linear_concat, kMicrosoft},
      {"QLinearGlobalAveragePool", linear_unary<in_either_layout<spatial_mean>>, kMicrosoft},
      {"QLinearLeakyRelu", linear_unary<dequantised_leaky_relu>, kMicrosoft},
      {"QLinearMul", linear_binary<Op::Mul>, kMicrosoft},
      {"QLinearSigmoid", linear_unary<sigmoid>, kMicrosoft},
      {"QLinearSoftmax", linear_unary<softmax_at_opset>, kMicrosoft},
      {"QLinearWhere", linear_where, kMicrosoft},
      {"QuantizeLinear", quantise_linear, kMicrosoft},
  };
}

}  // namespace camber::onnx
