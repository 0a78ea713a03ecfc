#include "compiler/passes/outputs.h"

#include <set>

#include "compiler/ir/access.h"

namespace camber::passes {

using namespace ir;

void give_outputs_storage(Graph& graph) {
  std::set<NodeId> taken;
  for (Port& port : graph.outputs) {
    const Node& node = graph[port.node];
    if (node.shape.count() == 0) continue;
    if (node.is<Map>() && reads_in_order(graph, node.result, node.shape)) port.node = node.result->source;
    if (!graph[port.node].result || !taken.insert(port.node).second) {
      port.node = graph.add({.primitive = Map{},
                             .dtype = node.dtype,
                             .shape = node.shape,
                             .result = load(port.node, node.dtype, dense_offset(node.shape)),
                             .origin = port.name});
    }
  }
}

}  // namespace camber::passes
