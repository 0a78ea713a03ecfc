// Which nodes share a launch. A launch costs a GPU more than most layers do at batch 1, so there are two ways to share.
//
// A chain is a run of small nodes in which each band of a node needs only the same band of the earlier ones. One block
// then takes one band through them all, with a barrier between nodes. Softmax, normalisation, attention over few tokens
// and small heads become chains without being recognised.
//
// A wave is all the chains whose sources are ready at the same time, each on blocks of its own. That merges sibling
// heads, and runs independent branches side by side.
#pragma once

#include "compiler/backends/gpu/contraction.h"
#include "compiler/backends/gpu/grid.h"

namespace camber::codegen {

struct Chain {
  std::vector<ir::NodeId> members;  // in order
  std::vector<ir::NodeId> results;  // those that are kept in memory; the others stay in the block's shared memory
  std::vector<ir::NodeId> sources;  // the other nodes that they read
  int64_t bands = 0;                // none for a node on its own
};

using Wave = std::vector<Chain>;

// Every computed node in exactly one chain, in an order in which the waves can run.
std::vector<Wave> find_waves(const ir::Graph& graph, const Gpu& gpu);

// The offset within a band of `source`, of an offset within the whole.
ir::Index within_band(const ir::Index& offset, const ir::Node& source, int64_t bands);

}  // namespace camber::codegen
