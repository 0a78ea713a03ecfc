#include "compiler/ir/graph.h"

#include <algorithm>
#include <limits>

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
  return sources;
}

Node replace_loads(Node node, const std::function<Expr(const Expr& load)>& replace) {
  const auto on_loads = [&](const Expr& read) { return read->op == Op::Load ? replace(read) : read; };
  for (Operand& operand : node.operands) operand.value = replace_reads(operand.value, on_loads);
  if (node.result) node.result = replace_reads(node.result, on_loads);
  return node;
}

Expr identity_of(Reduce::Kind kind, DType dtype) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  switch (kind) {
    case Reduce::Kind::Sum: return literal(dtype, 0);
    case Reduce::Kind::Product: return literal(dtype, 1);
    case Reduce::Kind::Min: return literal(dtype, kInfinity);
    default: return literal(dtype, dtype == DType::Bool ? 0 : -kInfinity);
  }
}

Op combiner_of(Reduce::Kind kind) {
  switch (kind) {
    case Reduce::Kind::Sum: return Op::Add;
    case Reduce::Kind::Product: return Op::Mul;
    case Reduce::Kind::Min: return Op::Min;
    default: return Op::Max;
  }
}

}  // namespace camber::ir
