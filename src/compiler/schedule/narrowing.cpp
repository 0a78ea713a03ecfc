#include "compiler/schedule/narrowing.h"

#include <algorithm>

#include "compiler/ir/access.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen {
namespace {

using namespace ir;

// Whether the value is always an element of some source, or a literal, and no element decides which.
bool only_picks(const Expr& value) {
  return std::ranges::all_of(parts_of(value), [](const Expr& part) {
    return part->op == Op::Load || part->op == Op::Select || part->op == Op::InRange || part->op == Op::Literal;
  });
}

// One more rounding costs a sum of rounded operands little, and a maximum does not magnify it.
bool pools_rounded_sums(const Graph& graph, const Node& node) {
  if (!node.is<Reduce>() || node.as<Reduce>().kind != Reduce::Kind::Max || node.result->op != Op::Accumulator)
    return false;
  const Expr& terms = node.operands[0].value;
  return only_picks(terms) && std::ranges::all_of(loads_of(terms), [&](const Expr& read) {
           return graph[read->source].arithmetic == kFloat16Arithmetic;
         });
}

Tensor narrowed(const Tensor& weights) {
  std::vector<Half> halves(weights.size());
  for (int64_t offset = 0; offset < std::ssize(halves); ++offset)
    halves[offset] = Half(weights.stored_at<float>(offset));
  return Tensor::of(DType::F16, weights.shape(), std::move(halves));
}

std::vector<Node*> narrowable_nodes(Graph& graph) {
  if (std::ranges::count(graph.nodes, kFloat16Arithmetic, &Node::arithmetic) == 0) return {};
  std::vector<bool> is_needed_whole(graph.size());
  const auto need_whole = [&](const Expr& expr) {
    for (const Expr& read : loads_of(expr)) is_needed_whole[read->source] = true;
  };
  for (const Port& port : graph.outputs) is_needed_whole[port.node] = true;
  for (const Node& node : graph.nodes) {
    if (node.result) need_whole(node.result);
    const bool rounds = node.arithmetic == kFloat16Arithmetic;
    if (pools_rounded_sums(graph, node)) continue;
    for (const Operand& operand : node.operands) {
      if (!rounds || !only_picks(operand.value)) need_whole(operand.value);
    }
  }
  std::vector<Node*> nodes;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!is_needed_whole[id] && storage_type(graph[id]) == DType::F32) nodes.push_back(&graph[id]);
  }
  return nodes;
}

}  // namespace

void narrow_weights(Graph& graph) {
  for (Node* node : narrowable_nodes(graph)) {
    if (node->is<Constant>()) node->primitive = Constant{narrowed(node->as<Constant>().data)};
  }
}

void narrow_results(Graph& graph) {
  for (Node* node : narrowable_nodes(graph)) {
    // A loop's update, which nothing loads, is written where its variable lies.
    if (!node->is<Constant>() && !node->is<Input>() && !belongs_to_loop(*node)) node->dtype = DType::F16;
  }
}

}  // namespace camber::codegen
