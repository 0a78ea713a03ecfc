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

std::vector<MemoryUse> memory_uses(const Graph& graph, const std::vector<Region>& regions) {
  std::vector<MemoryUse> uses;
  for (const Region& region : regions) uses.push_back({{region.result()}, sources_of(graph, region)});
  return uses;
}

MemoryPlan plan_memory(const Graph& graph, const std::vector<MemoryUse>& launches, const std::vector<StateLink>& states,
                       ConstantPool& constants, uint32_t constant_section) {
  std::vector<Range> places(graph.size());
  place_ports(graph.inputs, states, &StateLink::input, Space::Input, Space::State, places);
  place_ports(graph.outputs, states, &StateLink::output, Space::Output, Space::NextState, places);

  std::vector<int> readers_left(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) places[id].size = byte_size(storage_type(graph[id]), graph[id].shape);
  for (const MemoryUse& launch : launches) {
    for (const NodeId source : launch.sources) ++readers_left[source];
  }

  Arena arena;
  for (const MemoryUse& launch : launches) {
    for (const NodeId id : launch.results) {
      if (places[id].space == Space::Arena) places[id].offset = arena.take(places[id].size);
    }
    for (const NodeId source : launch.sources) {
      Range& place = places[source];
      if (place.space != Space::Arena) continue;
      if (graph[source].is<Constant>()) {
        place = {Space::Constant, constant_section, constants.add(graph[source].as<Constant>().data.bytes()),
                 place.size};
      } else if (--readers_left[source] == 0) {
        arena.release(place.offset, place.size);
      }
    }
  }
  return {std::move(places), arena.peak()};
}

}  // namespace camber::codegen
