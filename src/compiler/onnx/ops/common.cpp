#include "compiler/onnx/ops/common.h"

#include <algorithm>

#include "compiler/onnx/limits.h"

namespace camber::onnx {

int resolve_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) reject("a tensor of rank {} has no axis {}", rank, axis);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<int> resolve_axes(const Integers& axes, int rank) {
  std::vector<int> resolved;
  for (const int64_t axis : axes) {
    resolved.push_back(resolve_axis(axis, rank));
    if (std::ranges::count(resolved, resolved.back()) > 1) reject("axis {} is listed twice", axis);
  }
  return resolved;
}

std::vector<int> axes_between(int first, int end) {
  std::vector<int> axes;
  for (int axis = first; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

Size size_between(const Value& x, int first, int end) { return x.shape().between(first, end).count(); }

void require_rank(const Value& x, int at_least) {
  if (x.rank() < at_least) reject("expected at least {} axes, found the shape {}", at_least, to_string(x.shape()));
}

void require_shape(const Value& x, const Sizes& shape) {
  if (!demand_equal(*x.graph, x.shape(), shape))
    reject("expected the shape {}, found {}", to_string(shape), to_string(x.shape()));
}

Value require_float(const Value& x) {
  if (!is_float(x.dtype())) reject("only floats are supported, not {}", name_of(x.dtype()));
  return x;
}

Value each(const Value& x, const std::function<Expr(const Expr&)>& function) {
  return ir::elementwise({x}, [&](const std::vector<Expr>& elements) { return function(elements[0]); });
}

Value each(const Value& a, const Value& b, const std::function<Expr(const Expr&, const Expr&)>& function) {
  return ir::elementwise({a, b}, [&](const std::vector<Expr>& pair) { return function(pair[0], pair[1]); });
}

Value each(Op op, const Value& a, const Value& b) {
  return ir::elementwise({a, b}, [&](const std::vector<Expr>& pair) { return ir::apply(op, pair); });
}

Expr only_element(const Value& x) {
  if (!demand_equal(*x.graph, x.size(), 1)) reject("expected a single value, found the shape {}", to_string(x.shape()));
  return x.at(Indices(x.rank()));
}

Expr element_or(const Value& x, Indices position, const Expr& fill) {
  if (x.size() == 0) return fill;
  Expr inside = ir::literal(DType::Bool, 1);
  for (int axis = 0; axis < x.rank(); ++axis) {
    inside = binary(Op::And, inside, in_range(position[axis], x.shape()[axis]));
    position[axis] = clamp(position[axis], x.shape()[axis]);
  }
  return select(inside, x.at(position), fill);
}

Value mean(const Value& x, const std::vector<int>& axes, bool keep_axes) {
  Size count = 1;
  for (const int axis : axes) count = count * x.shape()[axis];
  // The sum of narrow integers can overflow where their mean does not.
  const Value terms = is_integer(x.dtype()) && size_of(x.dtype()) < 8 ? cast(x, DType::I64) : x;
  // ONNX leaves the mean of nothing open. Where a step finds nothing, ONNX Runtime's 0 serves better than NaN.
  const Expr divisor = number(count.is_constant() ? count : larger(count, 1), terms.dtype());
  return each(reduce(terms, Combine::Sum, axes, keep_axes),
              [&](const Expr& sum) { return cast(sum / divisor, x.dtype()); });
}

Value take(const Value& x, int axis, const Integers& positions) {
  const int64_t count = std::ssize(positions);
  if (count == 0) return slice(x, axis, 0, 0);
  const int64_t start = positions.front();
  const int64_t step = count > 1 ? positions[1] - start : 1;
  const int64_t repeats = std::ranges::count(positions, start);
  bool is_spaced = true;
  bool is_repeated = true;
  for (int64_t i = 0; i < count; ++i) {
    is_spaced &= positions[i] == start + i * step;
    is_repeated &= positions[i] == start + i / repeats;
  }
  if (is_spaced) return slice(x, axis, start, count, step);

  std::optional<Value> table;
  if (!is_repeated) table = ir::constant(*x.graph, Tensor::of(DType::I64, {count}, positions));
  Sizes shape = x.shape();
  shape[axis] = count;
  return ir::map(*x.graph, shape, x.dtype(), [&](Indices at) {
    at[axis] = table ? lookup(table->at({at[axis]}), x.shape()[axis]) : at[axis] / repeats + start;
    return x.at(at);
  });
}

Values parts_of(const Value& x, int axis, const Sizes& sizes) {
  Values parts;
  Size start;
  for (const Size& size : sizes) {
    parts.push_back(slice(x, axis, start, size.is_constant() ? size : at_least(*x.graph, size, 0, "a part's size")));
    start = start + size;
  }
  if (!demand_equal(*x.graph, start, x.shape()[axis], "the parts together and their axis must be equally long"))
    reject("the sizes {} do not add up to {}", to_string(sizes), x.shape()[axis]);
  return parts;
}

Value item(const Value& x, int axis, const Size& position) {
  Sizes shape = x.shape();
  shape.erase(shape.begin() + axis);
  return reshape(slice(x, axis, position, 1), shape);
}

Value stack(const std::vector<Value>& items, int axis) {
  std::vector<Value> pieces;
  for (const Value& x : items) {
    require_shape(x, items.front().shape());
    Sizes shape = x.shape();
    shape.insert(shape.begin() + axis, 1);
    pieces.push_back(reshape(x, shape));
  }
  return concat(pieces, axis);
}

Value moved_axis(const Value& x, int from, int to) {
  std::vector<int> order = axes_between(0, x.rank());
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return transpose(x, order);
}

Sizes shape_input(Call& call, size_t i) {
  Sizes shape = call.sizes_input(i);
  check_rank(shape.size());
  for (Size& size : shape) size = size.is_constant() ? size : at_least(call.graph(), size, 0, "a size");
  return shape;
}

Value channels_last(const Value& x) { return moved_axis(x, 1, x.rank() - 1); }
Value channels_first(const Value& x) { return moved_axis(x, x.rank() - 1, 1); }

}  // namespace camber::onnx
