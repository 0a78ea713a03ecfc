#include "compiler/schedule/gpu_fusion.h"

#include <algorithm>
#include <set>

#include "compiler/ir/contractions.h"
#include "compiler/ir/loops.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/materialise.h"
#include "compiler/schedule/footprint.h"
#include "compiler/schedule/micro_kernel.h"

namespace camber::codegen {
namespace {

using namespace ir;

constexpr size_t kMaxGpuNodes = 8;
constexpr size_t kMaxGroupsInLaunch = 32;
constexpr size_t kMaxWrittenImages = 8;  // what OpenCL promises
constexpr int64_t kLocalAlignment = 16;

// In launches' worth of work. Past these, a node would be quicker alone: with the whole chip, or with its weights
// shared between rows.
constexpr double kMaxBandWork = 1;
constexpr double kMaxContractionWork = 114;
constexpr double kPlainTermCost = 4.5;  // in multiply-adds, for a term of a map or a reduction

bool contains(const std::vector<NodeId>& nodes, NodeId id) { return std::ranges::find(nodes, id) != nodes.end(); }

double term_cost(const Node& node) {
  if (is_contraction(node)) return 1;
  // A load whose place another load gives must wait for that one.
  const auto is_lookup = [](const Expr& read) { return loads_of(read).size() > 1; };
  return kPlainTermCost * static_cast<double>(1 + std::ranges::count_if(loads_of(node.result), is_lookup));
}

// Best first: the most that the chip runs at once, or else the fewest more. Those must have work for all their threads.
std::vector<int64_t> band_counts(const LoopForm& first, const Target& target) {
  const int64_t size = element_count(first.shape);
  const int64_t at_once = 4 * target.cores;
  const int64_t most = std::max(at_once, first.terms() / target.threads);
  std::vector<int64_t> counts;
  for (int64_t divisor = 1; divisor * divisor <= size; ++divisor) {
    if (size % divisor != 0) continue;
    if (divisor <= most) counts.push_back(divisor);
    if (size / divisor <= most && size / divisor != divisor) counts.push_back(size / divisor);
  }
  std::ranges::sort(counts, {}, [&](int64_t count) { return count <= at_once ? -count : count; });
  return counts;
}

class GpuFuser {
 public:
  GpuFuser(const Graph& graph, const Target& target, const std::vector<ScheduledNode>& nodes)
      : graph_(graph),
        target_(target),
        nodes_(nodes),
        users_(users_of(graph)),
        loops_(execution_of(graph).loops),
        group_of_(graph.size()) {}

  std::vector<ScheduledLaunch> run() {
    std::set<NodeId> absorbed;
    for (const ScheduledNode& node : nodes_) absorbed.insert(node.absorbed.begin(), node.absorbed.end());
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (is_computed(id) && !absorbed.contains(id) && graph_[id].shape.count() != 0) add(id);
    }
    const ScheduledLaunch empty{.threads = target_.threads, .cores = target_.cores};
    std::map<int, std::vector<ScheduledLaunch>> by_level;
    for (const Growing& growing : groups_) {
      FusionGroup group = finished(growing);
      std::vector<ScheduledLaunch>& launches = by_level[growing.level];
      if (runs_alone(group)) {
        launches.insert(launches.begin(), empty)->groups.push_back(std::move(group));
        continue;
      }
      if (launches.empty() || !has_room(launches.back(), group)) launches.push_back(empty);
      launches.back().groups.push_back(std::move(group));
    }
    std::vector<ScheduledLaunch> all;
    for (auto& [level, launches] : by_level) std::ranges::move(launches, std::back_inserter(all));
    return all;
  }

 private:
  struct Growing {
    std::vector<NodeId> nodes;
    int level = 0;
    std::vector<int64_t> band_counts;  // that suit every node, once there are two
  };

  bool is_computed(NodeId id) const { return static_cast<bool>(graph_[id].result); }
  bool fuses(NodeId id) const {
    return std::ranges::any_of(nodes_[id].candidates, &MicroKernel::fuses) && !belongs_to_loop(graph_[id]) &&
           !has_run_time_sizes(graph_[id]);
  }

  // The launches of a loop lie together, and its updates have the last of them to themselves.
  void keep_loops_apart(NodeId id) {
    const std::pair stretch(loops_[id], graph_[id].is<Update>());
    if (std::exchange(stretch_, stretch) == stretch) return;
    for (const Growing& group : groups_) least_level_ = std::max(least_level_, group.level + 1);
  }

  // A node can join only the one group that it would otherwise have to wait for.
  void add(NodeId id) {
    keep_loops_apart(id);
    int level = least_level_ - 1;
    std::set<size_t> latest;
    for (const NodeId source : sources_of(graph_, {.nodes = {nodes_[id]}})) {
      if (!is_computed(source) || groups_[group_of_[source]].level < level) continue;
      if (groups_[group_of_[source]].level > level) latest.clear();
      level = groups_[group_of_[source]].level;
      latest.insert(group_of_[source]);
    }
    const bool joined = latest.size() == 1 && level >= least_level_ && join(groups_[*latest.begin()], id);
    group_of_[id] = joined ? *latest.begin() : groups_.size();
    if (!joined) groups_.push_back({.nodes = {id}, .level = level + 1});
  }

  bool join(Growing& group, NodeId id) const {
    const NodeId last = group.nodes.back();
    // Normalisations of one value stay together, or else the branches behind them would be a launch apart.
    const bool follows =
        contains(users_[last], id) || (group.nodes.size() > 1 && graph_[last].is<Map>() && !is_contraction(graph_[id]));
    if (target_.shared_bytes == 0 || group.nodes.size() == kMaxGpuNodes || !follows) return false;
    if (!fuses(last) || !fuses(id)) return false;
    // Sibling heads are better side by side than one behind the other.
    if (is_contraction(graph_[id]) && users_[last].size() > 1) return false;

    Growing longer = group;
    longer.nodes.push_back(id);
    size_t parameters = 0;
    for (const NodeId node : longer.nodes) parameters += 1 + sources_of(graph_, graph_[node]).size();
    if (parameters > passes::kMaxKernelTensors) return false;
    if (group.nodes.size() == 1) longer.band_counts = band_counts(loop_form_of(graph_[last]), target_);
    keep_suitable(longer, id);
    if (group.nodes.size() == 1) keep_suitable(longer, last);
    if (longer.band_counts.empty()) return false;
    group = std::move(longer);
    return true;
  }

  void keep_suitable(Growing& group, NodeId id) const {
    const Footprint footprint(graph_[id]);
    const double work = static_cast<double>(footprint.form().terms()) / static_cast<double>(target_.launch_cost) *
                        term_cost(graph_[id]);
    if (is_contraction(graph_[id]) && work > kMaxContractionWork) group.band_counts.clear();
    std::erase_if(group.band_counts, [&](int64_t bands) {
      return work > kMaxBandWork * static_cast<double>(bands) || !footprint.keeps_to_bands(bands, graph_, group.nodes);
    });
  }

  FusionGroup finished(const Growing& growing) const {
    FusionGroup group{.bands = growing.band_counts.empty() ? 0 : growing.band_counts.front()};
    int64_t offset = 0;
    for (const NodeId id : growing.nodes) {
      ScheduledNode& node = group.nodes.emplace_back(nodes_[id]);
      const bool is_private =
          std::ranges::all_of(users_[id], [&](NodeId user) { return contains(growing.nodes, user); });
      if (!is_private || group.bands == 0) continue;
      const auto bytes = static_cast<int64_t>(byte_size(graph_[id].result->dtype, graph_[id].shape)) / group.bands;
      if (offset + bytes > target_.fused_bytes) continue;
      node.local = {offset, bytes};
      offset += round_up(bytes, kLocalAlignment);
    }
    return group;
  }

  bool runs_alone(const FusionGroup& group) const {
    const ScheduledNode& first = group.nodes.front();
    return target_.has(kUniformBarriers) && group.bands == 0 &&
           (first.kernel->loops_over_barriers || has_run_time_sizes(graph_[first.id]));
  }

  size_t parameters_of(const FusionGroup& group) const {
    const auto is_stored = [](const ScheduledNode& node) { return !node.local; };
    return std::ranges::count_if(group.nodes, is_stored) + sources_of(graph_, group).size();
  }

  bool has_room(const ScheduledLaunch& launch, const FusionGroup& group) const {
    if (runs_alone(launch.groups.front())) return false;
    if (launch.groups.size() == (target_.has(kImages) ? kMaxWrittenImages : kMaxGroupsInLaunch)) return false;
    size_t parameters = parameters_of(group);
    for (const FusionGroup& other : launch.groups) parameters += parameters_of(other);
    return parameters <= passes::kMaxKernelTensors;
  }

  const Graph& graph_;
  const Target& target_;
  const std::vector<ScheduledNode>& nodes_;
  std::vector<std::vector<NodeId>> users_;
  std::vector<int> loops_;
  std::pair<int, bool> stretch_ = {kNoLoop, false};  // the loop of the last node, and whether it was an update
  int least_level_ = 0;
  std::vector<size_t> group_of_;
  std::vector<Growing> groups_;
};

}  // namespace

std::vector<ScheduledLaunch> fuse_for_gpu(const Graph& graph, const Target& target,
                                          const std::vector<ScheduledNode>& nodes) {
  return GpuFuser(graph, target, nodes).run();
}

}  // namespace camber::codegen
