// Whole-tensor operations, each a few lines over the primitives. Importers and pipelines build graphs with these.
//
// Shapes or types that do not fit are bad input, and run-time sizes that may not fit are demanded to. Axes are already
// in [0, rank). A result with no elements becomes an empty constant, and a reduction over none becomes its identity.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "compiler/ir/reductions.h"

namespace camber::ir {

// A node together with the graph that is being built.
struct Value {
  Graph* graph = nullptr;
  NodeId id = -1;

  const Sizes& shape() const { return (*graph)[id].shape; }
  DType dtype() const { return (*graph)[id].dtype; }
  int rank() const { return static_cast<int>(shape().size()); }
  Size size() const { return shape().count(); }

  // The element at a position that lies inside the shape. Run-time sizes are not trusted to keep it there.
  Expr at(const Indices& position) const;
  // The same for a position in a larger shape, under NumPy's broadcasting.
  Expr broadcast_at(const Indices& position) const;
};

using ElementAt = std::function<Expr(const Indices& position)>;

Value input(Graph& graph, const std::string& name, DType declared_dtype, const Sizes& shape);
Value constant(Graph& graph, Tensor data);
Value map(Graph& graph, const Sizes& shape, DType dtype, const ElementAt& element);

// The size that an int64 scalar holds, which must lie in `range`.
Size stored_size(const Value& scalar, const Interval& range);

Value filled(Graph& graph, const Sizes& shape, const Expr& value);

// Combines `element(position, inner)` over every position `inner` of `reduced`. A kind with two values adds their axis.
Value reduce(Graph& graph, Reduce::Kind kind, const Sizes& shape, const Sizes& reduced, DType dtype,
             const std::function<Expr(const Indices& position, const Indices& inner)>& element);

Sizes broadcast_shape(Graph& graph, const Sizes& a, const Sizes& b);

// A map over broadcast arguments.
Value elementwise(const std::vector<Value>& arguments, const std::function<Expr(const std::vector<Expr>&)>& combine);
Value cast(const Value& x, DType dtype);

Value reshape(const Value& x, const Sizes& shape);
Value transpose(const Value& x, const std::vector<int>& permutation);
Value broadcast_to(const Value& x, const Sizes& shape);
Value slice(const Value& x, int axis, const Size& start, const Size& count, int64_t step = 1);
Value concat(const std::vector<Value>& pieces, int axis);
Value reduce(const Value& x, Reduce::Kind kind, const std::vector<int>& axes, bool keep_axes);

// `x` is [N, H, W, C] and `weights` [O, C / groups, KH, KW]; the result is [N, output_size[0], output_size[1], O].
Value convolve(const Value& x, const Value& weights, const Convolution& convolution,
               const std::array<Size, 2>& output_size);

// Both of rank two or more, with broadcast batch axes. Types other than float32 become a reduction.
Value matmul(const Value& a, const Value& b);

// These two work along any axis. `sort` gives the positions of the first `count` elements in order.
Value scan(const Value& x, Reduce::Kind kind, int axis);
Value sort(const Value& x, int axis, const Size& count, bool descending = false);

// `start` with each of `updates` put at the flat int64 offset that `offset` gives for its position.
Value scatter(const Value& start, const Value& updates, const ElementAt& offset, std::optional<Reduce::Kind> kind = {});

// `candidates` is [rows, N], and `conflict` takes a row, an earlier position and a later one.
Value suppress(const Value& candidates, int64_t limit, const ElementAt& conflict);

// For each position of `rows`, where `holds` does among `length` elements. The last size is the most in any row.
Value filter(Graph& graph, const Sizes& rows, const Size& length, int64_t capacity, const ElementAt& holds);

// Copies the nodes of `part` into `graph`, with `arguments` in place of its inputs, and gives its outputs.
std::vector<Value> splice(Graph& graph, const Graph& part, const std::vector<Value>& arguments);

}  // namespace camber::ir
