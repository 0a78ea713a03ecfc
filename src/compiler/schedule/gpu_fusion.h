// Fusion where the cost is the launch, which at batch 1 takes longer than most layers do. There are two ways to share
// one.
//
// A fusion group is a run of small nodes in which each band needs only the same band of the earlier ones. One block
// takes one band through them all, with a barrier between nodes. Then all the groups whose sources are ready at the
// same time run side by side, each on blocks of its own, which merges sibling heads and independent branches.
#pragma once

#include "compiler/schedule/schedule.h"

namespace camber::codegen {

// `nodes` has an entry for every node of the graph, with the micro-kernel that it would take alone.
std::vector<ScheduledLaunch> fuse_for_gpu(const ir::Graph& graph, const Target& target,
                                          const std::vector<ScheduledNode>& nodes);

}  // namespace camber::codegen
