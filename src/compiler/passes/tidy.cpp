#include "compiler/passes/tidy.h"

#include <algorithm>

#include "compiler/ir/loops.h"

namespace camber::passes {

using namespace ir;

void tidy(Graph& graph) { renumber(graph); }

std::vector<NodeId> renumber(Graph& graph) {
  constexpr NodeId kUnplaced = -1;
  std::vector<NodeId> placed(graph.size(), kUnplaced);
  Graph tidied{.inputs = graph.inputs, .outputs = graph.outputs, .sizes = graph.sizes, .loops = graph.loops};
  bool has_moved_any = false;
  for (const NodeId id : execution_of(graph).order) {
    Node node = std::move(graph[id]);
    if (has_moved_any) {
      node = replace_loads(std::move(node),
                           [&](const Expr& read) { return load(placed[read->source], read->dtype, read->index); });
    }
    placed[id] = tidied.add(std::move(node));
    has_moved_any |= placed[id] != id;
  }
  for (Port& port : tidied.inputs) port.node = placed[port.node];
  for (Port& port : tidied.outputs) port.node = placed[port.node];
  for (StoredSize& size : tidied.sizes) size.node = size.node == kUnplaced ? kUnplaced : placed[size.node];
  graph = std::move(tidied);
  return placed;
}

}  // namespace camber::passes
