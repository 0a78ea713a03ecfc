// Adds a loop to a graph. Nodes that are built while it exists may read its variables.
#pragma once

#include "compiler/ir/builder.h"

namespace camber::ir {

class LoopBuilder {
 public:
  // It takes a first trip if `condition`, one bool, holds.
  LoopBuilder(const Value& condition, bool is_branch);
  LoopBuilder(const LoopBuilder&) = delete;
  LoopBuilder& operator=(const LoopBuilder&) = delete;
  ~LoopBuilder() { close(); }

  const Value& condition() const { return condition_; }

  Value variable(const Value& initial);
  Value unset_variable(DType dtype, int64_t capacity);

  // After each trip, `value` lies densely in the variable from the offset `start`.
  void update(const Value& variable, const Value& value, const Index& start = 0);

  // Later nodes lie outside the loop.
  void close();

  // The front of a variable after the last trip.
  Value final_value(const Value& variable, const Sizes& shape) const;

 private:
  Value add(Primitive primitive, DType dtype, const Sizes& shape, NodeId source) const;

  Graph& graph_;
  int number_;
  Value condition_;
};

}  // namespace camber::ir
