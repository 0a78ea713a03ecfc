#include "compiler/passes/weight_scales.h"

#include <cmath>
#include <map>

#include "compiler/ir/contractions.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/inlining.h"

namespace camber::passes {
namespace {

using namespace ir;

bool scales_packed_weights(const Graph& graph, const Node& node) {
  if (!node.is<Map>() || node.result->op != Op::Mul || node.dtype != DType::F32) return false;
  const Expr& weight = node.result->arguments[0];
  const Expr& scale = node.result->arguments[1];
  int exponent = 0;
  return weight->op == Op::Load && graph[weight->source].is<Constant>() &&
         graph[weight->source].as<Constant>().is_packed && scale->op == Op::Literal &&
         std::frexp(std::get<double>(scale->literal), &exponent) == 0.5;
}

}  // namespace

void hoist_weight_scales(Graph& graph) {
  std::map<NodeId, NodeId> plain_twins;  // which micro-kernels may rearrange
  const auto plain = [&](NodeId packed) {
    const auto [entry, is_new] = plain_twins.emplace(packed, graph.size());
    if (is_new) std::get<Constant>(graph[graph.add(graph[packed])].primitive).is_packed = false;
    return entry->second;
  };
  for (NodeId id = 0, count = graph.size(); id < count; ++id) {
    Node& node = graph[id];
    if (!is_contraction(node)) continue;
    for (Operand& operand : node.operands) {
      if (operand.value->op != Op::Load || !scales_packed_weights(graph, graph[operand.value->source])) continue;
      const Expr scale = graph[operand.value->source].result->arguments[1];
      const Expr weight = element_of(graph[operand.value->source], operand.value->index)->arguments[0];
      operand.value = load(plain(weight->source), DType::F32, weight->index);
      node.result =
          replace_reads(node.result, [&](const Expr& read) { return read->op == Op::Load ? read : read * scale; });
    }
  }
}

}  // namespace camber::passes
