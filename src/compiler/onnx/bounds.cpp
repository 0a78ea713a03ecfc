#include "compiler/onnx/bounds.h"

#include "compiler/ir/rewrite.h"
#include "compiler/onnx/ops/common.h"

namespace camber::onnx {
namespace {

// The axis of `node`, among the first `count`, whose positions are exactly the rows that `read` takes from `source`.
int matching_axis(const ir::Node& node, int count, const Expr& read, const Shape& source, int bounded) {
  const Index row = simplified(unflatten(read->index, source)[bounded]);
  for (int axis = 0; axis < count; ++axis) {
    if (node.shape[axis] == source[bounded] && row == Index::axis(axis, node.shape[axis])) return axis;
  }
  reject_bounded_use();
}

// How many of the node's leading axes are also those of one of its expressions.
int shared_axes(const ir::Node& node, size_t expression) {
  const auto rank = static_cast<int>(node.shape.size());
  if (node.is<ir::Map>() || node.is<ir::Reduce>()) return rank;
  if (node.is<ir::MatMul>()) return expression == 0 ? rank - 1 : rank - 2;
  return node.is<ir::Scan>() || node.is<ir::Sort>() ? rank - 1 : 0;
}

}  // namespace

ir::Value Bounds::mark(const ir::Value& value, const Bound& bound) {
  ensure(value.shape()[bound.axis] >= kLeastCapacity, "a bounded axis shows in indices");
  if (bounds_.empty()) examined_ = value.id;
  bounds_[value.id] = bound;
  return value;
}

void Bounds::propagate() {
  if (bounds_.empty()) return;
  for (; examined_ < graph_.size(); ++examined_) {
    if (bounds_.contains(examined_)) continue;
    const std::optional<Bound> bound = inherited_by(graph_[examined_]);
    if (!bound) continue;
    bounds_[examined_] = *bound;
    const Value x{&graph_, examined_};
    if (size_between(x, 0, bound->axis) > 1) continue;
    graph_[x.id].length =
        only_element(bound->length) * ir::integer_literal(DType::I64, size_between(x, bound->axis + 1, x.rank()));
  }
}

std::optional<Bound> Bounds::of(const ir::Value& value) {
  propagate();
  const auto found = bounds_.find(value.id);
  return found == bounds_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Bound> Bounds::inherited_by(const ir::Node& node) const {
  std::vector<Expr> expressions;
  for (const ir::Operand& operand : node.operands) expressions.push_back(operand.value);
  if (node.result) expressions.push_back(node.result);

  std::optional<Bound> inherited;
  ir::AxisSet other_uses = 0;
  for (size_t i = 0; i < expressions.size(); ++i) {
    const Expr rest = replace_reads(expressions[i], [&](const Expr& read) {
      const auto found = bounds_.find(read->source);
      if (found == bounds_.end()) return read;
      const auto& [axis, length] = found->second;
      const Bound bound = {matching_axis(node, shared_axes(node, i), read, graph_[read->source].shape, axis), length};
      if (inherited && (inherited->axis != bound.axis || inherited->length.id != length.id)) reject_bounded_use();
      inherited = bound;
      return ir::accumulator(read->dtype);  // stands for a value that needs no position
    });
    other_uses |= rest->axes & ((ir::AxisSet{1} << shared_axes(node, i)) - 1);
  }
  if (inherited && (other_uses >> inherited->axis & 1) != 0) reject_bounded_use();
  return inherited;
}

void reject_bounded_use() {
  reject(
      "it needs the length of a result of NonMaxSuppression, NonZero, Compress or Unique, which is known only at run "
      "time and passes only through row-wise operators and gathers; end the model before this node");
}

ir::Value compacted(const ir::Value& x, const Bound& bound) {
  const Expr row = ir::integer_literal(DType::I64, size_between(x, bound.axis + 1, x.rank()));
  const Expr stride = ir::integer_literal(DType::I64, size_between(x, bound.axis, x.rank()));
  const Expr blocks = ir::integer_literal(DType::I64, size_between(x, 0, bound.axis));
  return ir::map(*x.graph, x.shape(), x.dtype(), [&](const Indices& at) {
    const Expr offset = position(flatten(at, x.shape()));
    const Expr block = only_element(bound.length) * row;
    const Expr source = offset / block * stride + binary(Op::Rem, offset, block);
    return select(offset < block * blocks, load(x.id, x.dtype(), lookup(source, x.size())), ir::literal(x.dtype(), 0));
  });
}

}  // namespace camber::onnx
