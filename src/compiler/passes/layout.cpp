#include "compiler/passes/layout.h"

#include <algorithm>

#include "compiler/ir/access.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/inlining.h"

namespace camber::passes {
namespace {

using namespace ir;

// The axes that have more than one position, slowest in the principal source first. Empty if the source does not say.
std::vector<int> source_order(const Graph& graph, const Node& node) {
  const Expr principal = principal_load(graph, node.is<Map>() ? node.result : node.operands[0].value);
  std::vector<int> order;
  for (int axis = 0; axis < std::ssize(node.shape); ++axis) {
    if (node.shape[axis] == 1) continue;
    if (!principal || !principal->uses(axis)) return {};
    order.push_back(axis);
  }
  std::ranges::sort(order, {}, [&](int axis) { return std::pair(-pace(principal->index, axis), axis); });
  return order;
}

Node permuted(Node node, const std::vector<int>& order) {
  const size_t old_rank = node.shape.size();
  Indices old_axes(old_rank);
  Sizes shape;
  for (const int axis : order) {
    old_axes[axis] = Index::axis(static_cast<int>(shape.size()), node.shape[axis]);
    shape.push_back(node.shape[axis]);
  }
  node.shape = shape;
  node.result = substitute(node.result, old_axes);
  if (node.is<Reduce>()) {
    Operand& body = node.operands[0];
    for (size_t axis = old_rank; axis < body.domain.size(); ++axis) {
      old_axes.push_back(Index::axis(static_cast<int>(shape.size()), body.domain[axis]));
      shape.push_back(body.domain[axis]);
    }
    body = {shape, substitute(body.value, old_axes)};
  }
  return node;
}

// A least or a greatest element is the same in any order, so its terms are read as they are stored.
void reduce_in_storage_order(const Graph& graph, Node& node) {
  const Reduce::Kind kind = node.as<Reduce>().kind;
  Operand& terms = node.operands[0];
  const Expr principal = principal_load(graph, terms.value);
  if ((kind != Reduce::Kind::Min && kind != Reduce::Kind::Max) || !principal) return;
  std::vector<int> order;
  for (auto axis = static_cast<int>(node.shape.size()); axis < std::ssize(terms.domain); ++axis) {
    if (terms.domain[axis] != 1) order.push_back(axis);
  }
  const std::vector<int> places = order;
  std::ranges::sort(order, {}, [&](int axis) { return std::pair(-pace(principal->index, axis), axis); });
  if (order == places) return;
  Sizes domain = terms.domain;
  Indices old_axes = axes_of(domain);
  for (size_t i = 0; i < order.size(); ++i) {
    domain[places[i]] = terms.domain[order[i]];
    old_axes[order[i]] = Index::axis(places[i], domain[places[i]]);
  }
  terms = {domain, substitute(terms.value, old_axes)};
}

// The right operand is the one that gets packed, so that should be the constant one, or else the smaller.
bool is_better_transposed(const Graph& graph, const Node& matmul) {
  constexpr int64_t kFewestColumns = 8;
  constexpr int64_t kAmpleRows = 64;  // to pay for any packing, and a softmax after it then runs along its rows
  const auto is_constant = [&](const Operand& operand) { return loads_only_constants(graph, operand.value); };
  const int row_axis = static_cast<int>(matmul.shape.size()) - 2;
  const int64_t rows = matmul.shape[row_axis].typical();
  const int64_t columns = matmul.shape.back().typical();
  if (is_constant(matmul.operands[1]) || (rows < kFewestColumns && columns >= rows)) return false;
  if (is_constant(matmul.operands[0])) return true;
  const Expr right = principal_load(graph, matmul.operands[1].value);
  return right && rows < std::min(columns, kAmpleRows) &&
         pace(right->index, row_axis) < pace(right->index, row_axis + 1);
}

Operand with_axes_swapped(Operand operand) {
  std::iter_swap(operand.domain.end() - 1, operand.domain.end() - 2);
  Indices position = axes_of(operand.domain);
  std::iter_swap(position.end() - 1, position.end() - 2);
  return {operand.domain, substitute(operand.value, position)};
}

// Stores `stored` in place of node `id`, which becomes a view of it. `position` is over the axes of that view.
void store_as(Graph& graph, NodeId id, Node stored, const Indices& position) {
  const Index offset = flatten(position, stored.shape);
  Node& node = graph[id];
  node.result = load(graph.add(std::move(stored)), node.dtype, offset);
  node.primitive = Map{};
  node.operands.clear();
}

void transpose_matmul(Graph& graph, NodeId id) {
  Node matmul = graph[id];
  Indices position = axes_of(matmul.shape);
  std::iter_swap(position.end() - 1, position.end() - 2);
  const Operand result = with_axes_swapped({matmul.shape, matmul.result});
  matmul.operands = {with_axes_swapped(matmul.operands[1]), with_axes_swapped(matmul.operands[0])};
  matmul.shape = result.domain;
  matmul.result = result.value;
  store_as(graph, id, std::move(matmul), position);
}

}  // namespace

void choose_layouts(Graph& graph) {
  for (NodeId id = 0, count = graph.size(); id < count; ++id) {
    Node& node = graph[id];
    node = with_views_inlined(graph, std::move(node));
    if (node.is<MatMul>() && is_better_transposed(graph, node)) transpose_matmul(graph, id);
    if (node.is<Reduce>()) reduce_in_storage_order(graph, node);
    if (is_view(node) || !(node.is<Map>() || node.is<Reduce>())) continue;
    const std::vector<int> order = source_order(graph, node);
    if (std::ranges::is_sorted(order)) continue;

    Indices position;
    for (const int axis : order) position.push_back(Index::axis(axis, node.shape[axis]));
    store_as(graph, id, permuted(node, order), position);
  }
}

}  // namespace camber::passes
