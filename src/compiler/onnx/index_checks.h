// What can be found wrong only as a step runs: an index out of range, or sizes that the data decides and that do not
// fit. Kernels clamp, so that no access strays; a check finds the fault, and the runtime then fails the step.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "compiler/ir/loop_builder.h"

namespace camber::onnx {

struct IndexCheck {
  ir::Value fault;                  // one int64: a value that is wrong, or kNoBadIndex
  std::string demand;               // the start of the error's message
  std::vector<ir::NodeId> results;  // of the node
};

ir::Value index_outside(const ir::Value& indices, const ir::Size& least, const ir::Size& most);
ir::Value fault_where(ir::Graph& graph, const ir::Expr& condition, const ir::Expr& value);

// Checks that were made inside a loop come to give a fault of any of its trips.
void carry_out_of(ir::LoopBuilder& loop, std::span<IndexCheck> checks);

// Drops the checks of nodes that no output needs.
void keep_needed(std::vector<IndexCheck>& checks, const ir::Graph& graph);

}  // namespace camber::onnx
