// The driver's functions on graphs. Each launch runs the nodes in another order, which honours only the edges.
#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "driver/module.h"
#include "driver/streams.h"

namespace camber::emulator {

// Nodes are numbered from 1 across all graphs, so that their order does not depend on addresses.
using NodeHandle = uintptr_t;

struct Node {
  std::optional<Launch> launch;
  std::shared_ptr<Event> event;
  std::set<NodeHandle> successors;
};

// An executable graph is a copy of the one that it was made from.
struct Graph : Resource {
  std::map<NodeHandle, Node> nodes;
  bool is_executable = false;

  Node& node(NodeHandle handle) {
    require(nodes.contains(handle), Status::InvalidValue, "a node of another graph");
    return nodes[handle];
  }

  void add_edge(NodeHandle from, NodeHandle to) {
    node(to);
    require(node(from).successors.insert(to).second, Status::InvalidValue, "an edge was added twice");
  }

  NodeHandle add_node(Node added, std::span<const NodeHandle> predecessors) {
    static std::atomic<NodeHandle> nodes_made = 0;
    const NodeHandle handle = ++nodes_made;
    nodes[handle] = std::move(added);
    for (const NodeHandle predecessor : predecessors) add_edge(predecessor, handle);
    return handle;
  }
};

// CUgraphEdgeData
struct EdgeData {
  unsigned char from_port, to_port, type, reserved[5];
};

namespace {

constexpr int kFirstDriverWithEdgeData = 12030;
constexpr int kFirstProgrammaticArchitecture = 90;

Graph& checked(Graph* graph, bool is_executable) {
  require(shared(graph)->is_executable == is_executable, Status::InvalidHandle, "the wrong kind of graph");
  return *graph;
}

void check_programmatic_edge(const Node& from, const Node& to) {
  require(from.launch && to.launch, Status::InvalidValue, "a programmatic edge joins two kernels");
  const Function& later = to.launch->function();
  require(later.context->architecture >= kFirstProgrammaticArchitecture, Status::NotSupported,
          "a programmatic edge needs sm_90");
  require(later.module->awaits && later.module->architecture >= kFirstProgrammaticArchitecture, Status::InvalidValue,
          "a programmatic edge leads to a kernel that was built not to wait");
}

// Half the choices follow one branch as far as it goes, since even chances would keep all branches abreast.
std::vector<const Node*> in_some_order(const std::map<NodeHandle, Node>& nodes, std::mt19937& random) {
  std::map<NodeHandle, int> unmet;
  for (const auto& [handle, node] : nodes) {
    for (const NodeHandle successor : node.successors) ++unmet[successor];
  }
  std::vector<NodeHandle> ready;
  for (const auto& [handle, node] : nodes) {
    if (unmet[handle] == 0) ready.push_back(handle);
  }
  std::vector<const Node*> order;
  while (!ready.empty()) {
    if (random() % 2 == 0) std::swap(ready[random() % ready.size()], ready.back());
    order.push_back(&nodes.at(ready.back()));
    ready.pop_back();
    for (const NodeHandle successor : order.back()->successors) {
      if (--unmet[successor] == 0) ready.push_back(successor);
    }
  }
  require(order.size() == nodes.size(), Status::InvalidValue, "the graph has a cycle");
  return order;
}

void run(const std::map<NodeHandle, Node>& nodes, Context& context) {
  for (const Node* node : in_some_order(nodes, context.random)) {
    if (node->launch) node->launch->run();
    if (node->event) node->event->stamp();
  }
}

}  // namespace

extern "C" {

Status cuGraphCreate(Graph** graph, unsigned /*flags*/) {
  return answer(__func__, Needs::Context, [&] { *graph = with_handle(std::make_shared<Graph>()); });
}

Status cuGraphDestroy(Graph* graph) {
  return answer(__func__, Needs::Context, [&] { remove_handle(&checked(graph, false)); });
}

Status cuGraphAddKernelNode(NodeHandle* node, Graph* graph, const NodeHandle* after, size_t count,
                            const LaunchRequest* request) {
  return answer(__func__, Needs::Context,
                [&] { *node = checked(graph, false).add_node({.launch = Launch(*request)}, {after, count}); });
}

Status cuGraphAddEventRecordNode(NodeHandle* node, Graph* graph, const NodeHandle* after, size_t count, Event* event) {
  return answer(__func__, Needs::Context,
                [&] { *node = checked(graph, false).add_node({.event = shared(event)}, {after, count}); });
}

Status cuGraphAddDependencies_v2(Graph* graph, const NodeHandle* from, const NodeHandle* to, const EdgeData* data,
                                 size_t count) {
  return answer(__func__, Needs::Context, [&] {
    require(driver_version() >= kFirstDriverWithEdgeData, Status::NotSupported, "this driver has no edge data");
    for (size_t i = 0; i < count; ++i) {
      checked(graph, false).add_edge(from[i], to[i]);
      if (data != nullptr && data[i].type != 0) check_programmatic_edge(graph->node(from[i]), graph->node(to[i]));
    }
  });
}

Status cuGraphInstantiateWithFlags(Graph** executable, Graph* graph, unsigned long long /*flags*/) {
  return answer(__func__, Needs::Context, [&] {
    std::mt19937 any_order;
    in_some_order(checked(graph, false).nodes, any_order);
    const auto copy = std::make_shared<Graph>(*graph);
    copy->is_executable = true;
    *executable = with_handle(copy);
  });
}

Status cuGraphExecDestroy(Graph* executable) {
  return answer(__func__, Needs::Context, [&] { remove_handle(&checked(executable, true)); });
}

Status cuGraphExecKernelNodeSetParams(Graph* executable, NodeHandle handle, const LaunchRequest* request) {
  return answer(__func__, Needs::Context, [&] {
    Node& node = checked(executable, true).node(handle);
    require(node.launch.has_value(), Status::InvalidValue, "this node is not a kernel");
    node.launch.emplace(*request);
  });
}

Status cuGraphUpload(Graph* executable, Stream* stream) {
  return answer(__func__, Needs::Context, [&] { checked(executable, true).context->enqueue(stream, [] {}); });
}

Status cuGraphLaunch(Graph* executable, Stream* stream) {
  return answer(__func__, Needs::Context, [&] {
    Context& context = current_context();
    const auto work = [nodes = checked(executable, true).nodes, &context] { run(nodes, context); };
    const Completion ended = context.enqueue(stream, work, next_mishap("execution"));
    for (const auto& [handle, node] : executable->nodes) {
      if (node.event) node.event->recording = ended;
    }
  });
}

}  // extern "C"

}  // namespace camber::emulator
