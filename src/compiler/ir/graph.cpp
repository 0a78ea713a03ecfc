#include "compiler/ir/graph.h"

#include <algorithm>

namespace camber::ir {

NodeId Graph::add(Node node) {
  nodes.push_back(std::move(node));
  return size() - 1;
}

std::vector<Size::Factor> symbols_of(const Node& node) {
  std::vector<Size::Factor> symbols;
  const auto add = [&](const Size& size) {
    for (const Size::Factor& symbol : size.factors()) {
      if (std::ranges::count(symbols, symbol->fingerprint, &Symbol::fingerprint) == 0) symbols.push_back(symbol);
    }
  };
  const auto collect = [&](const Sizes& domain, const Expr& expr) {
    std::ranges::for_each(domain, add);
    if (!expr || !expr->uses_sizes) return;
    for (const Expr& part : parts_of(expr)) {
      add(part->extent);
      for_each_atom(part->index, [&](const Atom& atom) { add(atom.size); });
    }
  };
  collect(node.shape, node.result);
  for (const Operand& operand : node.operands) collect(operand.domain, operand.value);
  return symbols;
}

bool has_run_time_sizes(const Node& node) {
  const auto varies = [](const Operand& operand) { return !operand.domain.is_constant() || operand.value->uses_sizes; };
  return !node.shape.is_constant() || (node.result && node.result->uses_sizes) ||
         std::ranges::any_of(node.operands, varies);
}

std::vector<NodeId> sources_of(const Graph& graph, const Node& node) {
  std::vector<NodeId> sources;
  if (!node.result) return sources;
  const auto add = [&](NodeId source) {
    if (std::ranges::find(sources, source) == sources.end()) sources.push_back(source);
  };
  const auto collect = [&](const Expr& expr) {
    for (const Expr& read : loads_of(expr)) add(read->source);
  };
  for (const Operand& operand : node.operands) collect(operand.value);
  collect(node.result);
  for (const Size::Factor& symbol : symbols_of(node)) {
    for (const int number : symbol->stored) add(graph.sizes[number].node);
  }
  return sources;
}

Node replace_sizes(Node node, const ReplaceSize& replace) {
  const auto update = [&](Sizes& domain, Expr& expr) {
    for (Size& size : domain) size = size.is_constant() ? size : replace(size);
    if (expr) expr = replace_sizes(expr, replace);
  };
  update(node.shape, node.result);
  for (Operand& operand : node.operands) update(operand.domain, operand.value);
  return node;
}

Node replace_loads(Node node, const std::function<Expr(const Expr& load)>& replace) {
  const auto on_loads = [&](const Expr& read) { return read->op == Op::Load ? replace(read) : read; };
  for (Operand& operand : node.operands) operand.value = replace_reads(operand.value, on_loads);
  if (node.result) node.result = replace_reads(node.result, on_loads);
  return node;
}

std::vector<std::vector<NodeId>> users_of(const Graph& graph) {
  std::vector<std::vector<NodeId>> users(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const NodeId source : sources_of(graph, graph[id])) users[source].push_back(id);
  }
  for (const Port& port : graph.outputs) users[port.node].push_back(kCaller);
  return users;
}

}  // namespace camber::ir
