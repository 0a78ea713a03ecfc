// Fusion where the cost is traffic past the cache.
//
// A task walks down a share of the last node's rows in a few rounds. In each, every other node computes just the rows
// that its users are about to read, and keeps in its line buffer those that they will read again. A thread that runs
// neighbouring tasks just keeps walking, so only a task that starts afresh computes anything twice.
#pragma once

#include "compiler/schedule/schedule.h"

namespace camber::codegen {

// `nodes` has an entry for every node of the graph.
std::vector<ScheduledLaunch> fuse_for_cpu(const ir::Graph& graph, const Target& target,
                                          const std::vector<ScheduledNode>& nodes);

}  // namespace camber::codegen
