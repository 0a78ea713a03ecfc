#include "compiler/ir/graph.h"

#include <algorithm>

#include "compiler/ir/rewrite.h"

namespace camber::ir {

NodeId Graph::add(Node node) {
  nodes.push_back(std::move(node));
  return size() - 1;
}

std::vector<NodeId> sources_of(const Node& node) {
  std::vector<NodeId> sources;
  const auto collect = [&](const Expr& expr) {
    for (const Expr& read : loads_of(expr)) {
      if (std::ranges::find(sources, read->source) == sources.end()) sources.push_back(read->source);
    }
  };
  for (const Operand& operand : node.operands) collect(operand.value);
  if (node.result) collect(node.result);
  if (node.length) collect(node.length);
  return sources;
}

Node replace_loads(Node node, const std::function<Expr(const Expr& load)>& replace) {
  const auto on_loads = [&](const Expr& read) { return read->op == Op::Load ? replace(read) : read; };
  for (Operand& operand : node.operands) operand.value = replace_reads(operand.value, on_loads);
  if (node.result) node.result = replace_reads(node.result, on_loads);
  if (node.length) node.length = replace_reads(node.length, on_loads);
  return node;
}

std::vector<std::vector<NodeId>> users_of(const Graph& graph) {
  std::vector<std::vector<NodeId>> users(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const NodeId source : sources_of(graph[id])) users[source].push_back(id);
  }
  for (const Port& port : graph.outputs) users[port.node].push_back(kCaller);
  return users;
}

}  // namespace camber::ir
