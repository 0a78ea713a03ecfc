// Pools, as reductions over a window. They are channels-last, like the convolutions around them.
#include <algorithm>

#include "compiler/ir/contractions.h"
#include "compiler/onnx/ops/window.h"

namespace camber::onnx {
namespace {

Window pool_window(Call& call, const Value& x) {
  return sliding_window(call, x, call.integers("kernel_shape"), call.flag("ceil_mode"));
}

Value pool_image(const Value& image, const Window& window, Combine kind) {
  const Sizes shape = image_shape(image.shape().front(), sizes(window, &WindowAxis::output), image.shape().back());
  const auto element = [&](Indices at, const Indices& tap) {
    for (size_t i = 0; i < window.size(); ++i) at[i + 1] = window[i].source(at[i + 1], tap[i]);
    return element_or(image, at, identity_of(kind, image.dtype()));
  };
  return reduce(*image.graph, kind, shape, sizes(window, &WindowAxis::kernel), image.dtype(), element);
}

// `x` is channels-first, and the result channels-last. Windows that overlap much are pooled an axis at a time, which
// takes 2k reads for an output in place of k * k.
Value pool(const Value& x, const Window& window, Combine kind) {
  Value image = channels_last(x);
  const auto overlaps_much = [](const WindowAxis& axis) { return axis.kernel > 4 * axis.stride; };
  if (!std::ranges::all_of(window, overlaps_much)) return pool_image(image, window, kind);
  for (size_t i = 0; i < window.size(); ++i) {
    Window along_one;
    for (int axis = 1; axis < image.rank() - 1; ++axis) along_one.push_back({.output = image.shape()[axis]});
    along_one[i] = window[i];
    image = pool_image(image, along_one, kind);
  }
  return image;
}

// How many taps of each window lie on the input, or also on its padding: [spatial..., 1], or a scalar if all do.
Value tap_counts(ir::Graph& graph, const Window& window, bool with_padding, DType dtype) {
  const auto counts = [&](const Indices& at, const Indices& tap) {
    Expr counted = ir::literal(DType::Bool, 1);
    for (size_t i = 0; i < window.size(); ++i) {
      const WindowAxis& axis = window[i];
      const Index source = axis.source(at[i], tap[i]);
      counted = binary(Op::And, counted,
                       with_padding ? in_range(source + axis.before, axis.before + axis.input + axis.after)
                                    : in_range(source, axis.input));
    }
    return counted;
  };
  const Sizes kernel = sizes(window, &WindowAxis::kernel);
  Sizes shape = sizes(window, &WindowAxis::output);
  shape.push_back(1);
  const bool all_count =
      shape.count() == 0 ||
      counts(ir::axes_of(shape), ir::axes_of(kernel, static_cast<int>(shape.size()))) == ir::literal(DType::Bool, 1);
  if (all_count) return filled(graph, {}, ir::integer_literal(dtype, element_count(kernel)));
  return reduce(graph, Combine::Sum, shape, kernel, dtype,
                [&](const Indices& at, const Indices& tap) { return cast(counts(at, tap), dtype); });
}

// The flat offset in `x` of each window's first greatest element, with the spatial axes reversed if `by_columns`.
Value offsets_of_maxima(const Value& x, const Value& maxima, const Window& window, bool by_columns) {
  const Sizes kernel = sizes(window, &WindowAxis::kernel);
  const auto source = [&](Indices at, const Indices& tap) {
    for (size_t i = 0; i < window.size(); ++i) at[i + 2] = window[i].source(at[i + 2], tap[i]);
    return at;
  };
  const Expr nowhere = ir::integer_literal(DType::I64, element_count(kernel) - 1);
  const Value hits =
      reduce(*x.graph, Combine::Min, maxima.shape(), kernel, DType::I64, [&](const Indices& at, const Indices& tap) {
        Indices inside = source(at, tap);
        Expr found = ir::literal(DType::Bool, 1);
        for (int axis = 2; axis < x.rank(); ++axis) {
          found = binary(Op::And, found, in_range(inside[axis], x.shape()[axis]));
          inside[axis] = clamp(inside[axis], x.shape()[axis]);
        }
        const Expr is_greatest = binary(Op::Or, binary(Op::Equal, x.at(inside), maxima.at(at)), is_nan(x.at(inside)));
        return select(binary(Op::And, is_greatest, found), position(flatten(tap, kernel)), nowhere);
      });
  Sizes order = x.shape();
  if (by_columns) std::reverse(order.begin() + 2, order.end());
  return ir::map(*x.graph, maxima.shape(), DType::I64, [&](const Indices& at) {
    Indices place = source(at, unflatten(lookup(hits.at(at), element_count(kernel)), kernel));
    for (int axis = 2; axis < x.rank(); ++axis) place[axis] = clamp(place[axis], x.shape()[axis]);
    if (by_columns) std::reverse(place.begin() + 2, place.end());
    return position(flatten(place, order));
  });
}

Results max_pool(Call& call) {
  const bool by_columns = call.flag("storage_order");
  const Value x = call.input(0);
  const Window window = pool_window(call, x);
  // Kernels have their vectors in float32, which holds every byte.
  const Value maxima =
      channels_first(cast(pool(ir::is_byte(x.dtype()) ? cast(x, DType::F32) : x, window, Combine::Max), x.dtype()));
  if (call.output_count() < 2 || x.size() == 0) return maxima;
  return std::vector{maxima, offsets_of_maxima(x, maxima, window, by_columns)};
}

Results average_pool(Call& call) { return average_pooled(call, require_float(call.input(0))); }

Value lp_norm(Call& call, const std::function<Value(const Value&)>& sum) {
  const int64_t p = call.integer("p", 2);
  if (p < 1) reject("p must be positive, not {}", p);
  const auto power = static_cast<double>(p);
  const Value powers = each(require_float(call.input(0)), [&](const Expr& x) {
    return p == 2 ? square(x) : binary(Op::Pow, unary(Op::Abs, x), power);
  });
  return each(sum(powers), [&](const Expr& x) { return p == 2 ? unary(Op::Sqrt, x) : binary(Op::Pow, x, 1 / power); });
}

Results lp_pool(Call& call) {
  return lp_norm(call, [&](const Value& x) { return channels_first(pool(x, pool_window(call, x), Combine::Sum)); });
}

std::vector<int> spatial_axes(const Value& x) {
  require_rank(x, 2);
  return axes_between(2, x.rank());
}

Results global_average_pool(Call& call) { return mean(call.input(0), spatial_axes(call.input(0))); }

Results global_max_pool(Call& call) { return reduce(call.input(0), Combine::Max, spatial_axes(call.input(0)), true); }

Results global_lp_pool(Call& call) {
  return lp_norm(call, [](const Value& x) { return reduce(x, Combine::Sum, spatial_axes(x), true); });
}

}  // namespace

Value average_pooled(Call& call, const Value& x) {
  const Window window = pool_window(call, x);
  const Value counts = tap_counts(call.graph(), window, call.flag("count_include_pad"), x.dtype());
  return channels_first(each(Op::Div, pool(x, window, Combine::Sum), counts));
}

Operators pooling_operators() {
  return {
      {"AveragePool", average_pool},
      {"GlobalAveragePool", global_average_pool},
      {"GlobalLpPool", global_lp_pool},
      {"GlobalMaxPool", global_max_pool},
      {"LpPool", lp_pool},
      {"MaxPool", max_pool},
  };
}

}  // namespace camber::onnx
