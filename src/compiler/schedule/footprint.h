// Which part of a producer a band of its consumer reads: the one question behind fusion, on every kind of machine.
//
// The answer follows from the loads' indices, so windows, strides, pools, resizes, batches and heads need no rules of
// their own.
#pragma once

#include "compiler/schedule/loop_form.h"

namespace camber::codegen {

class Footprint {
 public:
  // The consumer must have a loop form.
  explicit Footprint(const ir::Node& consumer);

  // The least and greatest offsets in `producer` that results [first, end) read, if they read it at all.
  std::optional<ir::Interval> in(ir::NodeId producer, int64_t first, int64_t end) const;

  // Whether the results can be cut into so many bands that each reads only the same band of each of `producers`.
  bool keeps_to_bands(int64_t bands, const ir::Graph& graph, const std::vector<ir::NodeId>& producers) const;

  const LoopForm& form() const { return form_; }

 private:
  LoopForm form_;
  std::vector<ir::Expr> loads_;
};

// The offset within a band of `producer`, of an offset within the whole.
ir::Index within_band(const ir::Index& offset, const ir::Node& producer, int64_t bands);

}  // namespace camber::codegen
