#include "compiler/onnx/index_checks.h"

#include <algorithm>

#include "artifact/plan.h"
#include "compiler/ir/loops.h"
#include "compiler/onnx/ops/common.h"

namespace camber::onnx {
namespace {

Expr no_fault() { return ir::integer_literal(DType::I64, kNoBadIndex); }

}  // namespace

Value index_outside(const Value& indices, const Size& least, const Size& most) {
  const auto if_bad = [&](const Indices&, const Indices& at) {
    const Expr index = indices.at(at);
    const Expr is_bad = binary(Op::Or, index < ir::position(least), ir::position(most) < index);
    return select(is_bad, binary(Op::Max, index, ir::integer_literal(DType::I64, kNoBadIndex + 1)), no_fault());
  };
  return reduce(*indices.graph, Combine::Max, {1}, indices.shape(), DType::I64, if_bad);
}

Value fault_where(ir::Graph& graph, const Expr& condition, const Expr& value) {
  return filled(graph, {1}, select(condition, value, no_fault()));
}

void carry_out_of(ir::LoopBuilder& loop, std::span<IndexCheck> checks) {
  for (IndexCheck& check : checks) {
    const Value worst = loop.variable(filled(*check.fault.graph, {1}, no_fault()));
    loop.update(worst, each(Op::Max, worst, check.fault));
    check.fault = loop.final_value(worst, {1});
  }
}

void keep_needed(std::vector<IndexCheck>& checks, const ir::Graph& graph) {
  if (checks.empty()) return;
  std::vector<bool> is_needed(graph.size());
  for (const ir::NodeId id : execution_of(graph).order) is_needed[id] = true;
  std::erase_if(checks, [&](const IndexCheck& check) {
    return std::ranges::none_of(check.results, [&](ir::NodeId id) -> bool { return is_needed[id]; });
  });
}

}  // namespace camber::onnx
