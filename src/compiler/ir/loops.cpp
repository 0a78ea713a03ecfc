#include "compiler/ir/loops.h"

#include <algorithm>
#include <map>

namespace camber::ir {
namespace {

// Dead nodes have no entry.
using Sources = std::vector<std::optional<std::vector<NodeId>>>;

// A variable keeps its updates alive, and its loop's condition. A final value comes after all of its loop's updates.
Sources sources_of_live_nodes(const Graph& graph) {
  std::multimap<NodeId, NodeId> updates;
  std::map<int, NodeId> conditions;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.is<Update>()) updates.emplace(variable_of(node), id);
    if (node.is<Carried>() && node.as<Carried>().is_condition) conditions.emplace(node.as<Carried>().loop, id);
  }
  Sources sources(graph.size());
  std::vector<NodeId> pending;
  for (const Port& port : graph.inputs) pending.push_back(port.node);
  for (const Port& port : graph.outputs) pending.push_back(port.node);
  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (sources[id]) continue;
    std::ranges::copy(sources[id].emplace(sources_of(graph, graph[id])), std::back_inserter(pending));
    if (!graph[id].is<Carried>()) continue;
    pending.push_back(conditions.at(graph[id].as<Carried>().loop));
    for (auto [update, end] = updates.equal_range(id); update != end; ++update) pending.push_back(update->second);
  }
  std::vector<std::vector<NodeId>> by_loop(graph.loops.size());
  for (const auto& [variable, update] : updates) {
    if (sources[update]) by_loop[graph[update].as<Update>().loop].push_back(update);
  }
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (sources[id] && graph[id].is<Final>())
      std::ranges::copy(by_loop[graph[id].as<Final>().loop], std::back_inserter(*sources[id]));
  }
  return sources;
}

// With an explicit stack, since a chain of nodes can be deeper than the call stack.
std::vector<NodeId> sources_first(const Sources& sources) {
  std::vector<NodeId> order;
  std::vector<bool> is_placed(sources.size());
  for (NodeId next = 0; next < std::ssize(sources); ++next) {
    if (!sources[next] || is_placed[next]) continue;
    for (std::vector<NodeId> stack = {next}; !stack.empty();) {
      const std::vector<NodeId>& needed = *sources[stack.back()];
      const auto missing = std::ranges::find_if(needed, [&](NodeId source) { return !is_placed[source]; });
      if (missing != needed.end()) {
        stack.push_back(*missing);
        continue;
      }
      order.push_back(stack.back());
      is_placed[stack.back()] = true;
      stack.pop_back();
    }
  }
  return order;
}

std::optional<int> fixed_loop_of(const Graph& graph, const Node& node) {
  if (node.is<Update>()) return node.as<Update>().loop;
  if (node.is<Carried>()) return graph.loops[node.as<Carried>().loop].parent;
  if (node.is<Final>()) return graph.loops[node.as<Final>().loop].parent;
  return node.result ? std::nullopt : std::optional(kNoLoop);
}

void assign_loops(const Graph& graph, const Sources& sources, Execution& execution) {
  std::vector<int>& loops = execution.loops;
  for (const NodeId id : execution.order) {
    for (const NodeId source : *sources[id]) {
      const int loop = graph[source].is<Carried>() ? graph[source].as<Carried>().loop : loops[source];
      if (lies_in(graph, loop, loops[id])) loops[id] = loop;
    }
    loops[id] = fixed_loop_of(graph, graph[id]).value_or(loops[id]);
  }
  std::vector<std::optional<int>> around_users(graph.size());
  for (const Port& port : graph.outputs) around_users[port.node] = kNoLoop;
  for (const NodeId id : std::vector(execution.order.rbegin(), execution.order.rend())) {
    int& loop = loops[id];
    while (!fixed_loop_of(graph, graph[id]) && loop != *around_users[id]) {
      const int inner = next_loop_towards(graph, loop, *around_users[id]);
      if (!graph.loops[inner].is_branch) break;
      loop = inner;
    }
    for (const NodeId source : *sources[id]) {
      int common = around_users[source].value_or(loop);
      while (!lies_in(graph, loop, common)) common = graph.loops[common].parent;
      around_users[source] = common;
    }
  }
}

// A loop runs just before the first node that reads what it leaves.
void gather_loops(const Graph& graph, Execution& execution) {
  std::vector<std::vector<NodeId>> members(graph.loops.size() + 1);
  for (const bool updates : {false, true}) {
    for (const NodeId id : execution.order) {
      if (graph[id].is<Update>() == updates) members[execution.loops[id] + 1].push_back(id);
    }
  }
  execution.order.clear();
  const std::function<void(int)> add = [&](int loop) {
    for (const NodeId id : std::exchange(members[loop + 1], {})) {
      if (graph[id].is<Final>()) add(graph[id].as<Final>().loop);
      execution.order.push_back(id);
    }
  };
  add(kNoLoop);
}

}  // namespace

Execution execution_of(const Graph& graph) {
  const Sources sources = sources_of_live_nodes(graph);
  Execution execution{sources_first(sources), std::vector(graph.size(), kNoLoop)};
  if (graph.loops.empty()) return execution;
  assign_loops(graph, sources, execution);
  gather_loops(graph, execution);
  return execution;
}

bool lies_in(const Graph& graph, int inner, int outer) {
  while (inner != outer && inner != kNoLoop) inner = graph.loops[inner].parent;
  return inner == outer;
}

int next_loop_towards(const Graph& graph, int outer, int inner) {
  ensure(inner != outer && lies_in(graph, inner, outer), "only a final value leaves its loop");
  while (graph.loops[inner].parent != outer) inner = graph.loops[inner].parent;
  return inner;
}

}  // namespace camber::ir
