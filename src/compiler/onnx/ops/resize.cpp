// Resize and Upsample, one axis at a time. Where each output reads, and with what weights, is worked out here.
//
// Interpolation takes its coordinates in float32, as the frameworks that trained the models do. The nearest neighbour
// cannot afford their rounding, which would decide each tie.
#include <algorithm>
#include <cmath>

#include "compiler/onnx/limits.h"
#include "compiler/onnx/ops/common.h"

namespace camber::onnx {
namespace {

constexpr int64_t kMaxUnrolledTaps = 4;
constexpr double kFloat32Error = 0x1p-24;

struct ResizedAxis {
  int axis = 0;
  int64_t input = 0;
  int64_t output = 0;
  double scale = 1;
  double scale_error = 0;  // relative: a float32 of 0.3 stands for three tenths
  float crop_start = 0;
  float crop_end = 1;
};

// The defaults are the meaning of Upsample, and of Resize at opset 10.
struct Sampling {
  std::string_view mode;
  std::string_view coordinates = "asymmetric";
  std::string_view rounding;  // empty: down when enlarging, up when shrinking
  double cubic_a = -0.75;
  double extrapolation = 0;
  bool exclude_outside = false;
  bool antialias = false;

  bool crops() const { return coordinates == "tf_crop_and_resize"; }
};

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

// Where output position `i` lies in the input.
template <class Real>
Real coordinate_of(int64_t i, const ResizedAxis& axis, std::string_view mode) {
  constexpr Real kHalf = 0.5;
  const auto x = static_cast<Real>(i);
  const auto input = static_cast<Real>(axis.input);
  const auto output = static_cast<Real>(axis.output);
  const auto scale = static_cast<Real>(axis.scale);
  if (mode == "asymmetric") return x / scale;
  if (mode == "tf_half_pixel_for_nn") return (x + kHalf) / scale;
  if (mode == "tf_crop_and_resize") {
    if (axis.output == 1) return kHalf * (axis.crop_start + axis.crop_end) * (input - 1);
    return axis.crop_start * (input - 1) + x * (axis.crop_end - axis.crop_start) * (input - 1) / (output - 1);
  }
  if (axis.output == 1 && (mode == "align_corners" || mode == "pytorch_half_pixel")) return 0;
  if (mode == "align_corners") return x * (input - 1) / (output - 1);
  const Real offset = mode == "half_pixel_symmetric" ? input / 2 * (1 - output / (scale * input)) : 0;
  return offset + (x + kHalf) / scale - kHalf;
}

int64_t inside(double position, int64_t extent) {
  return position > 0 ? static_cast<int64_t>(std::min(position, static_cast<double>(extent - 1))) : 0;
}

double nearest_to(int64_t i, const ResizedAxis& axis, const Sampling& sampling) {
  const double error = sampling.crops() ? kFloat32Error : axis.scale_error;
  auto x = coordinate_of<double>(i, axis, sampling.coordinates);
  if (const double tie = std::round(2 * x) / 2; std::abs(x - tie) <= (std::abs(x) + 1) * (error + 0x1p-50)) x = tie;
  if (sampling.rounding == "round_prefer_floor") return std::ceil(x - 0.5);
  if (sampling.rounding == "round_prefer_ceil") return std::floor(x + 0.5);
  return sampling.rounding == "ceil" || (sampling.rounding.empty() && axis.scale < 1) ? std::ceil(x) : std::floor(x);
}

double filter_at(double distance, const Sampling& sampling) {
  const double d = std::abs(distance);
  const double a = sampling.cubic_a;
  if (sampling.mode != "cubic") return std::max(1 - d, 0.0);
  if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? ((d - 5) * d + 8) * d * a - 4 * a : 0;
}

// For each output, `count` input positions and their weights.
struct Taps {
  int64_t count = 0;
  Integers positions;
  std::vector<double> weights;
};

Taps taps_for(const std::vector<float>& coordinates, const ResizedAxis& axis, const Sampling& sampling) {
  const double stretch = sampling.antialias ? std::max(1.0 / axis.scale, 1.0) : 1;
  const double radius = std::ceil((sampling.mode == "cubic" ? 2 : 1) * stretch);
  if (2 * radius * static_cast<double>(axis.output) > kMaxKnownElements) reject("the filter is over the size limit");
  Taps taps{static_cast<int64_t>(2 * radius)};
  for (const float x : coordinates) {
    double total = 0;
    for (int64_t tap = 0; tap < taps.count; ++tap) {
      const double position = std::floor(x) - radius + 1 + static_cast<double>(tap);
      taps.positions.push_back(inside(position, axis.input));
      const bool excluded = sampling.exclude_outside && position != static_cast<double>(taps.positions.back());
      taps.weights.push_back(excluded ? 0 : filter_at((position - x) / stretch, sampling));
      total += taps.weights.back();
    }
    for (double& weight : std::span(taps.weights).last(taps.count)) weight /= total;
  }
  return taps;
}

Value interpolate(const Value& x, const ResizedAxis& resized, Taps taps) {
  ir::Graph& graph = *x.graph;
  const Shape table = {resized.output, taps.count};
  const Value positions = ir::constant(graph, Tensor::of(DType::I64, table, std::move(taps.positions)));
  const Value weights = cast(ir::constant(graph, Tensor::of(DType::F64, table, std::move(taps.weights))), x.dtype());
  const auto term = [&](Indices at, const Indices& tap) {
    const Indices entry = {at[resized.axis], tap[0]};
    at[resized.axis] = lookup(positions.at(entry), resized.input);
    return x.at(at) * weights.at(entry);
  };
  Shape shape = x.shape();
  shape[resized.axis] = resized.output;
  if (taps.count > kMaxUnrolledTaps) return reduce(graph, Combine::Sum, shape, {taps.count}, x.dtype(), term);
  return ir::map(graph, shape, x.dtype(), [&](const Indices& at) {
    Expr sum = term(at, {0});
    for (int64_t tap = 1; tap < taps.count; ++tap) sum = sum + term(at, {tap});
    return sum;
  });
}

std::vector<float> coordinates_of(const ResizedAxis& axis, const Sampling& sampling) {
  std::vector<float> coordinates;
  for (int64_t i = 0; i < axis.output; ++i) coordinates.push_back(coordinate_of<float>(i, axis, sampling.coordinates));
  return coordinates;
}

Value resample(const Value& x, const ResizedAxis& axis, const Sampling& sampling) {
  if (sampling.mode != "nearest")
    return interpolate(require_float(x), axis, taps_for(coordinates_of(axis, sampling), axis, sampling));
  Integers positions;
  for (int64_t i = 0; i < axis.output; ++i) positions.push_back(inside(nearest_to(i, axis, sampling), axis.input));
  return take(x, axis.axis, positions);
}

// Fills the outputs whose coordinates lie off the input.
Value extrapolate(const Value& y, const ResizedAxis& axis, const Sampling& sampling) {
  std::vector<uint8_t> flags;
  for (const float at : coordinates_of(axis, sampling))
    flags.push_back(at < 0 || at > static_cast<float>(axis.input - 1) ? 1 : 0);
  Shape shape(y.rank() - axis.axis, 1);
  shape[0] = axis.output;
  const Expr fill = ir::literal(y.dtype(), sampling.extrapolation);
  return each(ir::constant(*y.graph, Tensor::of(DType::Bool, shape, std::move(flags))), y,
              [&](const Expr& is_off, const Expr& value) { return select(is_off, fill, value); });
}

Value resize_axes(Value x, std::vector<ResizedAxis> axes, const Sampling& sampling) {
  std::erase_if(axes, [](const ResizedAxis& axis) {
    return axis.scale == 1 && axis.output == axis.input && axis.crop_start == 0 && axis.crop_end == 1;
  });
  for (const ResizedAxis& axis : axes) x = resample(x, axis, sampling);
  if (!sampling.crops()) return x;
  for (const ResizedAxis& axis : axes) x = extrapolate(x, axis, sampling);
  return x;
}

void set_size(ResizedAxis& axis, double scale, double output) {
  if (!(scale > 0 && std::isfinite(scale)))
    reject("axis {} of size {} cannot be scaled by {}", axis.axis, axis.input, scale);
  if (output > kMaxKnownElements) reject("a resized axis of {} is over the limit of {}", output, kMaxKnownElements);
  axis.scale = scale;
  axis.output = static_cast<int64_t>(output);
}

void apply_scales(std::vector<ResizedAxis>& axes, const std::vector<double>& scales) {
  if (scales.size() != axes.size()) reject("there are {} scales for {} axes", scales.size(), axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    const auto scale = static_cast<float>(scales[i]);
    set_size(axes[i], scale, scale * static_cast<float>(axes[i].input));
    axes[i].scale_error = kFloat32Error;
  }
}

void apply_sizes(std::vector<ResizedAxis>& axes, const std::vector<double>& sizes, std::string_view policy) {
  if (sizes.size() != axes.size()) reject("there are {} sizes for {} axes", sizes.size(), axes.size());
  for (size_t i = 0; i < axes.size(); ++i) set_size(axes[i], sizes[i] / static_cast<double>(axes[i].input), sizes[i]);
  if (policy == "stretch") return;
  const auto [least, most] = std::ranges::minmax(axes, {}, &ResizedAxis::scale);
  const double scale = policy == "not_larger" ? least.scale : most.scale;
  for (ResizedAxis& axis : axes)
    set_size(axis, scale, std::round(static_cast<float>(scale) * static_cast<float>(axis.input)));
}

void apply_crop(std::vector<ResizedAxis>& axes, const std::vector<double>& roi) {
  if (roi.size() != 2 * axes.size()) reject("there are {} roi values for {} axes", roi.size(), axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    axes[i].crop_start = static_cast<float>(roi[i]);
    axes[i].crop_end = static_cast<float>(roi[i + axes.size()]);
  }
}

std::vector<ResizedAxis> chosen_axes(Call& call, const Value& x) {
  call.require_static(x);
  const std::vector<int> numbers =
      call.has("axes") ? resolve_axes(call.integers("axes"), x.rank()) : axes_between(0, x.rank());
  std::vector<ResizedAxis> axes;
  for (const int axis : numbers) axes.push_back({axis, x.shape()[axis]});
  return axes;
}

// An omitted input and an empty one mean the same.
std::vector<double> numbers_of(Call& call, size_t i) {
  return call.has_input(i) ? call.known_input(i).to_doubles() : std::vector<double>();
}

Results upsample(Call& call) {
  const Value x = call.input(0);
  std::vector<ResizedAxis> axes = chosen_axes(call, x);
  if (call.opset() < 9) {
    const std::vector<float> scales = call.reals("scales");
    apply_scales(axes, {scales.begin(), scales.end()});
  } else {
    apply_scales(axes, numbers_of(call, 1));
  }
  return resize_axes(x, axes, {call.choice("mode", {"nearest", "linear", "bilinear"})});
}

// Here ONNX's conformance tests align the corners with the fractional length, and its text with the rounded one.
void check_corners(const std::vector<ResizedAxis>& axes, const Sampling& sampling) {
  if (sampling.coordinates != "align_corners" || sampling.mode == "nearest") return;
  for (const ResizedAxis& axis : axes) {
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
  const std::vector<double> scales = numbers_of(call, 2);
  const std::vector<double> sizes = numbers_of(call, 3);
  if (scales.empty() == sizes.empty()) reject("exactly one of scales and sizes must be given");
  // The specification and its reference implementation disagree on the size that this gives.
  if (sampling.crops() && sizes.empty()) reject("tf_crop_and_resize is supported with sizes, not with scales");
  if (sampling.crops()) apply_crop(axes, numbers_of(call, 1));
  if (sizes.empty()) {
    apply_scales(axes, scales);
    check_corners(axes, sampling);
  } else {
    apply_sizes(axes, sizes, policy);
  }
  return resize_axes(x, axes, sampling);
}

}  // namespace

Operators resize_operators() { return {{"Resize", resize}, {"Upsample", upsample}}; }

}  // namespace camber::onnx
