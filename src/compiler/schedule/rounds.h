// The rows that each node of a CPU's fusion group computes in each round, and the line buffers that hold them.
#pragma once

#include "compiler/schedule/footprint.h"
#include "compiler/schedule/rows.h"

namespace camber::codegen {

// A node that can be computed a band at a time.
struct BandedNode {
  const ScheduledNode* scheduled;
  RowLayout rows;
  Footprint footprint;

  // The elements of `producer` that these rows read.
  std::optional<ir::Interval> reads(ir::NodeId producer, const Rows& band) const {
    return footprint.in(producer, band.first * rows.size, band.end * rows.size);
  }
};

// Nothing outside reads any of `nodes` but the last. The group has no nodes yet.
FusionGroup plan_rounds(std::span<const BandedNode* const> nodes, int64_t tasks, int64_t rounds_per_task);

// Adds the nodes. Line buffers that keep no rows from one round to the next take turns in the same memory.
void place_line_buffers(const ir::Graph& graph, std::span<const BandedNode* const> nodes, FusionGroup& group);

}  // namespace camber::codegen
