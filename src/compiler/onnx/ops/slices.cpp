// Cutting, joining and padding.
#include <algorithm>

#include "compiler/onnx/limits.h"
#include "compiler/onnx/ops/common.h"

namespace camber::onnx {
namespace {

constexpr double kFarthest = 0x1p40;  // past any axis, and far from overflowing

Integers first_axes(size_t count) {
  Integers axes;
  while (axes.size() < count) axes.push_back(std::ssize(axes));
  return axes;
}

// The bounds are int64s that use no axis. This is spelled so that a window of a constant length shows that length.
Value slice_axis(Call& call, const Value& x, int axis, const Expr& start, const Expr& end, int64_t step) {
  const Size size = x.shape()[axis];
  if (step == 0) reject("a step must not be zero");
  if (size == 0) return x;
  step = std::clamp(step, -size.bound(), size.bound());
  const Expr extent = ir::position(size);
  const auto resolved = [&](const Expr& given, double least) {
    const Expr i = clipped(given, -kFarthest, kFarthest);
    return binary(Op::Max, select(i < 0, i + extent, i), least);
  };
  const Expr first = step > 0 ? resolved(start, 0) : binary(Op::Min, resolved(start, 0), extent - 1);
  const Expr distance =
      step > 0 ? binary(Op::Min, resolved(end, 0) - first, extent - first) : first - resolved(end, -1);
  const auto stride = static_cast<double>(std::abs(step));
  const Size count = call.size_of((binary(Op::Max, distance, 0) + (stride - 1)) / stride, "a slice's length");
  return ir::slice(x, axis, call.size_of(binary(Op::Min, first, extent), "a slice's start"), count, step);
}

// Input `i` since opset 10, and before it an attribute.
Value bounds_of(Call& call, std::string_view name, size_t i) {
  if (call.opset() >= 10) return cast(reshape(call.input(i), {call.input(i).size()}), DType::I64);
  const Integers values = call.integers(name);
  return ir::constant(call.graph(), Tensor::of(DType::I64, {std::ssize(values)}, values));
}

Results slice(Call& call) {
  Value x = call.input(0);
  const Value starts = bounds_of(call, "starts", 1);
  const Value ends = bounds_of(call, "ends", 2);
  const int64_t count = starts.size();
  check_rank(count);
  const std::vector<int> axes = resolve_axes(call.list("axes", 3, 10, first_axes(count)), x.rank());
  const Integers steps = call.has_input(4) ? call.known_input(4).to_integers() : Integers(count, 1);
  if (ends.size() != count || std::ssize(axes) != count || std::ssize(steps) != count) {
    reject("starts, ends, axes and steps differ in length");
  }
  for (int64_t i = 0; i < count; ++i) x = slice_axis(call, x, axes[i], starts.at({i}), ends.at({i}), steps[i]);
  return x;
}

// Since opset 18 the last part may be smaller.
Sizes equal_parts(Call& call, Size extent) {
  const int64_t count = call.integer("num_outputs", call.output_count());
  if (count < 1 || count != static_cast<int64_t>(call.output_count())) reject("expected {} outputs", count);
  if (call.opset() < 18) {
    if (!demand_equal(call.graph(), extent, extent / count * count))
      reject("{} elements do not split into {} equal parts", extent, count);
    return Sizes(count, extent / count);  // NOLINT(modernize-return-braced-init-list): braces would list the two
  }
  Sizes sizes(count, divide_up(extent, count));
  for (Size& size : sizes) {
    size = smaller(size, extent);
    extent = extent - size;
  }
  return sizes;
}

Results split(Call& call) {
  const Value x = call.input(0);
  const int axis = resolve_axis(call.integer("axis", 0), x.rank());
  Sizes sizes =
      call.opset() >= 13 && call.has_input(1) ? call.sizes_input(1) : Sizes(call.list("split", 1, 13, Integers()));
  if (sizes.empty()) sizes = equal_parts(call, x.shape()[axis]);
  if (sizes.size() != call.output_count())
    reject("there are {} sizes for {} outputs", sizes.size(), call.output_count());
  return parts_of(x, axis, sizes);
}

Results concat(Call& call) {
  const std::vector<Value> pieces = call.inputs();
  return ir::concat(pieces, resolve_axis(call.integer("axis"), pieces.front().rank()));
}

// The position inside [0, extent) that stands in for `i`.
Index folded_back(Index i, const Size& extent, std::string_view mode) {
  if (extent == 0) reject("an empty axis cannot be padded in mode '{}'", mode);
  if (mode == "edge" || extent == 1) return clamp(i, extent);
  const Size period = mode == "wrap" ? extent : larger(2 * (extent - 1), 1);
  Index wrapped = (i + period * std::max<int64_t>(-i.range().min, 0)) % period;
  if (mode == "wrap") return wrapped;
  if (!(i + (extent - 1)).is_within(3 * (extent - 1) + 1)) i = wrapped;
  return clamp(clamp(i, extent) * 2 - i, extent);
}

Expr pad_value(Call& call, DType dtype) {
  if (call.opset() < 11) return ir::literal(dtype, call.real("value", 0));
  const std::optional<Value> value = call.optional_input(2);
  return value && value->size() != 0 ? only_element(*value) : ir::literal(dtype, 0);
}

Results pad(Call& call) {
  Value x = call.input(0);
  const std::string_view mode = call.choice("mode", {"constant", "reflect", "edge", "wrap"});
  const Sizes pads = call.opset() < 11 ? Sizes(call.integers("pads")) : call.sizes_input(1);
  const Expr fill = pad_value(call, x.dtype());
  const std::vector<int> axes =
      resolve_axes(call.has_input(3) ? call.known_input(3).to_integers() : first_axes(x.rank()), x.rank());
  if (pads.size() != 2 * axes.size()) reject("the pads {} do not fit {} axes", to_string(pads), axes.size());

  Sizes shape = x.shape();
  Sizes shifts(x.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = axes[i];
    const Size& before = pads[i];
    const Size& after = pads[i + axes.size()];
    shape[axis] = at_least(call.graph(), shape[axis] + before + after, 0, "a padded size");
    shifts[axis] = before;
    if (mode == "constant") continue;
    // A negative pad crops, and does so first.
    shifts[axis] = larger(before, 0);
    const Size kept = larger(x.shape()[axis] + smaller(before, 0) + smaller(after, 0), 0);
    x = ir::slice(x, axis, shifts[axis] - before,
                  kept.is_constant() ? kept : at_least(call.graph(), kept, 1, "an axis that is padded from itself"));
  }
  return ir::map(call.graph(), shape, x.dtype(), [&](Indices at) {
    for (const int axis : axes) at[axis] = at[axis] - shifts[axis];
    if (mode == "constant") return element_or(x, at, fill);
    for (const int axis : axes) at[axis] = folded_back(at[axis], x.shape()[axis], mode);
    return x.at(at);
  });
}

Results centre_crop_or_pad(Call& call) {
  const Value x = call.input(0);
  const std::vector<int> axes = resolve_axes(call.integers("axes", first_axes(x.rank())), x.rank());
  const Sizes extents = shape_input(call, 1);
  if (extents.size() != axes.size()) reject("the shape {} does not fit {} axes", to_string(extents), axes.size());
  Sizes shape = x.shape();
  for (size_t i = 0; i < axes.size(); ++i) shape[axes[i]] = extents[i];
  return ir::map(call.graph(), shape, x.dtype(), [&](Indices at) {
    for (const int axis : axes) {
      const Size excess = x.shape()[axis] - shape[axis];
      at[axis] = at[axis] + larger(excess, 0) / 2 - larger(excess * -1, 0) / 2;
    }
    return element_or(x, at, ir::literal(x.dtype(), 0));
  });
}

}  // namespace

Operators slice_operators() {
  return {{"CenterCropPad", centre_crop_or_pad}, {"Concat", concat}, {"Pad", pad}, {"Slice", slice}, {"Split", split}};
}

}  // namespace camber::onnx
