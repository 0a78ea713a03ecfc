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
  Shape shape;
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

}  // namespace

void choose_layouts(Graph& graph) {
  for (NodeId id = 0, count = graph.size(); id < count; ++id) {
    Node& node = graph[id];
    node = with_views_inlined(graph, std::move(node));
    if (is_view(node) || !(node.is<Map>() || node.is<Reduce>())) continue;
    const std::vector<int> order = source_order(graph, node);
    if (std::ranges::is_sorted(order)) continue;

    const NodeId stored = graph.add(permuted(node, order));
    Indices position;
    for (const int axis : order) position.push_back(Index::axis(axis, node.shape[axis]));
    node.primitive = Map{};
    node.operands.clear();
    node.result = load(stored, node.dtype, flatten(position, graph[stored].shape));
  }
}

}  // namespace camber::passes
