#include "compiler/onnx/shape_values.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/evaluate.h"
#include "compiler/onnx/size_arithmetic.h"
#include "compiler/onnx/value_ranges.h"

namespace camber::onnx {
namespace {

using namespace ir;

// Far more than arithmetic on shapes takes. Past these, a value is left to be loaded.
constexpr int64_t kMostElements = 64;
constexpr size_t kMostParts = 256;
constexpr int kDeepest = 96;

bool has_few_elements(const Sizes& shape) { return shape.is_constant() && element_count(shape) <= kMostElements; }

Expr element_of(const Operand& operand, int64_t offset) {
  return substitute(operand.value, unflatten(offset, operand.domain));
}

Expr total_of(const Operand& terms, Reduce::Kind kind, int64_t first, int64_t end) {
  Expr total = element_of(terms, first);
  while (++first < end) total = apply(combiner_of(kind), {total, element_of(terms, first)});
  return total;
}

// What the node's primitive computes at an offset, if one short expression says so.
Expr accumulated(const ir::Node& node, int64_t offset) {
  if (node.operands.empty() || !std::ranges::all_of(node.operands, has_few_elements, &Operand::domain)) return {};
  const Operand& first = node.operands[0];
  if (node.is<Scan>()) return total_of(first, node.as<Scan>().kind, offset - offset % node.shape.back(), offset + 1);
  if (node.is<Reduce>() && !has_two_values(node)) {
    const int64_t terms = first.domain.count() / node.shape.count();
    return total_of(first, node.as<Reduce>().kind, offset * terms, (offset + 1) * terms);
  }
  if (!node.is<Scatter>() || node.as<Scatter>().kind) return {};
  Expr value = element_of(first, offset);
  for (int64_t update = 0; update < node.operands[1].domain.count(); ++update) {
    const Expr hits = apply(Op::Equal, {element_of(node.operands[1], update), integer_literal(DType::I64, offset)});
    value = select(hits, element_of(node.operands[2], update), value);
  }
  return value;
}

Expr spelled_out(const ir::Node& node, int64_t offset) {
  const Expr own = has_few_elements(node.shape) ? accumulated(node, offset) : Expr();
  if (!has_few_elements(node.shape) || !(own || node.is<Map>())) return {};
  return replace_reads(substitute(node.result, unflatten(offset, node.shape)),
                       [&](const Expr& read) { return read->op == Op::Accumulator ? own : read; });
}

}  // namespace

std::optional<Size> ShapeValues::size_of(const Expr& value) {
  const Expr plain = unfolded(cast(value, DType::I64), 0);
  if (const std::optional<Size> size = as_size(plain)) return size;
  const auto [least, most] = range_of(plain);
  if (!std::isfinite(least) || !std::isfinite(most)) return std::nullopt;
  const auto [entry, is_new] = stored_.try_emplace(plain->fingerprint);
  if (is_new)
    entry->second = stored_size(filled(graph_, {}, plain), {static_cast<int64_t>(least), static_cast<int64_t>(most)});
  return entry->second;
}

std::optional<Tensor> ShapeValues::constant_value(const Value& value) {
  if (!has_few_elements(value.shape()) || value.size() == 0) return std::nullopt;
  const Index offset = flatten(axes_of(value.shape()), value.shape());
  Expr all;
  for (int64_t number = 0; number < value.size(); ++number) {
    const Expr own = unfolded(load(value.id, value.dtype(), number), 0);
    if (own->op != Op::Literal) return std::nullopt;
    all = all ? select(in_range(offset, number), all, own) : own;
  }
  return evaluate({.primitive = Map{}, .dtype = value.dtype(), .shape = value.shape(), .result = all}, {});
}

Expr ShapeValues::unfolded(const Expr& expr, int depth) {
  return settle(
      replace_reads(expr, [&](const Expr& read) { return read->index.is_constant() ? element(read, depth) : read; }));
}

Expr ShapeValues::element(const Expr& read, int depth) {
  if (const auto found = elements_.find(read->fingerprint); found != elements_.end()) return found->second;
  const ir::Node& node = graph_[read->source];
  if (const std::optional<Tensor> data = has_few_elements(node.shape) ? known_({&graph_, read->source}) : std::nullopt)
    return data->size() == 0 ? read : literal_at(*data, read->index.constant());
  const Expr spelled = depth < kDeepest ? spelled_out(node, read->index.constant()) : Expr();
  const Expr value = spelled ? unfolded(spelled, depth + 1) : read;
  return elements_[read->fingerprint] = parts_of(value).size() <= kMostParts ? value : read;
}

Expr ShapeValues::settle(const Expr& expr) {
  if (expr->arguments.empty()) return expr;
  if (const auto found = settled_.find(expr->fingerprint); found != settled_.end()) return found->second;
  std::vector<Expr> arguments;
  for (const Expr& argument : expr->arguments) arguments.push_back(settle(argument));
  return settled_[expr->fingerprint] = settled(with_arguments(expr, std::move(arguments)));
}

}  // namespace camber::onnx
