// Matrix products.
#include <cmath>

#include "compiler/onnx/ops/dequantised.h"

namespace camber::onnx {
namespace {

Results matmul(Call& call) {
  const Value a = call.input(0);
  const Value b = call.input(1);
  return b.rank() == 2 ? layer_product(call, a, b, 1, multiply) : multiply(a, b);
}

// Since opset 29, A may have any rank.
Value gemm_operand(Call& call, size_t i) {
  const Value x = call.input(i);
  if (x.rank() != 2 && (i != 0 || call.opset() < 29))
    reject("expected a matrix, found the shape {}", to_string(x.shape()));
  return x;
}

Value transposed_if(bool transposes, const Value& x) {
  std::vector<int> order = axes_between(0, x.rank());
  if (transposes && x.rank() >= 2) std::swap(order.end()[-2], order.back());
  return transpose(x, order);
}

Value scaled(const Value& x, double factor) {
  if (factor == 1) return x;
  if (factor != std::trunc(factor) || factor < 0) require_float(x);
  return each(x, [&](const Expr& element) { return element * factor; });
}

Results gemm(Call& call) {
  const Value a = gemm_operand(call, 0);
  const bool transposes_a = call.integer("transA", 0) != 0;
  const bool transposes_b = call.integer("transB", 0) != 0;
  const auto times = [&](const Value& left, const Value& right) {
    const Value rows = transposed_if(transposes_a, left);
    return multiply(rows, transposed_if(transposes_b, right));
  };
  const Value product =
      scaled(layer_product(call, a, gemm_operand(call, 1), transposes_b ? 0 : 1, times), call.real("alpha", 1));
  const std::optional<Value> c = call.optional_input(2);
  const double beta = call.real("beta", 1);
  if (!c || beta == 0) return product;
  const Value sum = layer_sum(call, product, scaled(*c, beta));
  if (!demand_equal(call.graph(), sum.shape(), product.shape()))
    reject("{} does not broadcast to {}", to_string(c->shape()), to_string(product.shape()));
  return sum;
}

Results fused_gemm(Call& call) {
  const Value y = gemm(call).values[0];
  const auto parameter = [&](size_t i) {
    const std::string_view name = i == 0 ? "activation_alpha" : "activation_beta";
    return call.has(name) ? std::optional(call.real(name)) : std::nullopt;
  };
  return each(y, named_activation(call.text("activation"), parameter));
}

Value fused_matmul_operand(Call& call, size_t i, std::string_view transposed, std::string_view batch_transposed) {
  Value x = call.input(i);
  const bool swaps = call.flag(transposed);
  if (call.flag(batch_transposed) && x.rank() > 2) x = moved_axis(x, 0, x.rank() - 2);
  return swaps && x.rank() > 1 ? moved_axis(x, x.rank() - 1, x.rank() - 2) : x;
}

Results fused_matmul(Call& call) {
  const Value a = fused_matmul_operand(call, 0, "transA", "transBatchA");
  const Value b = fused_matmul_operand(call, 1, "transB", "transBatchB");
  return scaled(multiply(a, b), call.real("alpha", 1));
}

}  // namespace

// A vector is a matrix of one row on the left, or of one column on the right, and that axis is dropped afterwards.
Value multiply(const Value& a, const Value& b) {
  const Value product =
      ir::matmul(a.rank() == 1 ? reshape(a, {1, a.size()}) : a, b.rank() == 1 ? reshape(b, {b.size(), 1}) : b);
  Sizes shape = product.shape();
  if (a.rank() == 1) shape.erase(shape.end() - 2);
  if (b.rank() == 1) shape.pop_back();
  return reshape(product, shape);
}

Operators matrix_operators() {
  return {{"Gemm", gemm},
          {"MatMul", matmul},
          {"FusedGemm", fused_gemm, kMicrosoft},
          {"FusedMatMul", fused_matmul, kMicrosoft}};
}

}  // namespace camber::onnx
