#include "compiler/onnx/ops/resampling.h"

#include <algorithm>
#include <cmath>

#include "compiler/onnx/limits.h"

namespace camber::onnx {
namespace {

constexpr int64_t kMaxUnrolledTaps = 4;

// Where output `x` lies in the input. `several` is 0 if that is the only output, and otherwise 1.
template <class Real>
struct Placement {
  Real input;
  Real output;
  Real scale;
  Real several;

  Real operator()(const Real& x, const ResizedAxis& axis, std::string_view mode) const {
    const Real gaps = output - several;
    if (mode == "asymmetric") return x / scale;
    if (mode == "tf_half_pixel_for_nn") return (x + 0.5F) / scale;
    if (mode == "tf_crop_and_resize") {
      const Real middle = 0.5F * (axis.crop_start + axis.crop_end) * (input - 1);
      return several * (axis.crop_start * (input - 1) + x * (axis.crop_end - axis.crop_start) * (input - 1) / gaps) +
             (1 - several) * middle;
    }
    if (mode == "align_corners") return x * (input - 1) / gaps;
    const Real centre = (x + 0.5F) / scale;
    if (mode == "half_pixel_symmetric") return input / 2 * (1 - output / (scale * input)) + centre - 0.5F;
    return mode == "pytorch_half_pixel" ? (centre - 0.5F) * several : centre - 0.5F;
  }
};

template <class Real>
Real known_coordinate(int64_t i, const ResizedAxis& axis, std::string_view mode) {
  const auto real = [](const auto& value) { return static_cast<Real>(value); };
  return Placement<Real>{real(axis.input), real(axis.output), real(axis.scale), real(axis.output > 1)}(real(i), axis,
                                                                                                       mode);
}

Expr resize_scale(const ResizedAxis& axis) {
  if (axis.run_time_scale) return axis.run_time_scale;
  return axis.follows_sizes && !axis.is_known() ? number(axis.output, DType::F32) / number(axis.input, DType::F32)
                                                : ir::literal(DType::F32, axis.scale);
}

struct Ratio {
  Size top;
  Size bottom;
};

// The scale as a fraction: of the sizes, or else the simplest that it stands for.
std::optional<Ratio> ratio_of(const ResizedAxis& axis) {
  constexpr int64_t kLargestBottom = 4096;
  if (axis.run_time_scale) return std::nullopt;
  if (axis.follows_sizes) return Ratio{axis.output, axis.input};
  for (int64_t bottom = 1; bottom <= kLargestBottom; ++bottom) {
    const double top = axis.scale * static_cast<double>(bottom);
    if (std::abs(top - std::round(top)) <= top * axis.scale_error) return Ratio{std::llround(top), bottom};
  }
  return std::nullopt;
}

int64_t inside(double position, int64_t extent) {
  return position > 0 ? static_cast<int64_t>(std::min(position, static_cast<double>(extent - 1))) : 0;
}

double nearest_to(int64_t i, const ResizedAxis& axis, const Sampling& sampling) {
  const double error = sampling.crops() ? kFloat32Error : axis.scale_error;
  auto x = known_coordinate<double>(i, axis, sampling.coordinates);
  if (const double tie = std::round(2 * x) / 2; std::abs(x - tie) <= (std::abs(x) + 1) * (error + 0x1p-50)) x = tie;
  if (sampling.rounding == "round_prefer_floor") return std::ceil(x - 0.5);
  if (sampling.rounding == "round_prefer_ceil") return std::floor(x + 0.5);
  return sampling.rounding == "ceil" || (sampling.rounding.empty() && axis.scale < 1) ? std::ceil(x) : std::floor(x);
}

// The same in whole numbers, for run-time sizes. The coordinate is `top` over `bottom`, less 1.
Index exact_nearest(const Index& i, const ResizedAxis& axis, const Ratio& ratio, const Sampling& sampling) {
  const Size common = common_factor(ratio.top, ratio.bottom);
  const Size p = ratio.top / common;
  const Size q = ratio.bottom / common;
  const std::string_view mode = sampling.coordinates;
  Index top = i * 2 * q;
  Size bottom = 2 * p;
  if (mode == "align_corners") {
    top = i * 2 * (axis.input - 1);
    bottom = 2 * larger(axis.output - 1, 1);
  } else if (mode != "asymmetric") {
    top = top + (mode == "tf_half_pixel_for_nn" ? q : q - p);
    if (mode == "half_pixel_symmetric") top = top + (axis.input * p - axis.output * q);
    if (mode == "pytorch_half_pixel") top = top * smaller(larger(axis.output - 1, 0), 1);
  }
  Size lift = bottom / 2;
  if (sampling.rounding == "round_prefer_floor") lift = lift - 1;
  if (sampling.rounding == "floor" || sampling.rounding == "ceil")
    lift = sampling.rounding == "ceil" ? bottom - 1 : Size();
  if (sampling.rounding.empty()) lift = smaller(larger(q - p, 0), 1) * (bottom - 1);
  return (top + lift + bottom) / bottom - 1;
}

Index rounded_nearest(const Expr& x, const ResizedAxis& axis, const Sampling& sampling) {
  Expr place = unary(sampling.rounding == "ceil" ? Op::Ceil : Op::Floor, x);
  if (sampling.rounding == "round_prefer_floor") place = unary(Op::Ceil, x - 0.5);
  if (sampling.rounding == "round_prefer_ceil") place = unary(Op::Floor, x + 0.5);
  if (sampling.rounding.empty()) place = select(resize_scale(axis) < 1, unary(Op::Ceil, x), place);
  return lookup(cast(place, DType::I64), axis.input);
}

Sizes resized_shape(const Value& x, const ResizedAxis& axis) {
  Sizes shape = x.shape();
  shape[axis.axis] = axis.output;
  return shape;
}

Value nearest(const Value& x, const ResizedAxis& axis, const Sampling& sampling) {
  if (axis.is_known()) {
    Integers positions;
    for (int64_t i = 0; i < axis.output; ++i) positions.push_back(inside(nearest_to(i, axis, sampling), axis.input));
    return take(x, axis.axis, positions);
  }
  const std::optional<Ratio> ratio = sampling.crops() ? std::nullopt : ratio_of(axis);
  const Value coordinates = coordinates_of(*x.graph, axis, sampling);
  return ir::map(*x.graph, resized_shape(x, axis), x.dtype(), [&](Indices at) {
    Index& i = at[axis.axis];
    i = ratio ? clamp(exact_nearest(i, axis, *ratio, sampling), axis.input)
              : rounded_nearest(coordinates.at({i}), axis, sampling);
    return x.at(at);
  });
}

Expr filter_at(const Expr& distance, const Sampling& sampling) {
  const Expr d = unary(Op::Abs, distance);
  const double a = sampling.cubic_a;
  if (sampling.mode != "cubic") return binary(Op::Max, 1 - d, 0);
  return select(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1,
                select(d < 2, ((d - 5) * d + 8) * d * a - 4 * a, ir::literal(d->dtype, 0)));
}

// How many inputs on either side of its coordinate an output mixes.
Size radius_of(const ResizedAxis& axis, const Sampling& sampling) {
  const int64_t plain = sampling.mode == "cubic" ? 2 : 1;
  if (!sampling.antialias) return plain;
  if (axis.run_time_scale) reject("antialiasing needs sizes, or a scale that is known at compile time");
  if (axis.follows_sizes) return larger(divide_up(plain * axis.input, axis.output), plain);
  return std::llround(
      std::min<double>(std::ceil(static_cast<double>(plain) * std::max(1 / axis.scale, 1.0)), kMaxKnownElements));
}

Value interpolate(const Value& x, const ResizedAxis& axis, const Sampling& sampling) {
  ir::Graph& graph = *x.graph;
  const Size radius = radius_of(axis, sampling);
  const Sizes table = {axis.output, 2 * radius};
  if (axis.is_known() && table.count() > kMaxKnownElements) reject("the filter is over the size limit");
  const Value coordinates = cast(coordinates_of(graph, axis, sampling), x.dtype());
  const auto place = [&](const Indices& at) {
    return unary(Op::Floor, coordinates.at({at[0]})) + number(at[1] + 1 - radius, x.dtype());
  };
  const Value positions =
      ir::map(graph, table, DType::I64, [&](const Indices& at) { return cast(place(at), DType::I64); });
  const Value raw = ir::map(graph, table, x.dtype(), [&](const Indices& at) {
    const Expr distance = place(at) - coordinates.at({at[0]});
    const Expr weight = filter_at(
        sampling.antialias ? distance * cast(binary(Op::Min, resize_scale(axis), 1), x.dtype()) : distance, sampling);
    const Expr is_inside = binary(Op::And, 0 <= place(at), place(at) < number(axis.input, x.dtype()));
    return sampling.exclude_outside ? select(is_inside, weight, ir::literal(x.dtype(), 0)) : weight;
  });
  const Value weights = each(Op::Div, raw, reduce(raw, Combine::Sum, {1}, true));
  const auto term = [&](Indices at, const Indices& tap) {
    const Indices entry = {at[axis.axis], tap[0]};
    at[axis.axis] = lookup(positions.at(entry), axis.input);
    return x.at(at) * weights.at(entry);
  };
  const Sizes shape = resized_shape(x, axis);
  if (!table[1].is_constant() || table[1] > kMaxUnrolledTaps)
    return reduce(graph, Combine::Sum, shape, {table[1]}, x.dtype(), term);
  return ir::map(graph, shape, x.dtype(), [&](const Indices& at) {
    Expr sum = term(at, {0});
    for (int64_t tap = 1; tap < table[1]; ++tap) sum = sum + term(at, {tap});
    return sum;
  });
}

}  // namespace

Value coordinates_of(ir::Graph& graph, const ResizedAxis& axis, const Sampling& sampling) {
  if (axis.is_known()) {
    std::vector<float> coordinates;
    for (int64_t i = 0; i < axis.output; ++i)
      coordinates.push_back(known_coordinate<float>(i, axis, sampling.coordinates));
    return ir::constant(graph, Tensor::of(DType::F32, {axis.output}, std::move(coordinates)));
  }
  const auto real = [](const Index& value) { return number(value, DType::F32); };
  const Placement<Expr> place = {real(axis.input), real(axis.output), resize_scale(axis),
                                 real(smaller(larger(axis.output - 1, 0), 1))};
  return ir::map(graph, {axis.output}, DType::F32,
                 [&](const Indices& at) { return place(real(at[0]), axis, sampling.coordinates); });
}

Value resample(const Value& x, const ResizedAxis& axis, const Sampling& sampling) {
  if (axis.output == 0) return filled(*x.graph, resized_shape(x, axis), ir::literal(x.dtype(), 0));
  return sampling.mode == "nearest" ? nearest(x, axis, sampling) : interpolate(require_float(x), axis, sampling);
}

}  // namespace camber::onnx
