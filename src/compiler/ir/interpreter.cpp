#include "compiler/ir/interpreter.h"

#include <algorithm>

#include "base/cancellation.h"
#include "compiler/ir/loops.h"

namespace camber::ir {
namespace {

DType precise(DType dtype) { return is_float(dtype) ? DType::F64 : dtype; }

class Interpreter {
 public:
  Interpreter(const Graph& graph, const Evaluator& evaluator)
      : graph_(graph),
        evaluator_(evaluator),
        execution_(execution_of(graph)),
        values_(graph.size()),
        last_users_(graph.size()),
        conditions_(graph.loops.size()) {
    for (const NodeId id : execution_.order) {
      for (const NodeId source : sources_of(graph, graph[id])) last_users_[source] = id;
    }
    for (const Port& port : graph.outputs) last_users_[port.node] = kCaller;
  }

  std::vector<Tensor> run(const std::vector<Tensor>& inputs) {
    if (inputs.size() != graph_.inputs.size())
      reject("expected {} inputs, not {}", graph_.inputs.size(), inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) values_[graph_.inputs[i].node] = inputs[i];
    for (const Port& port : graph_.inputs) check_input(port);
    run(kNoLoop, execution_.order);
    std::vector<Tensor> outputs;
    for (const Port& port : graph_.outputs) {
      const Tensor& value = values_[port.node];
      const Shape shape = graph_[port.node].result ? value.shape() : Shape(at_present_sizes(graph_[port.node]).shape);
      outputs.push_back(is_float(value.dtype()) ? Tensor::of(DType::F64, shape, value.to_doubles())
                                                : Tensor(value.dtype(), shape, value.bytes()));
    }
    return outputs;
  }

 private:
  void check_input(const Port& port) const {
    const Node node = at_present_sizes(graph_[port.node]);
    const Tensor& given = values_[port.node];
    if (precise(given.dtype()) != precise(node.dtype) || given.shape() != node.shape) {
      reject("input {} takes {} {}, not {} {}", in_quotes(port.name), name_of(node.dtype), to_string(node.shape),
             name_of(given.dtype()), to_string(given.shape()));
    }
  }

  Node at_present_sizes(const Node& node) const {
    const auto stored = [&](int number) {
      return values_[graph_.sizes[number].node].stored_at<int64_t>(graph_.sizes[number].offset);
    };
    return replace_sizes(node, [&](const Size& size) { return Size(value_of(size, stored)); });
  }

  // `nodes` lie in `loop`, or in loops within it.
  void run(int loop, std::span<const NodeId> nodes) {
    while (!nodes.empty()) {
      size_t done = 1;
      if (execution_.loops[nodes.front()] == loop) {
        compute(nodes.front());
      } else {
        const int inner = next_loop_towards(graph_, loop, execution_.loops[nodes.front()]);
        done =
            std::ranges::find_if_not(nodes, [&](NodeId id) { return lies_in(graph_, execution_.loops[id], inner); }) -
            nodes.begin();
        while (values_[conditions_[inner]].stored_at<uint8_t>(0) != 0) run(inner, nodes.first(done));
      }
      nodes = nodes.subspan(done);
    }
  }

  void compute(NodeId id) {
    throw_if_cancelled();
    const Node& planned = graph_[id];
    if (planned.is<Input>()) return;
    if (planned.is<Constant>()) {
      values_[id] = planned.as<Constant>().data;
      return;
    }
    const Node node = at_present_sizes(planned);
    const ValueOf value_of = [&](NodeId source) -> const Tensor& { return values_[source]; };
    const DType dtype = precise(node.dtype);
    if (!node.result) {
      values_[id] = Tensor::zeros(dtype, node.shape);
    } else {
      values_[id] = evaluator_ ? evaluator_(id, node, value_of, dtype) : evaluate(node, value_of, dtype);
    }
    if (node.is<Carried>()) make_variable(id);
    if (node.is<Update>() && node.shape.count() != 0) update(node, values_[id], value_of);
    if (execution_.loops[id] != kNoLoop) return;
    for (const NodeId source : sources_of(graph_, planned)) {
      if (last_users_[source] == id && !holds_size(source)) values_[source] = {};
    }
  }

  bool holds_size(NodeId id) const { return std::ranges::count(graph_.sizes, id, &StoredSize::node) > 0; }

  void make_variable(NodeId id) {
    if (const Carried& carried = graph_[id].as<Carried>(); carried.is_condition) conditions_[carried.loop] = id;
    const Tensor first = values_[id];
    const auto bytes = variables_[id] =
        std::make_shared<std::vector<std::byte>>(first.bytes().span().begin(), first.bytes().span().end());
    values_[id] = {first.dtype(), first.shape(), {bytes, *bytes}};
  }

  void update(const Node& node, const Tensor& results, const ValueOf& value_of) {
    const Index first = substitute(node.operands[0].value->index, Indices(node.shape.size()));
    const int64_t start =
        evaluate({.primitive = Map{}, .dtype = DType::I64, .result = position(first)}, value_of).to_integers()[0];
    std::ranges::copy(results.bytes().span(),
                      variables_.at(variable_of(node))->data() + start * size_of(results.dtype()));
  }

  const Graph& graph_;
  const Evaluator& evaluator_;
  Execution execution_;
  std::vector<Tensor> values_;
  std::vector<NodeId> last_users_;
  std::vector<NodeId> conditions_;  // by loop
  std::map<NodeId, std::shared_ptr<std::vector<std::byte>>> variables_;
};

}  // namespace

std::vector<Tensor> interpret(const Graph& graph, const std::vector<Tensor>& inputs, const Evaluator& evaluator) {
  return Interpreter(graph, evaluator).run(inputs);
}

}  // namespace camber::ir
