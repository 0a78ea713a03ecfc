#include "compiler/schedule/schedule.h"

#include <algorithm>

#include "compiler/ir/print.h"
#include "compiler/schedule/micro_kernel.h"

#include "artifact/kernel_abi.h"
#include "compiler/ir/access.h"

namespace camber::codegen {
namespace {

std::string describe_tiling(const Tiling& tiling) {
  std::string text;
  for (const auto& [name, extents] :
       {std::pair("tile", ir::Sizes(tiling.tile)), {"grid", tiling.grid}, {"chunk", tiling.chunk}}) {
    if (!extents.empty()) text += formatted(", {} {}", name, joined(extents, "x"));
  }
  const auto add = [&](bool is_set, const std::string& words) { text += is_set ? ", " + words : ""; };
  add(tiling.stages > 1, formatted("{} stages", tiling.stages));
  add(tiling.splits > 1, formatted("{} {}splits", tiling.splits, tiling.splits_are_adjacent ? "adjacent " : ""));
  add(tiling.unroll > 1, formatted("unroll {}", tiling.unroll));
  add(tiling.strip > 0, formatted("strip {}", tiling.strip));
  add(tiling.prefetch_bytes > 0, formatted("prefetch {}", tiling.prefetch_bytes));
  add(tiling.crosses_rows, "crosses rows");
  add(tiling.packs_left, "packs left");
  add(tiling.is_planar, "planar");
  add(tiling.widens_once, "widens once");
  add(tiling.finishes_in_registers, "finishes in registers");
  add(tiling.prefetches_results, "prefetches results");
  return text;
}

std::string describe_place(const Schedule& schedule, const ScheduledNode& node) {
  if (node.local) {
    return formatted("{} bytes of {}", node.local->bytes,
                     schedule.target.kind == Target::Kind::Cpu ? "line buffer" : "shared memory");
  }
  const Range& place = schedule.places[node.id];
  if (place.space != Space::Arena)
    return formatted("{} {}", place.space == Space::Output ? "output" : "state", place.index);
  return formatted("{} bytes of the arena at {}{}", place.size, place.offset,
                   schedule.images.contains(node.id) ? ", as an image" : "");
}

std::string describe_node(const Schedule& schedule, const ScheduledNode& scheduled) {
  const ir::Node& node = (*schedule.graph)[scheduled.id];
  std::string text = formatted(
      "%{}: {}{} = {}({})  # {}\n", scheduled.id, name_of(node.dtype), to_string(node.shape), scheduled.kernel->name,
      joined(sources_of(*schedule.graph, node), ", ", [](ir::NodeId id) { return formatted("%{}", id); }),
      printable(node.origin));
  text += formatted("        in {}{}\n", describe_place(schedule, scheduled), describe_tiling(scheduled.tiling));
  for (const ir::NodeId id : scheduled.absorbed) text += formatted("        with %{} in registers\n", id);
  return text;
}

}  // namespace

bool FusionGroup::holds(ir::NodeId id) const { return std::ranges::count(nodes, id, &ScheduledNode::id) > 0; }

uint64_t shadow_offset(const Schedule& schedule, ir::NodeId id) {
  const ir::Node& node = (*schedule.graph)[id];
  const bool is_narrowed = node.dtype == DType::F16 && node.result;
  if (schedule.target.kind != Target::Kind::Gpu || !is_narrowed) return 0;
  return schedule.places[id].space == Space::Arena ? round_up<uint64_t>(ir::bytes_at_most(node), abi::kAlignment) : 0;
}

std::vector<ir::NodeId> sources_of(const ir::Graph& graph, const FusionGroup& group) {
  std::vector<ir::NodeId> sources;
  for (const ScheduledNode& node : group.nodes) {
    std::vector<ir::NodeId> computed = node.absorbed;
    computed.push_back(node.id);
    for (const ir::NodeId id : computed) {
      for (const ir::NodeId source : ir::sources_of(graph, graph[id])) {
        const bool is_outside = !group.holds(source) && std::ranges::count(computed, source) == 0;
        if (is_outside && std::ranges::count(sources, source) == 0) sources.push_back(source);
      }
    }
  }
  return sources;
}

std::string describe(const Schedule& schedule) {
  std::string text = formatted("{}: {} launches, {} bytes of arena, {} bytes of weights\n", schedule.target.name,
                               schedule.launches.size(), schedule.arena_bytes, schedule.constants.size());
  for (const Loop& loop : schedule.loops) text += formatted("launches {} to {} are a loop\n", loop.first, loop.end - 1);
  for (int number = 0; const ScheduledLaunch& launch : schedule.launches) {
    text += formatted("\nlaunch {}{}\n", number++,
                      launch.threads > 1 ? formatted(", in blocks of {} threads", launch.threads) : "");
    for (const FusionGroup& group : launch.groups) {
      if (group.band_rows > 0) {
        text += formatted("  fusion group, in bands of up to {} rows over {} tasks\n", group.band_rows, group.bands);
      } else if (group.bands > 0) {
        text += formatted("  fusion group, in {} band(s){}\n", group.bands,
                          group.openings.empty() ? "" : formatted(" over {} tasks", group.openings.size()));
      }
      for (const ScheduledNode& node : group.nodes)
        text += (group.bands > 0 ? "    " : "  ") + describe_node(schedule, node);
    }
  }
  return text;
}

}  // namespace camber::codegen
