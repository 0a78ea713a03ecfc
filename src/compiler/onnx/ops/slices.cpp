// Cutting, joining and padding.
#include <algorithm>
#include <limits>

#include "compiler/onnx/ops/common.h"

namespace camber::onnx {
namespace {

Integers first_axes(size_t count) {
  Integers axes;
  while (axes.size() < count) axes.push_back(std::ssize(axes));
  return axes;
}

Value slice_axis(const Value& x, int axis, int64_t start, int64_t end, int64_t step) {
  const int64_t extent = x.shape()[axis];
  if (step == 0) reject("a step must not be zero");
  if (extent == 0) return x;
  step = std::clamp(step, -extent, extent);
  if (start < 0) start += extent;
  if (end < 0) end += extent;
  start = std::clamp<int64_t>(start, 0, step > 0 ? extent : extent - 1);
  end = step > 0 ? std::clamp<int64_t>(end, 0, extent) : std::clamp<int64_t>(end, -1, extent - 1);
  const int64_t distance = std::max<int64_t>(step > 0 ? end - start : start - end, 0);
  return ir::slice(x, axis, start, divide_up(distance, std::abs(step)), step);
}

// The first `count` rows of a value of bounded length.
Value truncated(Call& call, const Value& x, const Bound& bound, int64_t count) {
  if (count >= x.shape()[bound.axis]) return x;
  Value& length = call.translation().truncated_lengths[{bound.length.id, count}];
  if (length.graph == nullptr) {
    length = each(bound.length,
                  [&](const Expr& all) { return binary(Op::Min, all, ir::integer_literal(DType::I64, count)); });
  }
  Shape shape = x.shape();
  shape[bound.axis] = std::max(count, kLeastCapacity);
  const Value rows = ir::map(call.graph(), shape, x.dtype(), [&](const Indices& at) { return x.at(at); });
  return call.translation().bounds().mark(rows, {bound.axis, length});
}

Results slice(Call& call) {
  Value x = call.input(0);
  const Integers starts = call.list("starts", 1, 10);
  const Integers ends = call.list("ends", 2, 10);
  const std::vector<int> axes = resolve_axes(call.list("axes", 3, 10, first_axes(starts.size())), x.rank());
  const Integers steps = call.has_input(4) ? call.known_input(4).to_integers() : Integers(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size()) {
    reject("starts, ends, axes and steps differ in length");
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    const std::optional<Bound> bound = call.translation().bounds().of(x);
    const bool is_bounded = bound && bound->axis == axes[i];
    if (is_bounded && (starts[i] != 0 || ends[i] < 0 || steps[i] != 1)) reject_bounded_use();
    x = is_bounded ? truncated(call, x, *bound, ends[i]) : slice_axis(x, axes[i], starts[i], ends[i], steps[i]);
  }
  return x;
}

// Since opset 18 the last part may be smaller.
Integers equal_parts(Call& call, int64_t extent) {
  const int64_t count = call.integer("num_outputs", call.output_count());
  if (count < 1 || count != static_cast<int64_t>(call.output_count())) reject("expected {} outputs", count);
  if (call.opset() < 18 && extent % count != 0) reject("{} elements do not split into {} equal parts", extent, count);
  Integers sizes(count, divide_up(extent, count));
  for (int64_t& size : sizes) {
    size = std::min(size, extent);
    extent -= size;
  }
  return sizes;
}

Results split(Call& call) {
  const Value x = call.input(0);
  const int axis = resolve_axis(call.integer("axis", 0), x.rank());
  Integers sizes = call.list("split", 1, 13, Integers());
  if (sizes.empty()) sizes = equal_parts(call, x.shape()[axis]);
  if (sizes.size() != call.output_count())
    reject("there are {} sizes for {} outputs", sizes.size(), call.output_count());
  std::vector<Value> parts;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    parts.push_back(ir::slice(x, axis, start, size));
    start += size;
  }
  if (start != x.shape()[axis]) reject("the sizes {} do not add up to {}", to_string(sizes), x.shape()[axis]);
  return parts;
}

Results concat(Call& call) {
  const std::vector<Value> pieces = call.inputs();
  return ir::concat(pieces, resolve_axis(call.integer("axis"), pieces.front().rank()));
}

// The position inside [0, extent) that stands in for `i`.
Index folded_back(Index i, int64_t extent, std::string_view mode) {
  if (extent == 0) reject("an empty axis cannot be padded in mode '{}'", mode);
  if (mode == "edge" || extent == 1) return clamp(i, extent);
  if (mode == "wrap") return i % extent;
  const int64_t period = 2 * (extent - 1);
  if (i.range().min < 1 - extent || i.range().max > period) i = i % period;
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
  const Integers pads = call.list("pads", 1, 11);
  const Expr fill = pad_value(call, x.dtype());
  const std::vector<int> axes =
      resolve_axes(call.has_input(3) ? call.known_input(3).to_integers() : first_axes(x.rank()), x.rank());
  if (pads.size() != 2 * axes.size()) reject("the pads {} do not fit {} axes", to_string(pads), axes.size());

  Shape shape = x.shape();
  Integers shifts(x.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = axes[i];
    const int64_t before = pads[i];
    const int64_t after = pads[i + axes.size()];
    shape[axis] = checked_add(checked_add(shape[axis], before), after);
    shifts[axis] = std::max<int64_t>(before, 0);
    // A negative pad crops, and does so first.
    const int64_t end = after < 0 ? after : std::numeric_limits<int64_t>::max();
    x = slice_axis(x, axis, checked_multiply(std::min<int64_t>(before, 0), -1), end, 1);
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
  call.require_static(x);
  const std::vector<int> axes = resolve_axes(call.integers("axes", first_axes(x.rank())), x.rank());
  const Integers extents = call.known_input(1).to_integers();
  if (extents.size() != axes.size()) reject("the shape {} does not fit {} axes", to_string(extents), axes.size());
  Shape shape = x.shape();
  for (size_t i = 0; i < axes.size(); ++i) shape[axes[i]] = extents[i];
  return ir::map(call.graph(), shape, x.dtype(), [&](Indices at) {
    for (const int axis : axes) at[axis] = at[axis] + (x.shape()[axis] - shape[axis]) / 2;
    return element_or(x, at, ir::literal(x.dtype(), 0));
  });
}

}  // namespace

Operators slice_operators() {
  return {{"CenterCropPad", centre_crop_or_pad}, {"Concat", concat}, {"Pad", pad}, {"Slice", slice}, {"Split", split}};
}

}  // namespace camber::onnx
