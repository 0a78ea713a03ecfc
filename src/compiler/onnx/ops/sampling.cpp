// Reading an image between its pixels, at coordinates that are computed at run time.
#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/onnx/limits.h"
#include "compiler/onnx/ops/window.h"

namespace camber::onnx {
namespace {

// One of the pixels along an axis that a sample mixes. Its place is a whole number, held in a float.
struct Tap {
  Expr place;
  Expr weight;
};
using Taps = std::vector<Tap>;

Expr zero_like(const Expr& x) { return ir::literal(x->dtype, 0); }

Expr on_axis(const Expr& x, const Size& extent) {
  return binary(Op::Min, binary(Op::Max, x, 0), number(extent - 1, x->dtype));
}

Taps linear_taps(const Expr& x) {
  const Expr below = unary(Op::Floor, x);
  return {{below, 1 - (x - below)}, {below + 1, x - below}};
}

Taps cubic_taps(const Expr& x) {
  constexpr double kA = -0.75;
  const Expr below = unary(Op::Floor, x);
  const Expr t = x - below;
  const auto near = [](const Expr& d) { return (d * (kA + 2) - (kA + 3)) * d * d + 1; };
  const auto far = [](const Expr& d) { return (((d - 5) * d + 8) * d - 4) * kA; };
  return {{below - 1, far(t + 1)}, {below, near(t)}, {below + 1, near(1 - t)}, {below + 2, far(2 - t)}};
}

// Combines the weighted pixels of `x` over every choice of one tap for each axis after `at`. Those outside are zero.
Expr mixed(const Value& x, const Indices& at, std::span<const Taps> axes, Op combiner = Op::Add,
           const Expr& weight = {}) {
  if (axes.empty()) return x.at(at) * weight;
  const Size extent = x.shape()[at.size()];
  Expr total;
  for (const Tap& tap : axes.front()) {
    Indices next = at;
    next.push_back(lookup(cast(tap.place, DType::I64), extent));
    const Expr own = cast(tap.weight, x.dtype());
    const Expr term = mixed(x, next, axes.subspan(1), combiner, weight ? weight * own : own);
    const Expr inside = binary(Op::And, 0 <= tap.place, tap.place < number(extent, tap.place->dtype));
    const Expr counted = select(inside, term, zero_like(term));
    total = total ? binary(combiner, total, counted) : counted;
  }
  return total;
}

struct GridSampling {
  std::string_view mode;
  std::string_view padding;
  bool align_corners = false;

  // Brings a coordinate inside, unless the padding is of zeros.
  Expr padded(const Expr& x, const Size& extent) const {
    if (padding == "zeros") return x;
    const double low = align_corners ? 0 : -0.5;
    const Size span = align_corners ? extent - 1 : extent;
    if (padding == "border" || span == 0) return on_axis(x, extent);
    const Expr period = number(2 * larger(span, 1), x->dtype);
    const Expr distance = unary(Op::Abs, x - low);
    const Expr phase = distance - unary(Op::Floor, distance / period) * period;
    return on_axis(binary(Op::Min, phase, period - phase) + low, extent);
  }

  Taps taps(const Expr& normalised, const Size& extent) const {
    const Expr x = align_corners ? (normalised + 1) / 2 * number(extent - 1, normalised->dtype)
                                 : ((normalised + 1) * number(extent, normalised->dtype) - 1) / 2;
    if (mode == "nearest") return {{unary(Op::Round, padded(x, extent)), ir::literal(x->dtype, 1)}};
    if (mode.ends_with("linear")) return linear_taps(padded(x, extent));
    Taps cubic = cubic_taps(x);
    for (Tap& tap : cubic) tap.place = padded(tap.place, extent);
    return cubic;
  }
};

Results grid_sample(Call& call) {
  const GridSampling sampling = {call.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"}),
                                 call.choice("padding_mode", {"zeros", "border", "reflection"}),
                                 call.flag("align_corners")};
  const Value x = require_float(call.input(0));
  const Value grid = require_float(call.input(1));
  const int axes = x.rank() - 2;
  if (axes < 1 || axes > 3 || grid.rank() != x.rank() || grid.shape().back() != axes ||
      !demand_equal(call.graph(), grid.shape()[0], x.shape()[0])) {
    reject("a grid of shape {} does not fit {}", to_string(grid.shape()), to_string(x.shape()));
  }
  Sizes shape = grid.shape();
  shape.back() = x.shape()[1];
  return channels_first(ir::map(call.graph(), shape, x.dtype(), [&](Indices at) {
    const Index channel = at.back();
    std::vector<Taps> taps;
    for (int axis = 0; axis < axes; ++axis) {
      at.back() = axes - 1 - axis;
      taps.push_back(sampling.taps(grid.at(at), x.shape()[axis + 2]));
    }
    return mixed(x, {at[0], channel}, taps);
  }));
}

Results affine_grid(Call& call) {
  const Value theta = require_float(call.input(0));
  Sizes shape = shape_input(call, 1);
  const bool align_corners = call.flag("align_corners");
  const int64_t axes = std::ssize(shape) - 2;
  if (axes != 2 && axes != 3) reject("the size {} is not that of an image or a volume", to_string(shape));
  require_shape(theta, {shape[0], axes, axes + 1});
  shape.erase(shape.begin() + 1);
  shape.push_back(axes);
  return ir::map(call.graph(), shape, theta.dtype(), [&](const Indices& at) {
    Expr sum = theta.at({at[0], at.back(), axes});
    for (int64_t column = 0; column < axes; ++column) {
      const Size& extent = shape[axes - column];
      const Expr i = number(at[axes - column], theta.dtype());
      const Expr place = align_corners ? i * 2 / number(larger(extent - 1, 1), i->dtype) - 1
                                       : (i * 2 + 1) / number(extent, i->dtype) - 1;
      sum = sum + theta.at({at[0], at.back(), column}) * place;
    }
    return sum;
  });
}

// One image axis of RoiAlign's regions, each cut into bins that hold `samples` evenly spaced points.
class RegionAxis {
 public:
  RegionAxis(Call& call, int axis)
      : regions_(call.input(1)),
        column_(1 - axis),
        extent_(call.input(0).shape()[2 + axis]),
        bins_(call.integer(axis == 0 ? "output_height" : "output_width", 1)),
        ratio_(call.integer("sampling_ratio", 0)),
        scale_(call.real("spatial_scale", 1)),
        shifted_(call.opset() >= 16 &&
                 call.choice("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}) == "half_pixel") {
    if (bins_ < 1 || ratio_ < 0 || std::max(bins_, ratio_) > kMaxWindowValue)
      reject("its output size or sampling ratio is out of range");
    most_visited_ = ratio_ > 0 ? Size(ratio_) : count_visits();
  }

  int64_t bins() const { return bins_; }

  Size most_visited() const { return most_visited_; }

  Expr samples(const Index& region) const {
    return ratio_ > 0 ? ir::integer_literal(regions_.dtype(), ratio_) : unary(Op::Ceil, bin_size(region));
  }

  // The number of a sample, counted past those that lie far before the image.
  Expr sample(const Index& region, const Index& bin, const Index& visit) const {
    Expr own = number(visit, regions_.dtype());
    if (ratio_ > 0) return own;
    const Expr before = unary(Op::Floor, (-1 - start(region, bin)) * samples(region) / bin_size(region) - 1);
    const Expr skipped = binary(Op::Min, before, samples(region) - number(most_visited(), own->dtype));
    return own + select(0 < skipped, skipped, zero_like(own));
  }

  // A sample more than a pixel off the image has no weight.
  Taps taps(const Index& region, const Index& bin, const Expr& sample) const {
    const Expr x = start(region, bin) + (sample + 0.5) * bin_size(region) / samples(region);
    const Expr on_image = binary(Op::And, -1 <= x, x <= number(extent_, x->dtype));
    return linear_taps(select(on_image, on_axis(x, extent_), ir::literal(x->dtype, -2)));
  }

 private:
  // Without a ratio, the number follows the largest region, but no more than so many lie on the image or next to it.
  Size count_visits() const {
    const Size most = extent_ + 5;
    const Value largest =
        reduce(*regions_.graph, Combine::Max, {}, {regions_.shape()[0]}, DType::I64,
               [&](const Indices&, const Indices& region) { return cast(samples(region[0]), DType::I64); });
    return smaller(stored_size(largest, {1, most.bound()}), most);
  }

  Expr edge(const Index& region, int64_t side) const {
    return regions_.at({region, column_ + 2 * side}) * scale_ - (shifted_ ? 0.5 : 0);
  }

  Expr bin_size(const Index& region) const {
    const Expr size = edge(region, 1) - edge(region, 0);
    return (shifted_ ? size : binary(Op::Max, size, 1)) / static_cast<double>(bins_);
  }

  Expr start(const Index& region, const Index& bin) const {
    return edge(region, 0) + number(bin, regions_.dtype()) * bin_size(region);
  }

  Value regions_;
  int64_t column_;
  Size extent_;
  int64_t bins_;
  int64_t ratio_;
  double scale_;
  bool shifted_;
  Size most_visited_;
};

Results roi_align(Call& call) {
  const Value x = require_float(call.input(0));
  if (x.rank() != 4) reject("expected four axes, found the shape {}", to_string(x.shape()));
  const Value images = call.checked(call.input(2), {0, x.shape()[0] - 1}, "a batch index");
  require_rank(images, 1);
  require_shape(require_float(call.input(1)), {images.size(), 4});
  require_shape(images, {images.size()});
  const Combine kind = call.choice("mode", {"avg", "max"}) == "avg" ? Combine::Sum : Combine::Max;
  const RegionAxis rows(call, 0);
  const RegionAxis columns(call, 1);
  const Sizes shape = {images.size(), rows.bins(), columns.bins(), x.shape()[1]};
  const Sizes visits = {rows.most_visited(), columns.most_visited()};
  const Value totals =
      reduce(call.graph(), kind, shape, visits, x.dtype(), [&](const Indices& at, const Indices& visit) {
        const std::array taps = {rows.taps(at[0], at[1], rows.sample(at[0], at[1], visit[0])),
                                 columns.taps(at[0], at[2], columns.sample(at[0], at[2], visit[1]))};
        const Expr exists = binary(Op::And, number(visit[0], x.dtype()) < rows.samples(at[0]),
                                   number(visit[1], x.dtype()) < columns.samples(at[0]));
        return select(exists, mixed(x, {lookup(images.at({at[0]}), x.shape()[0]), at[3]}, taps, combiner_of(kind)),
                      identity_of(kind, x.dtype()));
      });
  return channels_first(ir::map(call.graph(), shape, x.dtype(), [&](const Indices& at) {
    const Expr down = rows.samples(at[0]);
    const Expr across = columns.samples(at[0]);
    const Expr value = kind == Combine::Sum ? totals.at(at) / (down * across) : totals.at(at);
    return select(binary(Op::Min, down, across) <= 0, zero_like(value), value);
  }));
}

// The samples are gathered into a channel for each tap, which a pointwise convolution then weighs.
Results deformable_convolution(Call& call) {
  const Value x = require_float(call.input(0));
  const Value weights = call.input(1);
  const Value offsets = call.input(2);
  if (x.rank() != 4 || weights.rank() != 4) reject("only two spatial axes are supported");
  const Sizes kernel = kernel_of(call, weights);
  const Window window = sliding_window(call, x, kernel);
  const int64_t taps = element_count(kernel);
  const int64_t groups = call.integer("offset_group", 1);
  if (groups < 1 || groups > x.shape()[1] || x.shape()[1] % groups != 0)
    reject("{} channels do not divide into {} offset groups", x.shape()[1], groups);
  const Sizes shape =
      image_shape(x.shape()[0], sizes(window, &WindowAxis::output), checked_multiply(x.shape()[1], taps));
  require_shape(offsets, {shape[0], groups * taps * 2, shape[1], shape[2]});
  const std::optional<Value> mask = call.optional_input(4);
  if (mask) require_shape(*mask, {shape[0], groups * taps, shape[1], shape[2]});

  const Value patches = ir::map(call.graph(), shape, x.dtype(), [&](const Indices& at) {
    const Index channel = at[3] / taps;
    const Index point = channel / (x.shape()[1] / groups) * taps + at[3] % taps;
    std::vector<Taps> axes;
    for (const int axis : {0, 1}) {
      const Index source = window[axis].source(at[1 + axis], unflatten(at[3] % taps, kernel)[axis]);
      axes.push_back(linear_taps(number(source, x.dtype()) + offsets.at({at[0], point * 2 + axis, at[1], at[2]})));
    }
    const Expr sample = mixed(x, {at[0], channel}, axes);
    return mask ? sample * mask->at({at[0], point, at[1], at[2]}) : sample;
  });
  const Value pointwise = reshape(weights, {weights.shape()[0], weights.shape()[1] * taps, 1, 1});
  const Value y = convolve(patches, pointwise, {.groups = call.integer("group", 1)}, {shape[1], shape[2]});
  return channels_first(call.has_input(3) ? each(Op::Add, y, reshape(call.input(3), {y.shape()[3]})) : y);
}

}  // namespace

Operators sampling_operators() {
  return {{"AffineGrid", affine_grid},
          {"DeformConv", deformable_convolution},
          {"GridSample", grid_sample},
          {"RoiAlign", roi_align}};
}

}  // namespace camber::onnx
