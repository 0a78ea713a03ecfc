// Where each node's elements lie while a step runs.
#pragma once

#include "compiler/model.h"
#include "compiler/schedule/constant_pool.h"
#include "compiler/schedule/regions.h"

namespace camber::codegen {

struct MemoryPlan {
  std::vector<Range> places;  // by node
  uint64_t arena_bytes = 0;
};

// The nodes that one launch writes and reads.
struct MemoryUse {
  std::vector<ir::NodeId> results;
  std::vector<ir::NodeId> sources;
};

std::vector<MemoryUse> memory_uses(const ir::Graph& graph, const std::vector<Region>& regions);

// For launches that run one after another, each output having a node of its own. Results share the arena wherever their
// lifetimes allow, and never with a source of the launch that writes them.
MemoryPlan plan_memory(const ir::Graph& graph, const std::vector<MemoryUse>& launches,
                       const std::vector<StateLink>& states, ConstantPool& constants, uint32_t constant_section);

}  // namespace camber::codegen
