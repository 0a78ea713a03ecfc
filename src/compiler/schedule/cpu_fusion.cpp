#include "compiler/schedule/cpu_fusion.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <set>

#include "compiler/ir/access.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/loops.h"
#include "compiler/schedule/rounds.h"
#include "compiler/schedule/row_fusion.h"

namespace camber::codegen {
namespace {

using namespace ir;
using Nodes = std::vector<const BandedNode*>;

constexpr size_t kMaxCpuNodes = 16;
constexpr int64_t kFewestTasks = 4;
constexpr int64_t kMaxRounds = 1024;

// Costs, in multiply-adds.
constexpr double kSpilledByteCost = 3;  // to write it past the cache and read it back
constexpr double kScoreByteCost = 30;   // scores grow with the square of the tokens, so their memory counts too
constexpr double kRefetchedByteCost = 1;
constexpr double kElementCost = 10;  // to load, finish and store it

// Of the tasks, the share that is expected to start afresh: none on one thread, and nearly all on many.
constexpr double kFreshShare = 0.25;

// Of a group's work, the share that it may lose to have more tasks.
constexpr double kShareForThreads = 0.08;

double bytes_of(const Node& node) { return static_cast<double>(bytes_at_most(node)); }

double work_of(const Node& node, const LoopForm& form) {
  const auto terms = static_cast<double>(form.terms());
  if (!is_contraction(node)) return terms * kElementCost;
  return terms + static_cast<double>(element_count(node.shape)) * 2 * kElementCost;
}

// What a dense convolution packs again in each round: the rows that one band shares with the next.
double repacked_elements(const Node& node) {
  if (!node.is<Convolution>() || is_depthwise(node)) return 0;
  const Shape& input = node.operands[0].domain;
  const auto& convolution = node.as<Convolution>();
  const int64_t shared = (node.operands[1].domain[2] - 1) * convolution.dilations[0] + 1 - convolution.strides[0];
  return static_cast<double>(std::max<int64_t>(shared, 0) * input[2] * input[3]);
}

std::optional<BandedNode> banded(const Node& node, const ScheduledNode& scheduled, const Target& target) {
  constexpr int64_t kLeastRowTerms = 16;
  if (std::ranges::none_of(scheduled.candidates, &MicroKernel::fuses) || belongs_to_loop(node) ||
      has_run_time_sizes(node))
    return std::nullopt;
  BandedNode found{&scheduled, RowLayout(node, target), Footprint(node)};
  const int64_t rows = found.rows.count;
  if (rows == 1 || rows > std::numeric_limits<int32_t>::max() || (node.is<MatMul>() && rows < 16)) return std::nullopt;
  if (!is_contraction(node) && found.footprint.form().terms() < kLeastRowTerms * rows) return std::nullopt;
  return found;
}

class CpuFuser {
 public:
  CpuFuser(const Graph& graph, const Target& target, const std::vector<ScheduledNode>& nodes)
      : graph_(graph), target_(target), nodes_(nodes), users_(users_of(graph)), loops_(execution_of(graph).loops) {
    for (NodeId id = 0; id < graph.size(); ++id) banded_.push_back(banded(graph[id], nodes[id], target));
  }

  std::vector<ScheduledLaunch> run() {
    for (NodeId id = 0; id < graph_.size(); ++id) choices_.push_back(best_ending_at(id));
    std::vector<ScheduledLaunch> launches;
    std::vector<bool> is_placed(graph_.size());
    for (NodeId id = graph_.size() - 1; id >= 0; --id) {
      if (is_placed[id] || !graph_[id].result) continue;
      launches.push_back({.groups = {group_ending_at(id)}, .cores = target_.cores});
      for (const ScheduledNode& node : launches.back().groups[0].nodes) is_placed[node.id] = true;
    }
    std::ranges::reverse(launches);
    return launches;
  }

 private:
  // The group that ends at a node, and what it and the groups before it save.
  struct Choice {
    Nodes nodes;
    double saving = 0;
  };

  const Node& node_of(const BandedNode* node) const { return graph_[node->scheduled->id]; }
  double cached_bytes() const { return static_cast<double>(target_.fused_bytes); }
  bool would_spill(const Node& node) const { return bytes_of(node) > cached_bytes(); }

  // A product of two activations, or the large operand of one.
  bool holds_scores(NodeId id) const {
    const auto multiplies_activations = [&](const Node& node) {
      return node.is<MatMul>() && !graph_[node.operands[1].value->source].is<Constant>();
    };
    return multiplies_activations(graph_[id]) || std::ranges::any_of(users_[id], [&](NodeId user) {
             return multiplies_activations(graph_[user]) && bytes_of(graph_[id]) > bytes_of(graph_[user]);
           });
  }

  // Weighs each group with the best that is left for the nodes before it, so a long run is cut at its small tensors.
  Choice best_ending_at(NodeId last) const {
    const auto saving_before = [&](NodeId id) { return id == 0 ? 0 : choices_[id - 1].saving; };
    Choice best{.saving = saving_before(last)};
    if (!banded_[last]) return best;
    Nodes nodes = best.nodes = {&*banded_[last]};
    // Latest first, so that all of a node's users have had their turn before it.
    std::set<NodeId> waiting;
    std::ranges::copy(sources_of(graph_, graph_[last]), std::inserter(waiting, waiting.end()));
    while (!waiting.empty() && nodes.size() < kMaxCpuNodes) {
      const NodeId id = waiting.extract(std::prev(waiting.end())).value();
      if (!can_join(id, nodes)) continue;
      nodes.insert(nodes.begin(), &*banded_[id]);
      std::ranges::copy(sources_of(graph_, graph_[id]), std::inserter(waiting, waiting.end()));
      const std::optional<FusionGroup> group = would_spill(graph_[id]) ? in_rounds(nodes, kFewestTasks) : std::nullopt;
      if (!group) continue;
      const double saving = gain(nodes, *group) + saving_before(id);
      if (saving > best.saving) best = {nodes, saving};
    }
    return best;
  }

  // Only the group may read it, a part at a time, and never as weights.
  bool can_join(NodeId id, const Nodes& nodes) const {
    return banded_[id] && std::ranges::all_of(users_[id], [&](NodeId user_id) {
             const auto user =
                 std::ranges::find(nodes, user_id, [](const BandedNode* node) { return node->scheduled->id; });
             if (user == nodes.end() || loops_[user_id] != loops_[id]) return false;
             if (is_contraction(graph_[user_id]) && graph_[user_id].operands[1].value->source == id) return false;
             const int64_t middle = (*user)->rows.count / 2;
             const std::optional<Interval> elements = (*user)->reads(id, {.first = middle, .end = middle + 1});
             return elements && 2 * (elements->max - elements->min + 1) <= element_count(graph_[id].shape);
           });
  }

  // Nothing if it has too few rows for that many tasks.
  std::optional<FusionGroup> in_rounds(const Nodes& nodes, int64_t tasks) const {
    double bytes = 0;
    int64_t most = kMaxRounds;
    int64_t slabs = 1;
    for (const BandedNode* node : nodes) {
      const RowLayout& rows = node->rows;
      most = std::min(most, rows.count / (node_of(node).is<MatMul>() ? 2 * rows.fewest : 1));
      slabs = std::max(slabs, rows.count / rows.slab);
      bytes += bytes_of(node_of(node));
    }
    // A round aims for half of the cache. A quarter lost on both a Zen 5 and a Xeon, to sliding the line buffers.
    int64_t each = static_cast<int64_t>(2 * bytes / cached_bytes()) / tasks + 1;
    // Where it is cheap, no round straddles two images or heads.
    const int64_t multiple = slabs / std::gcd(slabs, tasks);
    if (multiple <= 2 * each && round_up(each, multiple) * tasks <= most) each = round_up(each, multiple);
    each = std::min(each, most / tasks);
    return each == 0 ? std::nullopt : std::optional(plan_rounds(nodes, tasks, each));
  }

  // What running it so saves over running each node whole.
  double gain(const Nodes& nodes, const FusionGroup& group) const {
    const auto rounds = static_cast<double>(group.bands);
    double saving = 0;
    double kept_bytes = 0;
    double passing_bytes = 0;  // line buffers that keep nothing take turns in the same memory
    for (size_t number = 0; number < nodes.size(); ++number) {
      const Node& node = node_of(nodes[number]);
      const bool is_local = number + 1 < nodes.size();
      const auto rows = static_cast<double>(nodes[number]->rows.count);
      double computed = 0;
      double kept = 0;
      for (const Round& round : group.rounds) {
        computed += static_cast<double>(round[number].count());
        if (is_local) kept += static_cast<double>(round[number].first - round[number].held);
      }
      const double buffer_bytes = (computed + kept) / rows * bytes_of(node) / rounds;
      if (kept > 0) kept_bytes += buffer_bytes;
      if (kept == 0) passing_bytes = std::max(passing_bytes, buffer_bytes);
      // Only constants count. An attention's keys and values are fetched again for each band, fused or not.
      const Node& weights = is_contraction(node) ? graph_[node.operands[1].value->source] : node;
      if (weights.is<Constant>()) kept_bytes += bytes_of(weights);

      for (size_t task = 0; task < group.openings.size(); ++task) {
        const Rows& usual = group.rounds[task * group.rounds.size() / group.openings.size()][number];
        computed += kFreshShare * static_cast<double>(group.openings[task][number].count() - usual.count());
      }
      // A matmul's last tile repeats some rows in every round.
      if (node.is<MatMul>()) computed += 3 * rounds;
      if (is_local && would_spill(node))
        saving += bytes_of(node) * (holds_scores(nodes[number]->scheduled->id) ? kScoreByteCost : kSpilledByteCost);
      saving -= (computed / rows - 1) * work_of(node, nodes[number]->footprint.form()) + kept / rows * bytes_of(node);
      saving -= rounds * repacked_elements(node) * kElementCost;
    }
    return saving - std::max(kept_bytes + 2 * passing_bytes - cached_bytes(), 0.0) * rounds * kRefetchedByteCost;
  }

  // With as many tasks as cost little: they suit more threads, but more of them start afresh.
  FusionGroup group_ending_at(NodeId last) const {
    if (std::optional<FusionGroup> rows = rows_ending_at(graph_, nodes_, users_, last)) {
      rows->bands = target_.cores;
      if (std::ranges::all_of(rows->nodes, [&](const ScheduledNode& node) { return loops_[node.id] == loops_[last]; }))
        return *std::move(rows);
    }
    const Nodes& nodes = choices_[last].nodes;
    std::optional<FusionGroup> group = nodes.size() > 1 ? in_rounds(nodes, kFewestTasks) : std::nullopt;
    if (!group) return {.nodes = {nodes_[last]}};
    const double best_gain = gain(nodes, *group);
    double work = 0;
    for (const BandedNode* node : nodes) work += work_of(node_of(node), node->footprint.form());
    const double allowance = std::max(best_gain / 11, kShareForThreads * work);
    for (int64_t tasks = target_.cores; tasks > kFewestTasks; tasks /= 2) {
      std::optional<FusionGroup> finer = in_rounds(nodes, tasks);
      if (!finer || gain(nodes, *finer) + allowance <= best_gain) continue;
      group = std::move(finer);
      break;
    }
    place_line_buffers(graph_, nodes, *group);
    return *std::move(group);
  }

  const Graph& graph_;
  const Target& target_;
  const std::vector<ScheduledNode>& nodes_;
  std::vector<std::vector<NodeId>> users_;
  std::vector<int> loops_;
  std::vector<std::optional<BandedNode>> banded_;
  std::vector<Choice> choices_;
};

}  // namespace

std::vector<ScheduledLaunch> fuse_for_cpu(const Graph& graph, const Target& target,
                                          const std::vector<ScheduledNode>& nodes) {
  return CpuFuser(graph, target, nodes).run();
}

}  // namespace camber::codegen
