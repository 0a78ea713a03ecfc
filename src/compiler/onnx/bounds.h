// Values with a static capacity and a run-time length on one axis, such as the result of NonZero.
//
// Operators know nothing of them. Instead each new primitive is examined: one that works row by row inherits the
// bound of what it reads, and any other is refused. Rows past the length may hold anything.
#pragma once

#include <optional>
#include <unordered_map>

#include "compiler/ir/builder.h"

namespace camber::onnx {

// An axis of one position leaves no trace in an index, so its uses could not be followed.
inline constexpr int64_t kLeastCapacity = 2;

struct Bound {
  int axis = 0;
  ir::Value length;  // an int64 scalar
};

class Bounds {
 public:
  explicit Bounds(ir::Graph& graph) : graph_(graph) {}

  // For a node that has just been added.
  ir::Value mark(const ir::Value& value, const Bound& bound);

  // Both first examine the nodes that were added since the last call.
  void propagate();
  std::optional<Bound> of(const ir::Value& value);

 private:
  std::optional<Bound> inherited_by(const ir::Node& node) const;

  ir::Graph& graph_;
  std::unordered_map<ir::NodeId, Bound> bounds_;
  ir::NodeId examined_ = 0;
};

[[noreturn]] void reject_bounded_use();

// The elements within the length, densely from the front, and then zeros.
ir::Value compacted(const ir::Value& x, const Bound& bound);

}  // namespace camber::onnx
