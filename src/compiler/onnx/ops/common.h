// What the lowering functions of every family share.
#pragma once

#include <functional>
#include <vector>

#include "compiler/onnx/operators.h"

namespace camber::onnx {

using ir::Expr;
using ir::Index;
using ir::Indices;
using ir::Op;
using ir::Size;
using ir::Sizes;
using ir::Value;
using Values = std::vector<Value>;
using Combine = ir::Reduce::Kind;

// ONNX's axes count from the end when they are negative. A repeated one is bad input.
int resolve_axis(int64_t axis, int rank);
std::vector<int> resolve_axes(const Integers& axes, int rank);
std::vector<int> axes_between(int first, int end);

// The product of the extents of `x` from axis `first` up to `end`.
Size size_between(const Value& x, int first, int end);

void require_rank(const Value& x, int at_least);
void require_shape(const Value& x, const Sizes& shape);
Value require_float(const Value& x);

// Elementwise maps over broadcast arguments.
Value each(const Value& x, const std::function<Expr(const Expr&)>& function);
Value each(const Value& a, const Value& b, const std::function<Expr(const Expr&, const Expr&)>& function);
Value each(Op op, const Value& a, const Value& b);

inline Expr unary(Op op, const Expr& x) { return ir::apply(op, {x}); }
inline Expr binary(Op op, const Expr& a, const Expr& b) { return ir::apply(op, {a, b}); }
inline Expr binary(Op op, const Expr& a, double b) { return ir::apply(op, {a, ir::literal(a->dtype, b)}); }
inline Expr square(const Expr& x) { return x * x; }
inline Expr is_nan(const Expr& x) { return unary(Op::Not, binary(Op::Equal, x, x)); }
inline Expr clipped(const Expr& x, double low, double high) { return binary(Op::Min, binary(Op::Max, x, low), high); }

inline Expr number(const Index& index, DType dtype) {
  return index.is_constant() ? ir::integer_literal(dtype, index.constant()) : cast(position(index), dtype);
}

// The one element of `x`, whatever its rank.
Expr only_element(const Value& x);

// The element of `x` at `position`, or `fill` where that lies outside it.
Expr element_or(const Value& x, Indices position, const Expr& fill);

// The mean over `axes`.
Value mean(const Value& x, const std::vector<int>& axes, bool keep_axes = true);

// The given positions of one axis. They are a plain view if they are evenly spaced or evenly repeated.
Value take(const Value& x, int axis, const Integers& positions);

// Consecutive parts of an axis, which they must fill.
Values parts_of(const Value& x, int axis, const Sizes& sizes);

// One position of an axis, without that axis; and the reverse, for several.
Value item(const Value& x, int axis, const Size& position);
Value stack(const std::vector<Value>& items, int axis);

Value moved_axis(const Value& x, int from, int to);

// An input that is a shape: of no more axes than a tensor may have, and with no negative size.
Sizes shape_input(Call& call, size_t i);

// Between [N, C, spatial...] and [N, spatial..., C].
Value channels_last(const Value& x);
Value channels_first(const Value& x);

// The rest are defined beside the operators that they come from.

using Activation = std::function<Expr(const Expr&)>;

// One that an attribute names. `parameter(0)` is asked for its alpha and `parameter(1)` for its beta, if it has them.
Activation named_activation(std::string_view name, const std::function<std::optional<double>(size_t)>& parameter);
inline Expr leaky(const Expr& x, double slope) { return select(x < 0, x * slope, x); }

// Applies the activation that a com.microsoft fusion names in its attributes.
Value fused_activation(Call& call, const Value& x);

// Indices into an axis of `extent` as int64, checked, with the negative ones resolved.
Value positions_of(Call& call, const Value& indices, const Size& extent);
Value gather_axis(Call& call, const Value& x, const Value& indices, int axis);
// GatherElements, and its demand on shapes.
Value elements_at(const Value& x, int axis, const Value& positions);
void require_elements_fit(const Value& x, int axis, const Value& positions);

// MatMul, which also takes vectors.
Value multiply(const Value& a, const Value& b);

Value softmax(const Value& x, int axis);
Value log_softmax(const Value& x, int axis);
// Applies one of those with the meaning that `axis` has at `opset`.
Value normalised_along(const Value& x, int64_t axis, int64_t opset, Value (*normalise)(const Value&, int axis));

}  // namespace camber::onnx
