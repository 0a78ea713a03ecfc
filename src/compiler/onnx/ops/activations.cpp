// Activation functions, spelled with Exp, Tanh, Erf and Sigmoid, which every target vectorises. All pass NaN on.
#include <cmath>
#include <numbers>

#include "compiler/onnx/ops/common.h"

namespace camber::onnx {
namespace {

Expr rectified(const Expr& x) { return binary(Op::Max, x, 0); }
Expr leaky(const Expr& x, double slope) { return select(x < 0, x * slope, x); }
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
  return activate(call, [&](const Expr& x) { return select(x <= alpha, ir::literal(x->dtype, 0), x); });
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

Results swish(Call& call) {
  const double alpha = call.real("alpha", 1);
  return activate(call, [&](const Expr& x) { return x * unary(Op::Sigmoid, x * alpha); });
}

Results gelu(Call& call) {
  const bool by_tanh = call.choice("approximate", {"none", "tanh"}) == "tanh";
  const double slope = std::sqrt(2 / std::numbers::pi);
  return activate(call, [&](const Expr& x) {
    const Expr gate = by_tanh ? unary(Op::Tanh, x * (square(x) * (slope * 0.044715) + slope))
                              : unary(Op::Erf, x * (1 / std::numbers::sqrt2));
    return x * (gate * 0.5 + 0.5);
  });
}

// The exponent is never positive, so nothing overflows.
Results softplus(Call& call) {
  return activate(call,
                  [](const Expr& x) { return rectified(x) + unary(Op::Log1p, unary(Op::Exp, -unary(Op::Abs, x))); });
}

// tanh(log(1 + e)) = n / (n + 2), where n = e * (e + 2). Past x = 20 that is 1 even in float64.
Results mish(Call& call) {
  return activate(call, [](const Expr& x) {
    const Expr e = unary(Op::Exp, binary(Op::Min, x, 20));
    const Expr n = e * (e + 2);
    return x * (n / (n + 2));
  });
}

Results softsign(Call& call) {
  return activate(call, [](const Expr& x) { return x / (unary(Op::Abs, x) + 1); });
}

Results shrink(Call& call) {
  const double bias = call.real("bias", 0);
  const double threshold = call.real("lambd", 0.5);
  return activate(call, [&](const Expr& x) {
    return select(x < -threshold, x + bias, select(x <= threshold, ir::literal(x->dtype, 0), x - bias));
  });
}

}  // namespace

Value fused_activation(Call& call, const Value& x) {
  if (!call.has("activation")) return x;
  const std::string_view name =
      call.choice("activation", {"Relu", "Tanh", "Sigmoid", "LeakyRelu", "HardSigmoid", "Clip"});
  const std::vector<float> given =
      call.has("activation_params") ? call.reals("activation_params") : std::vector<float>();
  const auto parameter = [&](size_t i) {
    if (i >= given.size()) reject("the activation {} needs more activation_params", name);
    return given[i];
  };
  return each(x, [&](const Expr& element) {
    if (name == "Relu") return rectified(element);
    if (name == "LeakyRelu") return leaky(element, parameter(0));
    if (name == "HardSigmoid") return hard_gate(element, parameter(0), parameter(1));
    if (name == "Clip") return clipped(element, parameter(0), parameter(1));
    return unary(name == "Tanh" ? Op::Tanh : Op::Sigmoid, element);
  });
}

Operators activation_operators() {
  return {
      {"Celu", celu},
      {"Elu", elu},
      {"Gelu", gelu},
      {"HardSigmoid", hard_sigmoid},
      {"HardSwish", hard_swish},
      {"LeakyRelu", leaky_relu},
      {"Mish", mish},
      {"PRelu", parametric_relu},
      {"Relu", relu},
      {"Selu", selu},
      {"Shrink", shrink},
      {"Softplus", softplus},
      {"Softsign", softsign},
      {"Swish", swish},
      {"ThresholdedRelu", thresholded_relu},
  };
}

}  // namespace camber::onnx
