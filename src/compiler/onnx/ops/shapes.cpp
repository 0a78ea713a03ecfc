// Operators that keep every element and change how they are arranged.
#include <algorithm>

#include "compiler/onnx/limits.h"
#include "compiler/onnx/ops/common.h"

namespace camber::onnx {
namespace {

Results reshape(Call& call) {
  const Value x = call.input(0);
  const Sizes asked = shape_input(call, 1);
  const bool zero_copies = !call.flag("allowzero");
  Sizes shape = asked;
  for (int axis = 0; axis < std::min<int>(x.rank(), shape.size()); ++axis) {
    if (shape[axis] == 0 && zero_copies) shape[axis] = x.shape()[axis];
  }
  if (const auto inferred = std::ranges::find(shape, Size(-1)); inferred != shape.end()) {
    *inferred = 1;
    const Size rest = shape.count();
    if (rest == 0 || !(x.size() % rest).may_be(0))
      reject("{} cannot be reshaped to {}", to_string(x.shape()), to_string(asked));
    *inferred = x.size() / rest;
  }
  return ir::reshape(x, shape);
}

Results flatten(Call& call) {
  const Value x = call.input(0);
  const int64_t given = call.integer("axis", 1);
  const int axis = given == x.rank() ? x.rank() : resolve_axis(given, x.rank());
  return ir::reshape(x, {size_between(x, 0, axis), size_between(x, axis, x.rank())});
}

Results squeeze(Call& call) {
  const Value x = call.input(0);
  const std::vector<int> axes = resolve_axes(call.list("axes", 1, 13, Integers()), x.rank());
  Sizes shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Size extent = x.shape()[axis];
    const bool dropped = axes.empty() ? extent.bound() == 1 : std::ranges::count(axes, axis) != 0;
    if (axes.empty() && !dropped)
      demand_unequal(call.graph(), extent, 1, "an axis that is kept and one that is squeezed must differ");
    if (dropped && !demand_equal(call.graph(), extent, 1))
      reject("axis {} of {} cannot be squeezed", axis, to_string(x.shape()));
    if (!dropped) shape.push_back(extent);
  }
  return ir::reshape(x, shape);
}

Results unsqueeze(Call& call) {
  const Value x = call.input(0);
  const Integers given = call.list("axes", 1, 13);
  check_rank(x.rank() + given.size());
  std::vector<int> axes = resolve_axes(given, x.rank() + static_cast<int>(given.size()));
  std::ranges::sort(axes);
  Sizes shape = x.shape();
  for (const int axis : axes) shape.insert(shape.begin() + axis, 1);
  return ir::reshape(x, shape);
}

Results transpose(Call& call) {
  const Value x = call.input(0);
  Integers reversed;
  for (int axis = x.rank() - 1; axis >= 0; --axis) reversed.push_back(axis);
  return ir::transpose(x, resolve_axes(call.integers("perm", reversed), x.rank()));
}

Results expand(Call& call) {
  const Value x = call.input(0);
  const Sizes asked = shape_input(call, 1);
  return ir::map(call.graph(), broadcast_shape(call.graph(), x.shape(), asked), x.dtype(),
                 [&](const Indices& at) { return x.broadcast_at(at); });
}

Results tile(Call& call) {
  const Value x = call.input(0);
  Sizes shape = shape_input(call, 1);
  if (std::ssize(shape) != x.rank()) reject("{} repeats do not fit {}", shape.size(), to_string(x.shape()));
  for (int axis = 0; axis < x.rank(); ++axis) shape[axis] = shape[axis] * x.shape()[axis];
  return ir::map(call.graph(), shape, x.dtype(), [&](Indices at) {
    for (int axis = 0; axis < x.rank(); ++axis) at[axis] = at[axis] % x.shape()[axis];
    return x.at(at);
  });
}

struct Blocks {
  int64_t size;
  bool depth_first;  // whether the place in the block varies more slowly than the channel
};

Blocks blocks_of(Call& call, const Value& x) {
  if (x.rank() != 4) reject("expected four axes, found the shape {}", to_string(x.shape()));
  const int64_t size = call.integer("blocksize");
  if (size < 1 || size > kMaxWindowValue) reject("the block size {} is out of range", size);
  return {size, call.choice("mode", {"DCR", "CRD"}) == "DCR"};
}

Results depth_to_space(Call& call) {
  const Value x = call.input(0);
  const auto [b, depth_first] = blocks_of(call, x);
  const Sizes& in = x.shape();
  if (in[1] % (b * b) != 0) reject("{} channels do not divide into blocks of {} by {}", in[1], b, b);
  const int64_t c = in[1] / (b * b);
  const Value blocks = depth_first ? ir::transpose(ir::reshape(x, {in[0], b, b, c, in[2], in[3]}), {0, 3, 4, 1, 5, 2})
                                   : ir::transpose(ir::reshape(x, {in[0], c, b, b, in[2], in[3]}), {0, 1, 4, 2, 5, 3});
  return ir::reshape(blocks, {in[0], c, in[2] * b, in[3] * b});
}

Results space_to_depth(Call& call) {
  const Value x = call.input(0);
  const auto [b, depth_first] = blocks_of(call, x);
  const Sizes& in = x.shape();
  const auto divides = [&](const Size& size) { return demand_equal(call.graph(), size, size / b * b).has_value(); };
  if (!divides(in[2]) || !divides(in[3])) reject("{} does not divide into blocks of {} by {}", to_string(in), b, b);
  const Value blocks = ir::reshape(x, {in[0], in[1], in[2] / b, b, in[3] / b, b});
  const Value moved =
      ir::transpose(blocks, depth_first ? std::vector{0, 3, 5, 1, 2, 4} : std::vector{0, 1, 3, 5, 2, 4});
  return ir::reshape(moved, {in[0], checked_multiply(in[1], b * b), in[2] / b, in[3] / b});
}

}  // namespace

Operators shape_operators() {
  return {
      {"DepthToSpace", depth_to_space}, {"Expand", expand},   {"Flatten", flatten}, {"Reshape", reshape},
      {"SpaceToDepth", space_to_depth}, {"Squeeze", squeeze}, {"Tile", tile},       {"Transpose", transpose},
      {"Unsqueeze", unsqueeze},
  };
}

}  // namespace camber::onnx
