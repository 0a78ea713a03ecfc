// Indices that are known only at run time. Kernels clamp them, so that no access strays; a check finds one that was
// out of range, and the runtime then fails the step.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/onnx/bounds.h"

namespace camber::onnx {

// A branch of an If whose condition is known only at run time.
struct Branch {
  ir::Value condition;
  bool taken_if = true;
};

struct IndexCheck {
  ir::Value indices;  // int64
  ir::Interval allowed;
  std::string demand;  // the start of the error's message
  std::optional<Bound> bound;
  std::vector<Branch> branches;     // that the node lies in
  std::vector<ir::NodeId> results;  // of the node
};

// Drops the checks of nodes that no output needs.
void keep_needed(std::vector<IndexCheck>& checks, const ir::Graph& graph);

// One int64: an index that is out of range, or kNoBadIndex.
ir::Value bad_index(const IndexCheck& check);

}  // namespace camber::onnx
