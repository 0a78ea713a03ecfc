#include "compiler/emit/program.h"

#include <algorithm>

#include "base/cancellation.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/origins.h"
#include "compiler/schedule/micro_kernel.h"

namespace camber::codegen {

bool Program::add(Launch launch, const Kernel& kernel) {
  throw_if_cancelled();
  const auto [entry, is_new] = numbers_.emplace(kernel.symbol, kernels.size());
  launches.emplace_back(std::move(launch)).kernel = entry->second;
  if (is_new) kernels.push_back(kernel);
  return is_new;
}

std::string label_of(const ir::Graph& graph, const FusionGroup& group) {
  std::string origins;
  const auto add = [&](ir::NodeId id) { origins = ir::joined_origins(std::move(origins), graph[id].origin); };
  for (const ScheduledNode& node : group.nodes) {
    std::ranges::for_each(node.absorbed, add);
    add(node.id);
  }
  return formatted("{} {} {}", joined(group.nodes, "+", [](const ScheduledNode& node) { return node.kernel->name; }),
                   to_string(graph[group.nodes.back().id].shape), origins);
}

uint64_t flops_of(const ir::Graph& graph, const FusionGroup& group) {
  const auto flops_in = [&](ir::NodeId id) {
    const ir::Node& node = graph[id];
    if (has_run_time_sizes(node)) return int64_t{0};
    return is_contraction(node) ? checked_multiply(element_count(node.shape), 2 * sizes_of(node).depth)
                                : element_count(node.operands.empty() ? node.shape : node.operands[0].domain);
  };
  int64_t flops = 0;
  for (const ScheduledNode& node : group.nodes) {
    flops += flops_in(node.id);
    for (const ir::NodeId id : node.absorbed) flops += flops_in(id);
  }
  return flops;
}

}  // namespace camber::codegen
