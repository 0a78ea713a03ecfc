#include "compiler/schedule/memory_plan.h"

#include <algorithm>

#include "artifact/kernel_abi.h"
#include "compiler/ir/access.h"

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

}  // namespace

void plan_memory(Schedule& schedule, const std::vector<StateLink>& states) {
  const Graph& graph = *schedule.graph;
  std::vector<Range>& places = schedule.places = std::vector<Range>(graph.size());
  place_ports(graph.inputs, states, &StateLink::input, Space::Input, Space::State, places);
  place_ports(graph.outputs, states, &StateLink::output, Space::Output, Space::NextState, places);
  // In the graph's order and not the launches', so that targets which fuse differently still have one pool.
  for (NodeId id = 0; id < graph.size(); ++id) {
    places[id].size = byte_size(storage_type(graph[id]), graph[id].shape);
    for (const NodeId source : sources_of(graph[id])) {
      if (!graph[source].is<Constant>() || places[source].space != Space::Arena) continue;
      places[source].space = Space::Constant;
      places[source].offset = schedule.constants.add(graph[source].as<Constant>().data.bytes());
    }
  }

  std::vector<std::vector<NodeId>> sources(schedule.launches.size());
  std::vector<int> readers_left(graph.size());
  for (size_t launch = 0; launch < sources.size(); ++launch) {
    for (const FusionGroup& group : schedule.launches[launch].groups)
      std::ranges::copy(sources_of(graph, group), std::back_inserter(sources[launch]));
    for (const NodeId source : sources[launch]) ++readers_left[source];
  }
  Arena arena;
  for (size_t launch = 0; launch < sources.size(); ++launch) {
    for (const FusionGroup& group : schedule.launches[launch].groups) {
      for (const ScheduledNode& node : group.nodes) {
        if (Range& place = places[node.id]; !node.local && place.space == Space::Arena)
          place.offset = arena.take(place.size);
      }
    }
    for (const NodeId source : sources[launch]) {
      const Range& place = places[source];
      if (place.space == Space::Arena && --readers_left[source] == 0) arena.release(place.offset, place.size);
    }
  }
  schedule.arena_bytes = arena.peak();
}

}  // namespace camber::codegen
