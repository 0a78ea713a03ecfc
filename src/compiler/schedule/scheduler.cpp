#include "compiler/schedule/scheduler.h"

#include <algorithm>

#include "base/cancellation.h"
#include "compiler/passes/tidy.h"
#include "compiler/schedule/cpu_fusion.h"
#include "compiler/schedule/depth_split.h"
#include "compiler/schedule/gpu_fusion.h"
#include "compiler/schedule/images.h"
#include "compiler/schedule/memory_plan.h"
#include "compiler/schedule/narrowing.h"
#include "compiler/schedule/packing.h"
#include "compiler/schedule/selection.h"

namespace camber::codegen {

using namespace ir;

namespace {

std::vector<MicroKernels> renumbered(const std::vector<MicroKernels>& candidates, const std::vector<NodeId>& new_ids,
                                     NodeId count) {
  std::vector<MicroKernels> moved(count);
  for (size_t id = 0; id < candidates.size(); ++id) {
    if (new_ids[id] >= 0) moved[new_ids[id]] = candidates[id];
  }
  return moved;
}

}  // namespace

Scheduler::Scheduler(Graph graph, std::vector<StateLink> states, MicroKernels table, std::string preferred)
    : graph_(std::make_shared<Graph>(std::move(graph))),
      states_(std::move(states)),
      table_(std::move(table)),
      preferred_(std::move(preferred)) {}

Schedule Scheduler::schedule(const Target& target, Precision precision) {
  Schedule schedule{.target = target, .graph = graph_};
  const auto format_of = [](const MicroKernel* row) {
    return Format(row->pack, row->arithmetic, row->precision, row->absorbs);
  };

  // The micro-kernel that a node would take alone decides how its weights are packed.
  std::vector<Format> formats(graph_->size());
  std::vector<MicroKernels> candidates(graph_->size());
  for (NodeId id = 0; id < graph_->size(); ++id) {
    if (!(*graph_)[id].result) continue;
    candidates[id] = eligible_kernels(table_, *graph_, (*graph_)[id], target, precision);
    formats[id] = format_of(alone(schedule, id, candidates[id]).kernel);
    std::erase_if(candidates[id], [&](const MicroKernel* row) { return format_of(row) != formats[id]; });
  }
  const Packed& packed = packed_for(formats);
  Graph graph = packed.graph;
  // An image has no room for the shadow that a float16 result needs.
  if (!target.has(kImages)) narrow_results(graph);
  schedule.graph = std::make_shared<Graph>(graph);
  candidates = renumbered(candidates, packed.new_ids, graph.size());
  arrange(schedule, candidates, precision);

  // Only now is it known which nodes share the chip.
  if (const std::map<NodeId, int64_t> parts = depth_parts_in(schedule); !parts.empty()) {
    const std::vector<NodeId> new_ids = split_depths(graph, parts);
    schedule.graph = std::make_shared<Graph>(std::move(graph));
    arrange(schedule, renumbered(candidates, new_ids, schedule.graph->size()), precision);
  }
  plan_memory(schedule, states_);
  return schedule;
}

// A node that has no candidates yet may take any row that suits it.
void Scheduler::arrange(Schedule& schedule, const std::vector<MicroKernels>& candidates, Precision precision) const {
  const Graph& graph = *schedule.graph;
  const Target& target = schedule.target;
  if (target.has(kImages)) schedule.images = choose_images(graph);
  std::vector<ScheduledNode> nodes(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!graph[id].result) continue;
    const MicroKernels& rows = candidates[id];
    nodes[id] =
        alone(schedule, id, rows.empty() ? eligible_kernels(table_, graph, graph[id], target, precision) : rows);
  }
  schedule.launches = (target.kind == Target::Kind::Cpu ? fuse_for_cpu : fuse_for_gpu)(graph, target, nodes);
  for (ScheduledLaunch& launch : schedule.launches) choose_tilings(schedule, launch, preferred_);
}

ScheduledNode Scheduler::alone(const Schedule& schedule, NodeId id, MicroKernels candidates) const {
  const Node& node = (*schedule.graph)[id];
  ScheduledNode scheduled{id, std::move(candidates)};
  const ScheduledLaunch launch{.threads = schedule.target.threads, .cores = schedule.target.cores};
  scheduled.kernel = cheapest_kernel({schedule, launch, {}, scheduled}, preferred_);
  if (scheduled.kernel->absorbs != nullptr) scheduled.absorbed = scheduled.kernel->absorbs(*schedule.graph, node);
  return scheduled;
}

const Scheduler::Packed& Scheduler::packed_for(const std::vector<Format>& formats) {
  if (const auto found = std::ranges::find(packed_, formats, &Packed::formats); found != packed_.end()) return *found;
  Graph graph = *graph_;
  Packer packer(graph);
  for (NodeId id = 0; const auto& [pack, arithmetic, precision, absorbs] : formats) {
    throw_if_cancelled();
    Node& node = graph[id++];
    if (pack != nullptr) pack(packer, node);
    if (precision == Precision::Fast) node.arithmetic = arithmetic;
  }
  std::vector<NodeId> new_ids = passes::renumber(graph);
  narrow_weights(graph);
  return packed_.emplace_back(Packed{formats, std::move(graph), std::move(new_ids)});
}

}  // namespace camber::codegen
