// Activation functions, spelled with Exp, Tanh, Erf and Sigmoid, which every target vectorises. All pass NaN on.
#include <algorithm>
#include <cctype>
#include <cmath>
#include <numbers>

#include "compiler/onnx/ops/common.h"

namespace camber::onnx {
namespace {

Expr rectified(const Expr& x) { return binary(Op::Max, x, 0); }
Expr thresholded(const Expr& x, double least) { return select(x <= least, ir::literal(x->dtype, 0), x); }
Expr hard_gate(const Expr& x, double slope, double offset) { return clipped(x * slope + offset, 0, 1); }
Expr exponential_below_zero(const Expr& x, double alpha, double rate) {
  return select(x < 0, (unary(Op::Exp, x * rate) - 1) * alpha, x);
}

Value activate(Call& call, const std::function<Expr(const Expr&)>& function) {
  return each(require_float(call.input(0)), function);
}

Results relu(Call& call) { return each(call.input(0), rectified); }

Results leaky_relu(Call& call) {
  const double alpha = call.real("alpha", 0.01);
  return activate(call, [&](const Expr& x) { return leaky(x, alpha); });
}

Results parametric_relu(Call& call) {
  const Value input = call.input(0);
  return each(input, broadcast_to(call.input(1), input.shape()),
              [](const Expr& x, const Expr& slope) { return select(x < 0, x * slope, x); });
}

Results thresholded_relu(Call& call) {
  const double alpha = call.real("alpha", 1);
  return activate(call, [&](const Expr& x) { return thresholded(x, alpha); });
}

Results elu(Call& call) {
  const double alpha = call.real("alpha", 1);
  return activate(call, [&](const Expr& x) { return exponential_below_zero(x, alpha, 1); });
}

Results celu(Call& call) {
  const double alpha = call.real("alpha", 1);
  return activate(call, [&](const Expr& x) { return exponential_below_zero(x, alpha, 1 / alpha); });
}

Results selu(Call& call) {
  const double alpha = call.real("alpha", 1.67326319217681884765625);
  const double gamma = call.real("gamma", 1.05070102214813232421875);
  return activate(call, [&](const Expr& x) { return exponential_below_zero(x, alpha, 1) * gamma; });
}

Results hard_sigmoid(Call& call) {
  const double alpha = call.real("alpha", 0.2);
  const double beta = call.real("beta", 0.5);
  return activate(call, [&](const Expr& x) { return hard_gate(x, alpha, beta); });
}

Results hard_swish(Call& call) {
  return activate(call, [](const Expr& x) { return x * hard_gate(x, 1.0 / 6, 0.5); });
}

Value sigmoid_gated(Call& call, double default_alpha) {
  const double alpha = call.real("alpha", default_alpha);
  return activate(call, [&](const Expr& x) { return x * unary(Op::Sigmoid, x * alpha); });
}

Results swish(Call& call) { return sigmoid_gated(call, 1); }
Results quick_gelu(Call& call) { return sigmoid_gated(call, 1.702); }

Expr gelu_by_erf(const Expr& x) { return x * (unary(Op::Erf, x * (1 / std::numbers::sqrt2)) * 0.5 + 0.5); }

Expr gelu_by_tanh(const Expr& x) {
  const double slope = std::sqrt(2 / std::numbers::pi);
  return x * (unary(Op::Tanh, x * (square(x) * (slope * 0.044715) + slope)) * 0.5 + 0.5);
}

Results gelu(Call& call) {
  return activate(call, call.choice("approximate", {"none", "tanh"}) == "tanh" ? gelu_by_tanh : gelu_by_erf);
}

template <Results (*gate)(Call&)>
Results gated(Call& call) {
  require_shape(call.input(1), call.input(0).shape());
  return each(Op::Mul, gate(call).values[0], call.input(1));
}

template <Expr (*function)(const Expr&)>
Results with_optional_bias(Call& call) {
  const Value x = require_float(call.input(0));
  return each(call.has_input(1) ? each(Op::Add, x, call.input(1)) : x, function);
}

// The exponent is never positive, so nothing overflows.
Expr softplus(const Expr& x) { return rectified(x) + unary(Op::Log1p, unary(Op::Exp, -unary(Op::Abs, x))); }

Expr softsign(const Expr& x) { return x / (unary(Op::Abs, x) + 1); }

template <Expr (*function)(const Expr&)>
Results plain(Call& call) {
  return activate(call, function);
}

// tanh(log(1 + e)) = n / (n + 2), where n = e * (e + 2). Past x = 20 that is 1 even in float64.
Results mish(Call& call) {
  return activate(call, [](const Expr& x) {
    const Expr e = unary(Op::Exp, binary(Op::Min, x, 20));
    const Expr n = e * (e + 2);
    return x * (n / (n + 2));
  });
}

Results shrink(Call& call) {
  const double bias = call.real("bias", 0);
  const double threshold = call.real("lambd", 0.5);
  return activate(call, [&](const Expr& x) {
    return select(x < -threshold, x + bias, select(x <= threshold, ir::literal(x->dtype, 0), x - bias));
  });
}

}  // namespace

Activation named_activation(std::string_view name, const std::function<std::optional<double>(size_t)>& parameter) {
  const auto is = [&](std::string_view other) {
    return std::ranges::equal(name, other,
                              [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); });
  };
  const auto value = [&](size_t i, std::optional<double> fallback = {}) {
    if (const std::optional<double> given = parameter(i)) return *given;
    if (!fallback) reject("the activation {} needs more parameters", in_quotes(name));
    return *fallback;
  };
  if (is("Relu")) return rectified;
  if (is("Softplus")) return softplus;
  if (is("Softsign")) return softsign;
  if (is("Tanh") || is("Sigmoid"))
    return [op = is("Tanh") ? Op::Tanh : Op::Sigmoid](const Expr& x) { return unary(op, x); };
  if (is("LeakyRelu")) return [a = value(0, 0.01)](const Expr& x) { return leaky(x, a); };
  if (is("Elu")) return [a = value(0, 1)](const Expr& x) { return exponential_below_zero(x, a, 1); };
  if (is("ThresholdedRelu")) return [a = value(0, 1)](const Expr& x) { return thresholded(x, a); };
  if (is("HardSigmoid")) return [a = value(0, 0.2), b = value(1, 0.5)](const Expr& x) { return hard_gate(x, a, b); };
  if (is("Affine")) return [a = value(0), b = value(1)](const Expr& x) { return x * a + b; };
  if (is("ScaledTanh")) return [a = value(0), b = value(1)](const Expr& x) { return unary(Op::Tanh, x * b) * a; };
  if (is("Clip")) return [a = value(0), b = value(1)](const Expr& x) { return clipped(x, a, b); };
  reject("the activation {} is not supported", in_quotes(name));
}

Value fused_activation(Call& call, const Value& x) {
  if (!call.has("activation")) return x;
  const std::vector<float> given =
      call.has("activation_params") ? call.reals("activation_params") : std::vector<float>();
  const auto parameter = [&](size_t i) { return i < given.size() ? std::optional<double>(given[i]) : std::nullopt; };
  return each(x, named_activation(call.text("activation"), parameter));
}

Operators activation_operators() {
  return {
      {"Celu", celu},
      {"Elu", elu},
      {"GeGLU", gated<gelu>},
      {"Gelu", gelu},
      {"HardSigmoid", hard_sigmoid},
      {"HardSwish", hard_swish},
      {"LeakyRelu", leaky_relu},
      {"Mish", mish},
      {"PRelu", parametric_relu},
      {"Relu", relu},
      {"Selu", selu},
      {"Shrink", shrink},
      {"Softplus", plain<softplus>},
      {"Softsign", plain<softsign>},
      {"SwiGLU", gated<swish>},
      {"Swish", swish},
      {"ThresholdedRelu", thresholded_relu},
      {"BiasGelu", with_optional_bias<gelu_by_erf>, kMicrosoft},
      {"FastGelu", with_optional_bias<gelu_by_tanh>, kMicrosoft},
      {"Gelu", plain<gelu_by_erf>, kMicrosoft},
      {"QuickGelu", quick_gelu, kMicrosoft},
  };
}

}  // namespace camber::onnx
