#include "compiler/schedule/variations.h"

#include <algorithm>

#include "compiler/schedule/selection.h"

namespace camber::codegen {
namespace {

// Sizing the tiles for more cores makes them smaller, and for fewer larger.
std::vector<ScheduledLaunch> in_other_blocks(const Schedule& schedule, const ScheduledLaunch& launch) {
  std::vector<ScheduledLaunch> found;
  for (const int64_t threads : {256, 128, 64}) {
    for (const double crowding : {1.0, 4.0, 0.25}) {
      if (schedule.target.kind == Target::Kind::Cpu || (threads == launch.threads && crowding == 1)) continue;
      ScheduledLaunch& other = found.emplace_back(launch);
      other.threads = threads;
      other.cores =
          divide_up(static_cast<int64_t>(static_cast<double>(launch.cores * launch.threads) * crowding), threads);
      choose_tilings(schedule, other);
    }
  }
  return found;
}

// The other values that one field of a node can take.
std::vector<ScheduledNode> node_variations(const Site& site, Field field) {
  std::vector<ScheduledNode> found;
  const auto add = [&](const Tiling& tiling) {
    if (tiling != site.tiling) found.emplace_back(site.scheduled).tiling = tiling;
  };
  if (field == Field::MicroKernel) {
    for (const MicroKernel* kernel : site.scheduled.candidates) {
      if (kernel == site.scheduled.kernel || cost_at(site, *kernel) == kNever) continue;
      FusionGroup group = site.group;
      ScheduledNode& other = group.nodes[&site.scheduled - site.group.nodes.data()];
      other.kernel = kernel;
      other.tiling = kernel->tilings({site.schedule, site.launch, group, other}).front();
      found.push_back(other);
    }
  } else if (field == Field::Tile) {
    std::ranges::for_each(site.scheduled.kernel->tilings(site), add);
  } else {
    for (const bool doubles : {false, true}) {
      Tiling tiling = site.tiling;
      if (field == Field::Prefetch) tiling.prefetch_bytes *= doubles ? 2 : 0;
      if (field == Field::Unroll && tiling.unroll > 1)
        tiling.unroll = doubles ? 2 * tiling.unroll : divide_up(tiling.unroll, 2);
      add(tiling);
    }
  }
  return found;
}

}  // namespace

std::vector<ScheduledLaunch> variations(const Schedule& schedule, const ScheduledLaunch& launch, Field field) {
  if (field == Field::Block) return in_other_blocks(schedule, launch);
  std::vector<ScheduledLaunch> found;
  for (size_t group = 0; group < launch.groups.size(); ++group) {
    const FusionGroup& own = launch.groups[group];
    for (size_t node = 0; node < own.nodes.size(); ++node) {
      const std::vector<ScheduledNode> others = node_variations({schedule, launch, own, own.nodes[node]}, field);
      found.resize(std::max(found.size(), others.size()), launch);
      for (size_t number = 0; number < others.size(); ++number)
        found[number].groups[group].nodes[node] = others[number];
    }
  }
  return found;
}

}  // namespace camber::codegen
