// Resize and Upsample: what their inputs and attributes say of each axis.
#include <algorithm>
#include <cmath>

#include "compiler/onnx/limits.h"
#include "compiler/onnx/ops/resampling.h"

namespace camber::onnx {
namespace {

Sampling read_sampling(Call& call) {
  return {call.choice("mode", {"nearest", "linear", "cubic"}),
          call.choice("coordinate_transformation_mode",
                      {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
                       "tf_half_pixel_for_nn", "tf_crop_and_resize"}),
          call.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
          call.real("cubic_coeff_a", -0.75),
          call.real("extrapolation_value", 0),
          call.flag("exclude_outside"),
          call.flag("antialias")};
}

// Fills the outputs whose coordinates lie off the input.
Value extrapolate(const Value& y, const ResizedAxis& axis, const Sampling& sampling) {
  Sizes shape(y.rank() - axis.axis, 1);
  shape[0] = axis.output;
  const Value is_off = each(reshape(coordinates_of(*y.graph, axis, sampling), shape), [&](const Expr& at) {
    return binary(Op::Or, at < 0, number(axis.input - 1, DType::F32) < at);
  });
  const Expr fill = ir::literal(y.dtype(), sampling.extrapolation);
  return each(is_off, y, [&](const Expr& off, const Expr& value) { return select(off, fill, value); });
}

// The specification does not say how integers round, so this follows ONNX Runtime, whose quantiser writes such nodes.
// The nudge keeps a flat area from falling a level where its weights sum to just under 1.
Expr before_truncation(const Expr& y, const Sampling& sampling) {
  if (sampling.antialias || sampling.mode == "cubic") return unary(Op::Floor, y + 0.5);
  return y * (1 + (y->dtype == DType::F32 ? 0x1p-21 : 0x1p-50));
}

Value resize_axes(Value x, std::vector<ResizedAxis> axes, const Sampling& sampling) {
  if (sampling.mode != "nearest" && is_integer(x.dtype())) {
    const Value real = resize_axes(cast(x, size_of(x.dtype()) > 2 ? DType::F64 : DType::F32), axes, sampling);
    return cast(each(real, [&](const Expr& y) { return before_truncation(y, sampling); }), x.dtype());
  }
  std::erase_if(axes, [](const ResizedAxis& axis) {
    return axis.scale == 1 && !axis.run_time_scale && axis.output == axis.input && axis.crop_start == 0 &&
           axis.crop_end == 1;
  });
  for (const ResizedAxis& axis : axes) x = resample(x, axis, sampling);
  if (!sampling.crops()) return x;
  for (const ResizedAxis& axis : axes) x = extrapolate(x, axis, sampling);
  return x;
}

void set_size(ResizedAxis& axis, double scale, const Size& output) {
  if (!(scale > 0 && std::isfinite(scale)))
    reject("axis {} of size {} cannot be scaled by {}", axis.axis, axis.input, scale);
  if (output.bound() > kMaxKnownElements)
    reject("a resized axis of {} is over the limit of {}", output, kMaxKnownElements);
  axis.scale = scale;
  axis.output = output;
}

// The scaled size is rounded down, once `rounding` has been added.
void apply_scale(Call& call, ResizedAxis& axis, const Expr& scale, double rounding = 0) {
  const Expr plain = call.translation().shape_values().simplest(scale);
  if (plain->op != Op::Literal) axis.run_time_scale = plain;
  const Size output = call.size_of(plain * number(axis.input, DType::F32) + rounding, "the scale");
  set_size(axis, plain->op == Op::Literal ? std::get<double>(plain->literal) : 1, larger(output, 0));
  axis.scale_error = kFloat32Error;
}

void apply_scales(Call& call, std::vector<ResizedAxis>& axes, const Value& scales) {
  if (scales.size() != axes.size()) reject("there are {} scales for {} axes", scales.size(), axes.size());
  const Value list = cast(reshape(scales, {scales.size()}), DType::F32);
  for (int64_t i = 0; ResizedAxis & axis : axes) apply_scale(call, axis, list.at({i++}));
}

void apply_sizes(Call& call, std::vector<ResizedAxis>& axes, const Sizes& sizes, std::string_view policy) {
  if (sizes.size() != axes.size()) reject("there are {} sizes for {} axes", sizes.size(), axes.size());
  for (size_t i = 0; ResizedAxis & axis : axes) {
    const Size& size = sizes[i++];
    const bool is_known = size.is_constant() && axis.input.is_constant();
    if (!is_known && size != axis.input) {
      for (const Size& extent : {axis.input, size}) at_least(call.graph(), extent, 1, "a resized axis");
    }
    set_size(axis, is_known ? static_cast<double>(size) / static_cast<double>(axis.input) : 1, size);
    axis.follows_sizes = policy == "stretch";
  }
  if (policy == "stretch") return;
  if (std::ranges::all_of(axes, &ResizedAxis::is_known)) {
    const auto [least, most] = std::ranges::minmax(axes, {}, &ResizedAxis::scale);
    const double scale = policy == "not_larger" ? least.scale : most.scale;
    for (ResizedAxis& axis : axes)
      set_size(axis, scale,
               std::llround(std::min<float>(static_cast<float>(scale) * static_cast<float>(axis.input), 0x1p62)));
    return;
  }
  Expr scale;
  for (const ResizedAxis& axis : axes) {
    const Expr own = number(axis.output, DType::F32) / number(axis.input, DType::F32);
    scale = scale ? binary(policy == "not_larger" ? Op::Min : Op::Max, scale, own) : own;
  }
  for (ResizedAxis& axis : axes) apply_scale(call, axis, scale, 0.5);
}

void apply_crop(std::vector<ResizedAxis>& axes, const std::vector<double>& roi) {
  if (roi.size() != 2 * axes.size()) reject("there are {} roi values for {} axes", roi.size(), axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    axes[i].crop_start = static_cast<float>(roi[i]);
    axes[i].crop_end = static_cast<float>(roi[i + axes.size()]);
  }
}

std::vector<ResizedAxis> chosen_axes(Call& call, const Value& x) {
  const std::vector<int> numbers =
      call.has("axes") ? resolve_axes(call.integers("axes"), x.rank()) : axes_between(0, x.rank());
  std::vector<ResizedAxis> axes;
  for (const int axis : numbers) axes.push_back({axis, x.shape()[axis]});
  return axes;
}

// An omitted input and an empty one mean the same.
bool is_given(Call& call, size_t i) { return call.has_input(i) && call.input(i).size() != 0; }

Results upsample(Call& call) {
  const Value x = call.input(0);
  std::vector<ResizedAxis> axes = chosen_axes(call, x);
  const std::vector<float> scales = call.opset() < 9 ? call.reals("scales") : std::vector<float>();
  apply_scales(call, axes,
               call.opset() < 9 ? ir::constant(call.graph(), Tensor::of(DType::F32, {std::ssize(scales)}, scales))
                                : call.input(1));
  return resize_axes(x, axes, {call.choice("mode", {"nearest", "linear", "bilinear"})});
}

// Here ONNX's conformance tests align the corners with the fractional length, and its text with the rounded one.
void check_corners(const std::vector<ResizedAxis>& axes, const Sampling& sampling) {
  if (sampling.coordinates != "align_corners" || sampling.mode == "nearest") return;
  for (const ResizedAxis& axis : axes) {
    if (!axis.is_known()) continue;  // ONNX Runtime follows the text
    const float length = static_cast<float>(axis.scale) * static_cast<float>(axis.input);
    if (axis.scale >= 1 || length == std::floor(length)) continue;
    reject("align_corners is not supported with a scale that shrinks {} to {}, where ONNX has two answers; give sizes",
           axis.input, length);
  }
}

Results resize(Call& call) {
  if (call.opset() < 11) return upsample(call);
  const Value x = call.input(0);
  const Sampling sampling = read_sampling(call);
  const std::string_view policy = call.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  std::vector<ResizedAxis> axes = chosen_axes(call, x);
  call.optional_input(1);  // the region counts only when cropping
  const bool has_sizes = is_given(call, 3);
  if (is_given(call, 2) == has_sizes) reject("exactly one of scales and sizes must be given");
  // The specification and its reference implementation disagree on the size that this gives.
  if (sampling.crops() && !has_sizes) reject("tf_crop_and_resize is supported with sizes, not with scales");
  if (sampling.crops()) apply_crop(axes, call.has_input(1) ? call.known_input(1).to_doubles() : std::vector<double>());
  if (!has_sizes) {
    apply_scales(call, axes, call.input(2));
    check_corners(axes, sampling);
  } else {
    apply_sizes(call, axes, shape_input(call, 3), policy);
  }
  return resize_axes(x, axes, sampling);
}

}  // namespace

Operators resize_operators() { return {{"Resize", resize}, {"Upsample", upsample}}; }

}  // namespace camber::onnx
