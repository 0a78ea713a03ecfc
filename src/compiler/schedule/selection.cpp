#include "compiler/schedule/selection.h"

#include <algorithm>

#include "compiler/ir/contractions.h"

namespace camber::codegen {

using namespace ir;

MicroKernels eligible_kernels(const MicroKernels& table, const Graph& graph, const Node& node, const Target& target,
                              Precision precision) {
  const bool is_wide = has_wide_sums(node);
  const auto has_types = [&](const MicroKernel& row) {
    if (row.precision == Precision::Fast) return precision == Precision::Fast && node.arithmetic == kFloat32Arithmetic;
    if (row.arithmetic == kFloat32Arithmetic) return !is_wide;
    return row.arithmetic == node.arithmetic ||
           (row.arithmetic.sums == DType::I32 && node.arithmetic == kInt16Arithmetic);
  };
  // Neighbouring rows often share a test, which may go through all the weights.
  decltype(MicroKernel::accepts) last_test = nullptr;
  bool is_accepted = true;
  MicroKernels eligible;
  for (const MicroKernel* row : table) {
    if ((row->operations & operation_of(node)) == 0 || !target.has(row->needs) || !has_types(*row)) continue;
    if (std::exchange(last_test, row->accepts) != row->accepts)
      is_accepted = row->accepts == nullptr || row->accepts(graph, node);
    if (is_accepted) eligible.push_back(row);
  }
  return eligible;
}

double cost_at(const Site& site, const MicroKernel& kernel) {
  const bool shares_barriers = site.target.has(kUniformBarriers) && site.launch.groups.size() > 1;
  if ((site.group.bands > 0 && !kernel.fuses) || (shares_barriers && kernel.loops_over_barriers)) return kNever;
  return kernel.cost(site);
}

const MicroKernel* cheapest_kernel(const Site& site, std::string_view preferred) {
  const MicroKernel* cheapest = nullptr;
  double least = kNever;
  for (const MicroKernel* kernel : site.scheduled.candidates) {
    double cost = cost_at(site, *kernel);
    if (cost < kNever && kernel->name == preferred) cost = 0;
    if (cost < least) std::tie(cheapest, least) = std::pair(kernel, cost);
  }
  ensure(cheapest != nullptr, "the table has a micro-kernel for every node");
  return cheapest;
}

void choose_tilings(const Schedule& schedule, ScheduledLaunch& launch, std::string_view preferred) {
  for (FusionGroup& group : launch.groups) {
    for (ScheduledNode& node : group.nodes) {
      const Site site(schedule, launch, group, node);
      node.kernel = cheapest_kernel(site, preferred);
      node.tiling = node.kernel->tilings(site).front();
    }
  }
}

std::map<NodeId, int64_t> depth_parts_in(const Schedule& schedule) {
  std::map<NodeId, int64_t> found;
  for (const ScheduledLaunch& launch : schedule.launches) {
    for (const FusionGroup& group : launch.groups) {
      const ScheduledNode& node = group.nodes.front();
      for (const MicroKernel* row : node.candidates) {
        if (row->depth_parts == nullptr || group.bands > 0) continue;
        if (const int64_t parts = row->depth_parts({schedule, launch, group, node}); parts > 1) found[node.id] = parts;
      }
    }
  }
  return found;
}

}  // namespace camber::codegen
