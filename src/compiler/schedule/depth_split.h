// A contraction with too few results to fill a GPU, as a batch of shallower ones and a map that adds them up.
#pragma once

#include <map>

#include "compiler/ir/graph.h"

namespace camber::codegen {

// Each count divides the depth of its node. Gives the new id of every node, which for one that is split is the id of
// the batch; the map follows it. No other order changes, so the constants keep their places.
std::vector<ir::NodeId> split_depths(ir::Graph& graph, const std::map<ir::NodeId, int64_t>& parts);

}  // namespace camber::codegen
