// Operators that ONNX has dropped, and the early forms of some that it has kept. Most become a later operator.
#include <algorithm>
#include <array>

#include "compiler/onnx/ops/common.h"

namespace camber::onnx {
namespace {

constexpr int64_t kFirstWithBroadcasting = 7;

Value constant_list(Call& call, const Integers& values) {
  return ir::constant(call.graph(), Tensor::of(DType::I64, {std::ssize(values)}, values));
}

Value constant_list(Call& call, const std::vector<float>& values) {
  return ir::constant(call.graph(), Tensor::of(DType::F32, {std::ssize(values)}, values));
}

// `y`, with its first axis under axis `first` of `x`.
Value aligned(const Value& y, const Value& x, int64_t first) {
  if (y.size() == 1) return reshape(y, {});
  const int axis = resolve_axis(first, x.rank());
  if (axis + y.rank() > x.rank())
    reject("{} does not fit {} at axis {}", to_string(y.shape()), to_string(x.shape()), axis);
  Sizes shape = y.shape();
  shape.resize(x.rank() - axis, 1);
  return reshape(y, shape);
}

Results affine(Call& call) {
  const double alpha = call.real("alpha", 1);
  const double beta = call.real("beta", 0);
  return each(require_float(call.input(0)), [&](const Expr& x) { return x * alpha + beta; });
}

Results scale(Call& call) {
  const double factor = call.real("scale", 1);
  return each(require_float(call.input(0)), [&](const Expr& x) { return x * factor; });
}

Results image_scaler(Call& call) {
  const Value x = scale(call).values[0];
  if (!call.has("bias")) return x;
  const Value bias = cast(constant_list(call, call.reals("bias")), x.dtype());
  return each(Op::Add, x, broadcast_to(aligned(bias, x, 1), x.shape()));
}

// alpha * function(beta * x)
Value stretched(Call& call, std::string_view name) {
  const Activation function = named_activation(name, {});
  const double alpha = call.real("alpha");
  const double beta = call.real("beta");
  return each(require_float(call.input(0)), [&](const Expr& x) { return function(x * beta) * alpha; });
}

Results parametric_softplus(Call& call) { return stretched(call, "Softplus"); }
Results scaled_tanh(Call& call) { return stretched(call, "Tanh"); }

// The borders are left, top, right and bottom. A `scale`, the height and width to keep, outranks the last two.
Results crop(Call& call) {
  const Value x = call.input(0);
  const Integers border = call.integers("border", Integers(4));
  if (x.rank() != 4 || border.size() != 4 || std::ranges::min(border) < 0) {
    reject("the border {} does not fit an image of shape {}", to_string(border), to_string(x.shape()));
  }
  const Integers kept = call.integers("scale", Integers());
  if (!kept.empty() && kept.size() != 2) reject("scale must be a height and a width, not {}", to_string(kept));
  const auto cut = [&](const Value& image, int axis, int64_t before, int64_t after) {
    const Size count = kept.empty() ? image.shape()[axis] - before - after : Size(kept[axis - 2]);
    at_least(call.graph(), image.shape()[axis] - before - count, 0, "what lies past a crop");
    return slice(image, axis, before, count);
  };
  return cut(cut(x, 2, border[1], border[3]), 3, border[0], border[2]);
}

Results dynamic_slice(Call& call) {
  std::vector<Value> inputs = {call.input(0), call.input(1), call.input(2)};
  if (call.has_input(3)) inputs.push_back(call.input(3));
  return call.delegate("Slice", 10, inputs);
}

Results with_aligned_operand(Call& call) {
  const Value a = call.input(0);
  const Value b = call.has("axis") ? aligned(call.input(1), a, call.integer("axis")) : call.input(1);
  return call.delegate(call.op_type(), kFirstWithBroadcasting, {a, b});
}

// A list of slopes had one for each channel.
Results early_prelu(Call& call) {
  const Value x = call.input(0);
  const Value slope = call.input(1);
  const bool is_per_channel = slope.rank() == 1 && x.rank() > 1;
  return call.delegate("PRelu", kFirstWithBroadcasting, {x, is_per_channel ? aligned(slope, x, 1) : slope});
}

Results early_concat(Call& call) {
  const Attribute axis = {.name = "axis", .kind = Attribute::Kind::Int, .integers = {call.integer("axis", 1)}};
  return call.delegate("Concat", 4, call.inputs(), {axis});
}

Results early_reshape(Call& call) {
  return call.delegate("Reshape", 5, {call.input(0), constant_list(call, call.integers("shape"))});
}

Results early_selu(Call& call) {
  const auto real = [&](std::string_view name, double fallback) {
    return Attribute{
        .name = name, .kind = Attribute::Kind::Float, .floats = {static_cast<float>(call.real(name, fallback))}};
  };
  return call.delegate("Selu", 6, {call.input(0)}, {real("alpha", 1.6732), real("gamma", 1.0507)});
}

Results early_upsample(Call& call) {
  const auto factor = [&](std::string_view name) { return static_cast<float>(call.real(name)); };
  const std::vector<float> scales = {1, 1, factor("height_scale"), factor("width_scale")};
  const Attribute mode = {
      .name = "mode", .kind = Attribute::Kind::String, .bytes = call.choice("mode", {"nearest", "bilinear"})};
  return call.delegate("Upsample", 9, {call.input(0), constant_list(call, scales)}, {mode});
}

Results early_mean_variance_normalisation(Call& call) {
  const Value x = require_float(call.input(0));
  require_rank(x, 2);
  std::vector<int> axes = axes_between(0, x.rank());
  if (!call.flag("across_channels")) axes.erase(axes.begin() + 1);
  if (!call.flag("normalize_variance", true)) return each(Op::Sub, x, mean(x, axes));
  const Attribute listed = {.name = "axes", .kind = Attribute::Kind::Ints, .integers = {axes.begin(), axes.end()}};
  return call.delegate("MeanVarianceNormalization", 9, {x}, {listed});
}

struct EarlyForm {
  std::string_view name;
  int64_t replaced_at = 0;  // an opset
  Results (*lower)(Call&) = nullptr;
};

constexpr auto kEarlyForms = std::to_array<EarlyForm>({
    {"Add", 7, with_aligned_operand},
    {"And", 7, with_aligned_operand},
    {"Concat", 4, early_concat},
    {"Div", 7, with_aligned_operand},
    {"Equal", 7, with_aligned_operand},
    {"Greater", 7, with_aligned_operand},
    {"Less", 7, with_aligned_operand},
    {"MeanVarianceNormalization", 9, early_mean_variance_normalisation},
    {"Mul", 7, with_aligned_operand},
    {"Or", 7, with_aligned_operand},
    {"PRelu", 7, early_prelu},
    {"Pow", 7, with_aligned_operand},
    {"Reshape", 5, early_reshape},
    {"Selu", 6, early_selu},
    {"Sub", 7, with_aligned_operand},
    {"Upsample", 7, early_upsample},
    {"Xor", 7, with_aligned_operand},
});

}  // namespace

Results lower_at_opset(const Operator& row, Call& call) {
  if (!row.domain.empty()) return row.lower(call);
  // None of these changes what inference computes.
  if (call.opset() < 7) call.ignore({"broadcast", "consumed_inputs", "is_test", "output_sequence"});
  const auto* const form = std::ranges::find(kEarlyForms, row.name, &EarlyForm::name);
  // Files of opsets 7 and 8 have both forms of MeanVarianceNormalization, and only the later one has axes.
  const bool is_early = form != kEarlyForms.end() && call.opset() < form->replaced_at && !call.has("axes");
  return is_early ? form->lower(call) : row.lower(call);
}

Operators retired_operators() {
  return {
      {"Affine", affine},
      {"Crop", crop},
      {"DynamicSlice", dynamic_slice},
      {"ImageScaler", image_scaler},
      {"ParametricSoftplus", parametric_softplus},
      {"Scale", scale},
      {"ScaledTanh", scaled_tanh},
  };
}

}  // namespace camber::onnx
