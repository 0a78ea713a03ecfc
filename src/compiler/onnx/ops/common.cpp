#include "compiler/onnx/ops/common.h"

#include <algorithm>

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

int64_t size_between(const Value& x, int first, int end) {
  return element_count({x.shape().begin() + first, x.shape().begin() + end});
}

void require_rank(const Value& x, int at_least) {
  if (x.rank() < at_least) reject("expected at least {} axes, found the shape {}", at_least, to_string(x.shape()));
}

void require_shape(const Value& x, const Shape& shape) {
  if (x.shape() != shape) reject("expected the shape {}, found {}", to_string(shape), to_string(x.shape()));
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
  if (x.size() != 1) reject("expected a single value, found the shape {}", to_string(x.shape()));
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
  int64_t count = 1;
  for (const int axis : axes) count *= x.shape()[axis];
  // The sum of narrow integers can overflow where their mean does not.
  const Value terms = is_integer(x.dtype()) && size_of(x.dtype()) < 8 ? cast(x, DType::I64) : x;
  const Expr divisor = ir::integer_literal(terms.dtype(), count);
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
  Shape shape = x.shape();
  shape[axis] = count;
  return ir::map(*x.graph, shape, x.dtype(), [&](Indices at) {
    at[axis] = table ? lookup(table->at({at[axis]}), x.shape()[axis]) : at[axis] / repeats + start;
    return x.at(at);
  });
}

Value item(const Value& x, int axis, int64_t position) {
  Shape shape = x.shape();
  shape.erase(shape.begin() + axis);
  return reshape(slice(x, axis, position, 1), shape);
}

Value stack(const std::vector<Value>& items, int axis) {
  std::vector<Value> pieces;
  for (const Value& x : items) {
    require_shape(x, items.front().shape());
    Shape shape = x.shape();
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

Value channels_last(const Value& x) { return moved_axis(x, 1, x.rank() - 1); }
Value channels_first(const Value& x) { return moved_axis(x, x.rank() - 1, 1); }

}  // namespace camber::onnx
