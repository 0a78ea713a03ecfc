#include "compiler/schedule/regions.h"

#include <algorithm>
#include <limits>
#include <set>

#include "compiler/ir/access.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/packing.h"

namespace camber::codegen {
namespace {

using namespace ir;

constexpr size_t kMaxMembers = 16;
constexpr int64_t kFewestTasks = 4;
constexpr int64_t kMostTasks = 16;
constexpr int64_t kMaxSteps = 1024;
constexpr int64_t kFewestProductRows = 16;  // more than any tile has

// Bytes. Half these sizes lost on both a Zen 5 and a Xeon: steps of a row or two spend their time sliding windows.
constexpr double kStepBytes = 384 << 10;    // that a step's windows aim for
constexpr double kCachedBytes = 768 << 10;  // that stay cached from one use to the next

// Costs, in multiply-adds.
constexpr double kSpilledByteCost = 3;  // to write it past the cache and read it back
constexpr double kRefetchedByteCost = 1;
constexpr double kElementCost = 10;  // to load, finish and store it

// Of the tasks, the share that is expected to start afresh: none on one thread, and nearly all on many.
constexpr double kFreshShare = 0.25;

double bytes_of(const Node& node) { return static_cast<double>(byte_size(storage_type(node), node.shape)); }

bool would_spill(const Node& node) { return bytes_of(node) > kCachedBytes; }

int64_t row_count(const Node& node) { return node.shape[row_axis(node)]; }

int64_t fewest_rows(const Node& node) { return node.is<MatMul>() ? kFewestProductRows : 1; }

double work_of(const Node& node) {
  const auto elements = static_cast<double>(element_count(node.shape));
  if (node.is<Map>()) return elements * kElementCost;
  const auto domain = static_cast<double>(element_count(node.operands.back().domain));
  if (node.is<Reduce>()) return domain * kElementCost;
  return elements * (domain / static_cast<double>(node.shape.back()) + 2 * kElementCost);
}

// What a dense convolution copies again at each step: the rows that one band shares with the next.
double restaged_elements(const Node& node) {
  if (!node.is<Convolution>() || passes::is_depthwise(node)) return 0;
  const Shape& input = node.operands[0].domain;
  const auto& convolution = node.as<Convolution>();
  const int64_t shared = (node.operands[1].domain[2] - 1) * convolution.dilations[0] + 1 - convolution.strides[0];
  return static_cast<double>(std::max<int64_t>(shared, 0) * input[2] * input[3]);
}

// Whether its kernel can compute any band of rows by itself.
bool is_bandable(const Node& node) {
  constexpr int64_t kLeastRowWork = 16;
  if (element_count(node.shape) <= 1 || row_count(node) > std::numeric_limits<int32_t>::max()) return false;
  if (node.is<Map>()) return row_size(node) >= kLeastRowWork;
  if (node.is<Reduce>()) return element_count(node.operands[0].domain) >= kLeastRowWork * row_count(node);
  if (node.is<MatMul>()) return row_axis(node) == std::ssize(node.shape) - 2 && row_count(node) >= kFewestProductRows;
  if (!node.is<Convolution>() || row_axis(node) != 1 || node.operands[1].form == WeightForm::Winograd) return false;
  return node.as<Convolution>().groups == 1 || passes::is_depthwise(node);
}

// A load, and how the positions that it is evaluated at follow from its node's rows.
struct Read {
  Expr load;
  int axis = 0;
  int64_t stride = 1;
  Interval window;  // around row * stride
  int64_t extent = 0;

  Interval elements(const Rows& rows) const {
    const auto inside = [&](int64_t position) { return std::clamp<int64_t>(position, 0, extent - 1); };
    return range_where(load->index, axis,
                       {inside(rows.first * stride + window.min), inside((rows.end - 1) * stride + window.max)});
  }
};

std::vector<Read> reads_of(const Node& node) {
  std::vector<Read> reads;
  const auto add = [&](const Expr& expr, const Read& how) {
    for (const Expr& load : loads_of(expr)) reads.emplace_back(how).load = load;
  };
  const Read same_rows{.axis = row_axis(node), .extent = row_count(node)};
  add(node.result, same_rows);
  if (node.is<Convolution>()) {
    const auto& convolution = node.as<Convolution>();
    const int64_t reach = (node.operands[1].domain[2] - 1) * convolution.dilations[0];
    add(node.operands[0].value, {.axis = 1,
                                 .stride = convolution.strides[0],
                                 .window = {-convolution.padding[0], reach - convolution.padding[0]},
                                 .extent = node.operands[0].domain[1]});
  } else if (!node.is<Map>()) {
    add(node.operands[0].value, same_rows);
  }
  return reads;
}

// A region that is being grown from its last node backwards.
class Candidate {
 public:
  Candidate(const Graph& graph, NodeId last) : graph_(graph) { add(last); }

  size_t size() const { return members_.size(); }
  bool holds(NodeId id) const { return std::ranges::find(members_, id) != members_.end(); }

  void add(NodeId id) {
    members_.insert(members_.begin(), id);
    reads_.insert(reads_.begin(), reads_of(graph_[id]));
  }

  // Whether the members read `id` a part at a time, and never as weights.
  bool reads_in_bands(NodeId id) const {
    for (size_t member = 0; member < size(); ++member) {
      const Node& node = graph_[members_[member]];
      if (node.operands.size() == 2 && node.operands[1].value->source == id) return false;
      for (const Read& read : reads_[member]) {
        const Interval elements = read.elements({.first = row_count(node) / 2, .end = row_count(node) / 2 + 1});
        if (read.load->source == id && 2 * (elements.max - elements.min + 1) > element_count(graph_[id].shape))
          return false;
      }
    }
    return true;
  }

  // Nothing if it has too few rows for that many tasks.
  std::optional<Region> scheduled(int64_t tasks) const {
    double inner_bytes = 0;
    int64_t most_steps = kMaxSteps;
    for (const NodeId id : members_) {
      const Node& node = graph_[id];
      most_steps = std::min(most_steps, row_count(node) / (node.is<MatMul>() ? 2 * kFewestProductRows : 1));
      inner_bytes += bytes_of(node);
    }
    const int64_t steps_per_task =
        std::min(static_cast<int64_t>(inner_bytes / kStepBytes) / tasks + 1, most_steps / tasks);
    if (steps_per_task == 0) return std::nullopt;

    Region region{.members = members_, .tasks = tasks};
    const int64_t rows = row_count(graph_[members_.back()]);
    const int64_t steps = tasks * steps_per_task;
    for (int64_t step = 0; step < steps; ++step) {
      const bool opens_task = step % steps_per_task == 0;
      Step now(size());
      now.back() = {0, rows * step / steps, rows * (step + 1) / steps};
      for (size_t member = size() - 1; member-- > 0;) {
        const Rows before = step == 0 ? Rows() : region.steps.back()[member];
        const Rows wanted = rows_wanted(member, now);
        // An opening computes all that is held, so a task begins with nothing that is idle.
        if (wanted.first < wanted.end || !opens_task) now[member] = rows_to_compute(member, wanted, before);
      }
      if (opens_task) region.openings.push_back(afresh(now));
      region.steps.push_back(std::move(now));
    }
    return region;
  }

  // What running it so saves over running each member whole.
  double gain(const Region& region) const {
    const auto steps = static_cast<double>(region.steps.size());
    double saving = 0;
    double cached_bytes = 0;
    double passing_bytes = 0;  // windows that keep nothing take turns in the same memory
    for (size_t member = 0; member < size(); ++member) {
      const Node& node = graph_[members_[member]];
      const bool is_inner = member + 1 < size();
      const auto rows = static_cast<double>(row_count(node));
      double computed = 0;
      double kept = 0;
      for (const Step& step : region.steps) {
        computed += static_cast<double>(step[member].count());
        if (is_inner) kept += static_cast<double>(step[member].first - step[member].held);
      }
      const double window_bytes = (computed + kept) / rows * bytes_of(node) / steps;
      if (kept > 0) cached_bytes += window_bytes;
      if (kept == 0) passing_bytes = std::max(passing_bytes, window_bytes);
      if (node.operands.size() == 2) cached_bytes += bytes_of(graph_[node.operands[1].value->source]);

      for (size_t task = 0; task < region.openings.size(); ++task) {
        const Rows& usual = region.steps[task * region.steps.size() / region.tasks][member];
        computed += kFreshShare * static_cast<double>(region.openings[task][member].count() - usual.count());
      }
      // A product's last tile repeats some rows at every step.
      if (node.is<MatMul>()) computed += 3 * steps;
      if (is_inner && would_spill(node)) saving += bytes_of(node) * kSpilledByteCost;
      saving -= (computed / rows - 1) * work_of(node) + kept / rows * bytes_of(node);
      saving -= steps * restaged_elements(node) * kElementCost;
    }
    return saving - std::max(cached_bytes + 2 * passing_bytes - kCachedBytes, 0.0) * steps * kRefetchedByteCost;
  }

 private:
  // The rows that the members after this one read at a step, for which `now` is filled in.
  Rows rows_wanted(size_t member, const Step& now) const {
    const Node& node = graph_[members_[member]];
    Rows wanted{.first = row_count(node)};
    for (size_t user = member + 1; user < size(); ++user) {
      for (const Read& read : reads_[user]) {
        if (read.load->source != members_[member] || now[user].count() == 0) continue;
        const Interval elements = read.elements(now[user]);
        wanted.first = std::min(wanted.first, std::max<int64_t>(elements.min, 0) / row_size(node));
        wanted.end = std::max(wanted.end, std::min(elements.max / row_size(node) + 1, row_count(node)));
      }
    }
    return wanted;
  }

  Rows rows_to_compute(size_t member, const Rows& wanted, const Rows& before) const {
    const Node& node = graph_[members_[member]];
    if (wanted.first >= wanted.end) return {before.held, before.end, before.end};
    const bool overlaps = before.held <= wanted.first && wanted.first < before.end;
    if (overlaps && wanted.end <= before.end) return {wanted.first, before.end, before.end};

    Rows rows{wanted.first, overlaps ? before.end : wanted.first, wanted.end};
    rows.end = std::clamp(rows.first + fewest_rows(node), wanted.end, row_count(node));
    rows.first = std::min(rows.first, rows.end - fewest_rows(node));
    rows.held = std::min(rows.held, rows.first);
    return rows;
  }

  // A step that starts from nothing, and leaves at least the rows that `usual` does.
  Step afresh(const Step& usual) const {
    Step now(size());
    now.back() = usual.back();
    for (size_t member = size() - 1; member-- > 0;) {
      Rows wanted = rows_wanted(member, now);
      if (usual[member].held < usual[member].end) {
        wanted.first = std::min(wanted.first, usual[member].held);
        wanted.end = std::max(wanted.end, usual[member].end);
      }
      now[member] = rows_to_compute(member, wanted, {});
    }
    return now;
  }

  const Graph& graph_;
  std::vector<NodeId> members_;
  std::vector<std::vector<Read>> reads_;  // by member
};

constexpr NodeId kCaller = -1;

// The region that ends at a node, and what it and the regions before it save.
struct Choice {
  std::vector<NodeId> members;
  double saving = 0;
};

// Weighs each region with the best that is left for the nodes before it, so a long chain is cut at its small tensors.
Choice best_ending_at(const Graph& graph, NodeId last, const std::vector<std::vector<NodeId>>& users,
                      const std::vector<Choice>& earlier) {
  const auto saving_before = [&](NodeId id) { return id == 0 ? 0 : earlier[id - 1].saving; };
  Choice best = {{last}, saving_before(last)};
  if (!graph[last].result || !is_bandable(graph[last])) return best;
  Candidate candidate(graph, last);
  // Latest first, so that all of a node's users have had their turn before it.
  std::set<NodeId> waiting;
  std::ranges::copy(ir::sources_of(graph[last]), std::inserter(waiting, waiting.end()));
  while (!waiting.empty() && candidate.size() < kMaxMembers) {
    const NodeId id = waiting.extract(std::prev(waiting.end())).value();
    const bool is_private = std::ranges::all_of(users[id], [&](NodeId user) { return candidate.holds(user); });
    if (!is_private || !is_bandable(graph[id]) || !candidate.reads_in_bands(id)) continue;
    candidate.add(id);
    std::ranges::copy(ir::sources_of(graph[id]), std::inserter(waiting, waiting.end()));
    const std::optional<Region> region = would_spill(graph[id]) ? candidate.scheduled(kFewestTasks) : std::nullopt;
    if (!region) continue;
    const double saving = candidate.gain(*region) + saving_before(id);
    if (saving > best.saving) best = {region->members, saving};
  }
  return best;
}

// As many tasks as cost little: they suit more threads, but more of them start afresh.
Region scheduled(const Graph& graph, const std::vector<NodeId>& members) {
  if (members.size() == 1) return {.members = members};
  Candidate candidate(graph, members.back());
  for (size_t member = members.size() - 1; member-- > 0;) candidate.add(members[member]);
  Region fewest = candidate.scheduled(kFewestTasks).value();
  for (int64_t tasks = kMostTasks; tasks > kFewestTasks; tasks /= 2) {
    std::optional<Region> region = candidate.scheduled(tasks);
    if (region && 1.1 * candidate.gain(*region) > candidate.gain(fewest)) return *std::move(region);
  }
  return fewest;
}

}  // namespace

int row_axis(const Node& node) {
  return static_cast<int>(std::ranges::find_if(node.shape, [](int64_t extent) { return extent > 1; }) -
                          node.shape.begin());
}

int64_t row_size(const Node& node) { return element_count(node.shape) / row_count(node); }

bool keeps_rows(const Region& region, size_t member) {
  return std::ranges::any_of(region.steps, [&](const Step& step) { return step[member].held < step[member].first; });
}

std::vector<Region> find_regions(const Graph& graph) {
  std::vector<std::vector<NodeId>> users(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const NodeId source : ir::sources_of(graph[id])) users[source].push_back(id);
  }
  for (const Port& port : graph.outputs) users[port.node].push_back(kCaller);

  std::vector<Choice> choices;
  choices.reserve(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) choices.push_back(best_ending_at(graph, id, users, choices));

  std::vector<Region> regions;
  std::vector<bool> placed(graph.size());
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (placed[id] || !graph[id].result) continue;
    regions.push_back(scheduled(graph, choices[id].members));
    for (const NodeId member : choices[id].members) placed[member] = true;
  }
  std::ranges::reverse(regions);
  return regions;
}

std::vector<NodeId> sources_of(const Graph& graph, const Region& region) {
  std::vector<NodeId> sources;
  for (const NodeId member : region.members) {
    for (const NodeId source : ir::sources_of(graph[member])) {
      const auto lacks = [&](const std::vector<NodeId>& ids) { return std::ranges::find(ids, source) == ids.end(); };
      if (lacks(region.members) && lacks(sources)) sources.push_back(source);
    }
  }
  return sources;
}

}  // namespace camber::codegen
