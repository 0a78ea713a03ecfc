#include "compiler/onnx/index_checks.h"

#include <algorithm>

#include "artifact/plan.h"
#include "compiler/onnx/ops/common.h"

namespace camber::onnx {

void keep_needed(std::vector<IndexCheck>& checks, const ir::Graph& graph) {
  if (checks.empty()) return;
  std::vector<bool> is_needed(graph.size());
  for (const ir::Port& port : graph.outputs) is_needed[port.node] = true;
  for (ir::NodeId id = graph.size() - 1; id >= 0; --id) {
    if (!is_needed[id]) continue;
    for (const ir::NodeId source : sources_of(graph[id])) is_needed[source] = true;
  }
  std::erase_if(checks, [&](const IndexCheck& check) {
    return std::ranges::none_of(check.results, [&](ir::NodeId id) -> bool { return is_needed[id]; });
  });
}

Value bad_index(const IndexCheck& check) {
  const auto number = [](int64_t value) { return ir::integer_literal(DType::I64, value); };
  const auto if_bad = [&](const Indices&, const Indices& at) {
    const Expr index = check.indices.at(at);
    Expr is_bad = binary(Op::Or, index < number(check.allowed.min), number(check.allowed.max) < index);
    if (check.bound)
      is_bad = binary(Op::And, is_bad, position(at[check.bound->axis]) < only_element(check.bound->length));
    for (const auto& [condition, taken_if] : check.branches) {
      is_bad = binary(Op::And, is_bad, taken_if ? only_element(condition) : unary(Op::Not, only_element(condition)));
    }
    return select(is_bad, binary(Op::Max, index, number(kNoBadIndex + 1)), number(kNoBadIndex));
  };
  return reduce(*check.indices.graph, Combine::Max, {1}, check.indices.shape(), DType::I64, if_bad);
}

}  // namespace camber::onnx
