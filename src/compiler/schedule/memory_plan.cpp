#include "compiler/schedule/memory_plan.h"

#include <algorithm>

#include "artifact/kernel_abi.h"
#include "compiler/ir/access.h"
#include "compiler/ir/loops.h"

namespace camber::codegen {
namespace {

using namespace ir;

// Lowest address first, which keeps reusing the memory that is already in the cache.
class Arena {
 public:
  uint64_t take(uint64_t size) {
    size = round_up(size, abi::kAlignment);
    const auto gap = std::ranges::find_if(gaps_, [&](const auto& entry) { return entry.second - entry.first >= size; });
    if (gap == gaps_.end()) reject("the model's intermediate results do not fit in memory");
    const auto [start, end] = *gap;
    gaps_.erase(gap);
    if (start + size < end) gaps_[start + size] = end;
    peak_ = std::max(peak_, start + size);
    return start;
  }

  void release(uint64_t start, uint64_t size) {
    uint64_t end = start + round_up(size, abi::kAlignment);
    if (auto following = gaps_.extract(end)) end = following.mapped();
    const auto after = gaps_.lower_bound(start);
    if (after != gaps_.begin() && std::prev(after)->second == start) start = std::prev(after)->first;
    gaps_[start] = end;
  }

  uint64_t peak() const { return peak_; }

 private:
  std::map<uint64_t, uint64_t> gaps_ = {{0, uint64_t{1} << 48}};  // start to end
  uint64_t peak_ = 0;
};

// Numbers the ports as Model::interface() does.
void place_ports(const std::vector<Port>& ports, const std::vector<StateLink>& states, std::string StateLink::* end,
                 Space plain, Space state, std::vector<Range>& places) {
  uint32_t plain_count = 0;
  for (const Port& port : ports) {
    const auto link = std::ranges::find(states, port.name, end);
    Range& place = places[port.node];
    place.space = link == states.end() ? plain : state;
    place.index = link == states.end() ? plain_count++ : static_cast<uint32_t>(link - states.begin());
  }
}

// The launches of one of the graph's loops.
struct Span {
  size_t first = SIZE_MAX;
  size_t end = 0;
};

std::vector<Span> spans_of_loops(const Schedule& schedule) {
  const Graph& graph = *schedule.graph;
  const std::vector<int> loops = execution_of(graph).loops;
  std::vector<Span> spans(graph.loops.size());
  for (size_t launch = 0; launch < schedule.launches.size(); ++launch) {
    for (int loop = loops[schedule.launches[launch].groups[0].nodes[0].id]; loop != kNoLoop;
         loop = graph.loops[loop].parent)
      spans[loop] = {std::min(spans[loop].first, launch), launch + 1};
  }
  return spans;
}

// By launch, the nodes that first need memory there, and those that are last read there.
struct Lifetimes {
  std::vector<std::vector<NodeId>> starting;
  std::vector<std::vector<NodeId>> ending;
};

Lifetimes lifetimes_of(const Schedule& schedule, const std::vector<Span>& spans) {
  const Graph& graph = *schedule.graph;
  const size_t count = schedule.launches.size();
  Lifetimes lifetimes{std::vector<std::vector<NodeId>>(count), std::vector<std::vector<NodeId>>(count)};
  std::map<NodeId, Span> lives;
  const auto start = [&](NodeId id, size_t launch) {
    lifetimes.starting[launch].push_back(id);
    lives[id] = {launch, launch + 1};
  };
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].is<Carried>() && !graph[id].result) start(id, spans[graph[id].as<Carried>().loop].first);
  }
  for (size_t launch = 0; launch < count; ++launch) {
    for (const FusionGroup& group : schedule.launches[launch].groups) {
      for (const ScheduledNode& node : group.nodes) {
        if (!node.local && !graph[node.id].is<Update>() && schedule.places[node.id].space == Space::Arena)
          start(node.id, launch);
      }
      for (const NodeId source : sources_of(graph, group)) {
        if (!lives.contains(source)) continue;
        Span& life = lives[source];
        life.end = std::max(life.end, launch + 1);
        // What a loop reads from before it, every trip needs.
        for (const Span& span : spans) {
          if (life.first < span.first && span.first <= launch) life.end = std::max(life.end, span.end);
        }
      }
    }
  }
  for (const auto& [id, life] : lives) lifetimes.ending[life.end - 1].push_back(id);
  return lifetimes;
}

}  // namespace

void plan_memory(Schedule& schedule, const std::vector<StateLink>& states) {
  const Graph& graph = *schedule.graph;
  std::vector<Range>& places = schedule.places = std::vector<Range>(graph.size());
  place_ports(graph.inputs, states, &StateLink::input, Space::Input, Space::State, places);
  place_ports(graph.outputs, states, &StateLink::output, Space::Output, Space::NextState, places);
  // In the graph's order and not the launches', so that targets which fuse differently still have one pool.
  for (NodeId id = 0; id < graph.size(); ++id) {
    const uint64_t shadow = shadow_offset(schedule, id);
    places[id].size = shadow > 0 ? 3 * shadow : bytes_at_most(graph[id]);
    for (const NodeId source : sources_of(graph, graph[id])) {
      if (!graph[source].is<Constant>() || places[source].space != Space::Arena) continue;
      places[source].space = Space::Constant;
      places[source].offset = schedule.constants.add(graph[source].as<Constant>().data.bytes());
    }
  }

  const std::vector<Span> spans = spans_of_loops(schedule);
  const auto [starting, ending] = lifetimes_of(schedule, spans);
  Arena arena;
  for (size_t launch = 0; launch < starting.size(); ++launch) {
    for (const NodeId id : starting[launch]) places[id].offset = arena.take(places[id].size);
    for (const NodeId id : ending[launch]) arena.release(places[id].offset, places[id].size);
  }
  schedule.arena_bytes = arena.peak();

  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.is<Update>()) places[id] = places[variable_of(node)];
    if (!node.is<Carried>() || !node.as<Carried>().is_condition) continue;
    const auto [first, end] = spans[node.as<Carried>().loop];
    schedule.loops.push_back({static_cast<uint32_t>(first), static_cast<uint32_t>(end), places[id].offset});
  }
  std::ranges::sort(schedule.loops, {}, &Loop::first);
}

}  // namespace camber::codegen
