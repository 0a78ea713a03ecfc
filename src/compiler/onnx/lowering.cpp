#include "compiler/onnx/lowering.h"

#include <algorithm>

#include "base/cancellation.h"
#include "compiler/onnx/context.h"
#include "compiler/onnx/functions.h"
#include "compiler/onnx/limits.h"
#include "compiler/onnx/operators.h"
#include "compiler/onnx/order.h"

namespace camber::onnx {
namespace {

// Walks every node that the model's graph can reach, each function once.
class Survey {
 public:
  explicit Survey(const File& file) : file_(file) { size_of(file, 0, false); }

  bool is_doomed() const { return is_doomed_; }

  [[noreturn]] void refuse() const {
    reject("camber does not support the operator of {} node(s):\n  {}", unsupported_.size(),
           joined(unsupported_, "\n  "));
  }

 private:
  // In nodes, with functions expanded.
  size_t size_of(const Body& body, int depth, bool in_branch) {
    check_nesting(depth);
    size_t size = 0;
    for (const Node& node : body.nodes) {
      size += 1 + expansion_of(node, depth, in_branch);
      if (size > kMaxNodes) reject("with its functions expanded, the graph is over the limit of {} nodes", kMaxNodes);
    }
    return size;
  }

  size_t expansion_of(const Node& node, int depth, bool in_branch) {
    if (const Function* function = file_.function_for(node)) {
      if (!sizes_.contains(function)) sizes_.emplace(function, size_of(*function, depth + 1, in_branch));
      return sizes_.at(function);
    }
    if (find_operator(node.domain, node.op_type) == nullptr) {
      unsupported_.push_back(describe(node, file_.opset_of(node.domain)));
      is_doomed_ |= !in_branch;
    }
    size_t size = 0;
    for (const Attribute& attribute : node.attributes) {
      if (attribute.graph) size += size_of(*attribute.graph, depth + 1, in_branch || node.op_type == "If");
    }
    return size;
  }

  const File& file_;
  std::map<const Function*, size_t> sizes_;
  std::vector<std::string> unsupported_;
  bool is_doomed_ = false;
};

void lower_nodes(const std::vector<Node>& nodes, Scope& scope) {
  for (const Node* node : in_dependency_order(nodes)) lower_node(*node, scope);
}

void call_function(const Function& function, const Node& node, Scope& caller) {
  if (node.inputs.size() > function.inputs.size() || node.outputs.size() > function.outputs.size()) {
    reject("its function has only {} input(s) and {} output(s)", function.inputs.size(), function.outputs.size());
  }
  Scope scope(function, caller);
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (!node.inputs[i].empty()) scope.define(function.inputs[i].name, caller.find(node.inputs[i]));
  }
  lower_nodes(specialised_nodes(function, node), scope);
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (!node.outputs[i].empty()) caller.define(node.outputs[i], scope.find(function.outputs[i].name));
  }
}

void call_operator(const Node& node, Scope& scope) {
  const Operator* row = find_operator(node.domain, node.op_type);
  if (row == nullptr) Survey(scope.translation().file()).refuse();
  const int64_t opset = scope.opset_of("");
  if (node.domain.empty() && (opset < kOldestOpset || opset > kNewestOpset)) {
    reject("it uses opset {}, and camber reads opsets {} to {}; convert it with onnx.version_converter", opset,
           kOldestOpset, kNewestOpset);
  }
  ir::Graph& graph = scope.graph();
  const ir::NodeId first = graph.size();
  Call call(node, opset, scope);
  call.finish(lower_at_opset(*row, call));
  for (ir::NodeId id = first; id < graph.size(); ++id) {
    check_size(graph[id].dtype, graph[id].shape);
    if (graph[id].origin.empty()) graph[id].origin = node.name;
  }
}

}  // namespace

std::string describe(const Node& node, int64_t opset) {
  const std::string domain = node.domain.empty() ? "" : printable(node.domain) + " ";
  return formatted("node {} ({}{}, opset {})", in_quotes(node.name), domain, printable(node.op_type), opset);
}

void check_operators(const File& file) {
  if (const Survey survey(file); survey.is_doomed()) survey.refuse();
}

void lower_node(const Node& node, Scope& scope) {
  throw_if_cancelled();
  ++scope.translation().nodes_lowered;
  const Function* function = scope.translation().file().function_for(node);
  within(describe(node, scope.opset_of(node.domain)),
         [&] { function != nullptr ? call_function(*function, node, scope) : call_operator(node, scope); });
}

std::vector<ir::Value> lower_subgraph(const Body& body, const std::vector<ir::Value>& arguments, Scope& outer) {
  if (body.inputs.size() != arguments.size()) {
    reject("its subgraph takes {} input(s), not {}", body.inputs.size(), arguments.size());
  }
  Scope scope(body, outer);
  for (size_t i = 0; i < arguments.size(); ++i) scope.define(body.inputs[i].name, arguments[i]);
  lower_nodes(body.nodes, scope);
  std::vector<ir::Value> results;
  for (const ValueInfo& output : body.outputs) results.push_back(scope.find(output.name));
  return results;
}

}  // namespace camber::onnx
