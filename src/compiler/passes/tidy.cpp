#include "compiler/passes/tidy.h"

#include <algorithm>

namespace camber::passes {
namespace {

using namespace ir;
using Sources = std::vector<std::optional<std::vector<NodeId>>>;

// Dead nodes have no entry.
Sources sources_of_live_nodes(const Graph& graph) {
  Sources sources(graph.size());
  std::vector<NodeId> pending;
  for (const Port& port : graph.inputs) pending.push_back(port.node);
  for (const Port& port : graph.outputs) pending.push_back(port.node);
  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (sources[id]) continue;
    const std::vector<NodeId>& found = sources[id].emplace(sources_of(graph[id]));
    pending.insert(pending.end(), found.begin(), found.end());
  }
  return sources;
}

}  // namespace

void tidy(Graph& graph) { renumber(graph); }

std::vector<NodeId> renumber(Graph& graph) {
  constexpr NodeId kUnplaced = -1;
  const Sources sources = sources_of_live_nodes(graph);
  std::vector<NodeId> placed(graph.size(), kUnplaced);
  Graph tidied{.inputs = graph.inputs, .outputs = graph.outputs};

  const auto place = [&](NodeId id) {
    Node node = std::move(graph[id]);
    if (std::ranges::any_of(*sources[id], [&](NodeId source) { return placed[source] != source; })) {
      node = replace_loads(std::move(node),
                           [&](const Expr& read) { return load(placed[read->source], read->dtype, read->index); });
    }
    placed[id] = tidied.add(std::move(node));
  };

  // An explicit stack, since a chain of nodes can be deeper than the call stack.
  for (NodeId next = 0; next < graph.size(); ++next) {
    if (!sources[next] || placed[next] != kUnplaced) continue;
    for (std::vector<NodeId> stack = {next}; !stack.empty();) {
      const std::vector<NodeId>& needed = *sources[stack.back()];
      const auto missing = std::ranges::find_if(needed, [&](NodeId source) { return placed[source] == kUnplaced; });
      if (missing != needed.end()) {
        stack.push_back(*missing);
      } else {
        place(stack.back());
        stack.pop_back();
      }
    }
  }
  for (Port& port : tidied.inputs) port.node = placed[port.node];
  for (Port& port : tidied.outputs) port.node = placed[port.node];
  graph = std::move(tidied);
  return placed;
}

}  // namespace camber::passes
